"""Whether a prompt is in English, told from its script and its commonest words."""

import re
import unicodedata

from waysd.engine.words import FUNCTION_WORDS
from waysd.matching.text import mask

_EDGE_CHARACTERS = 1_000
# Names in code and quoted text say nothing about the language of the request around them.
_CITED = re.compile(r'`[^`\n]*`|"[^"\n]*"')
_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?")
_CODE = re.compile(r"[\w)][./_=\\@(]+\w|^[-/.$<]", re.ASCII)
_NOT_LATIN = re.compile(r"[^\W\d_\x00-\u024f\u1e00-\u1eff]")
_LETTERS_IN_A_WORD = 2  # of the densest scripts
_ELISION = re.compile(r"(?:[cdjlmnst]|qu|dell|all)'[aeiouyhéèê]")
_ENDING = re.compile(
    r"\w{3}(?:cion|ciones|zione|zioni|ieren|iere|iert|ungen|keit|heit|lich|isch|mente|izar|amos)$"
    r"|\w{5}(?:ung|ando|endo|ado|ados)$"
)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words that English shares with another language count for neither.
_SHARED = _words("a also an as do i in me no so was will")
_ENGLISH = FUNCTION_WORDS - _SHARED | _words(
    """add again can't change check create don't doesn't file fix get here i'm it's let let's like
    look make need new now please remove run see show still thanks that's try update use want work
    write yes"""
)
# Of the languages in Latin script, from Spanish and Portuguese to Indonesian and Swedish. None is
# an English word or a common name in code, and a word with an accent is foreign without an entry.
FOREIGN_FUNCTION_WORDS = _words(
    """de del el la las los un una unos que por para con en es esto esta este estos estas eso ese
    esa al lo se mi su sus pero como cuando donde porque muy ya si hay haz hacer hace puedes quiero
    necesito gracias hola dame dime nuevo nueva ahora todos bien mejor sigue adelante um uma isso
    isto esse essa faz fazer obrigado preciso quero pode dos das da ao seu sua meu minha mais agora
    der das den dem des ein eine einen einem einer und oder aber nicht kein keine ist sind wird ich
    du wir sie mir mich uns mit von zu zum zur auf aus bei nach im wie wo wer warum wenn dass diese
    dieser dieses diesen diesem noch auch nur schon jetzt bitte danke ja nein mach mache machen
    kannst kann soll muss habe haben gib zeig weiter alle alles neue neuen meine mein hier geht het
    een dit deze niet voor naar ik je jij maak graag alsjeblieft zijn wat ook le les une et est sont
    ce cet cette ces ceci cela pas ne dans avec pour sur qui quoi il elle nous vous tu mes moi au
    aux mais ou fais faire peux veux merci oui pourquoi tout di che gli della delle nel nella sono
    questo questa questi queste fai grazie puoi anche favore nie jest czy jak dla tego tak jsem bir
    bu ve ile yap evet ini itu yang dan untuk dengan tolong saya tidak och att det inte jag ikke og
    jeg kan macht lassen seit sein sollte mas"""
)
# A short request may hold nothing but these.
_FOREIGN = FOREIGN_FUNCTION_WORDS | _words(
    """crea crear arregla arreglar agrega agregar escribe escribir revisa revisar ejecuta ejecutar
    corrige corregir actualiza actualizar borra elimina explica sube cambia cambios archivo prueba
    pruebas rama funciona falla arquivo crie corrija escreva testes schreib schreibe schreiben
    erstelle erstellen behebe beheben datei fehler committen pushen testen mergen starten ajoute
    lance fichier aggiungi scrivi correggi dodaj napraw napisz popraw ekle buat despliega
    refactoriza optimiza instala anpassen anschauen"""
)


def is_foreign(text: str) -> bool:
    """True if the request is not in English, whatever was pasted above or below it."""
    if len(text) > 2 * _EDGE_CHARACTERS:
        text = f"{text[:_EDGE_CHARACTERS]}\n{text[-_EDGE_CHARACTERS:]}"
    lines = mask(unicodedata.normalize("NFC", text)).strip().splitlines()
    counts = [_count(line) for line in lines]
    foreign, english = sum(count[0] for count in counts), sum(count[1] for count in counts)
    if foreign > english:
        return True
    # One line against the rest needs more than a stray word.
    return any(own >= 2 and own > 2 * rival for own, rival in counts[:1] + counts[-1:])


def _count(line: str) -> tuple[int, int]:
    """How many words are clearly foreign, and how many clearly English."""
    line = _CITED.sub(" ", line.replace("\u2019", "'"))
    foreign = len(_NOT_LATIN.findall(line)) // _LETTERS_IN_A_WORD
    foreign += line.count("¿") + line.count("¡")
    english = 0
    for token in _NOT_LATIN.sub(" ", line).split():
        if _CODE.search(token) or (len(token) > 1 and token.isupper() and not line.isupper()):
            continue
        for word in _WORD.findall(token.lower()):
            if word in _ENGLISH:
                english += 1
            elif word in _FOREIGN or not word.isascii():
                foreign += 1
            else:
                foreign += bool(_ELISION.match(word) or _ENDING.search(word))
    return foreign, english
