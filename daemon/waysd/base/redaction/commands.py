"""Secrets that only their place gives away: after a short option, or among a call's arguments."""

import re
from collections.abc import Iterator

from waysd.base.redaction.values import QUOTED, VALUE, Span, is_unwordly, spans

_ARGUMENT = r"""(?:"[^"\n]{0,300}"|'[^'\n]{0,300}'|[^\s"';&|]{1,300}+)"""
_GAP = r"(?:[ \t]|\\\n){1,40}+"
_FURTHER = r"(?:[^\n|;&]|\\\n){0,400}?"  # in the same command
_OPTIONS = rf"(?:{_GAP}-[\w=-]++){{0,6}}"


def _option(letters: str) -> str:
    return rf"{_FURTHER}[ \t]-(?:{letters})(?:=|{_GAP})?(?!-){VALUE}"


def _after(words: str, skipped: int = 0) -> str:
    return rf"{words}{_OPTIONS}(?:{_GAP}{_ARGUMENT}){{{skipped}}}{_GAP}(?!-){VALUE}"


_USER = r"""["']?[^\s:%"']{0,256}"""
_PASSWORD = r"""(?P<w>(?<=')[^'\n]{1,256}|[^\s"']{1,256})"""
# Programs, and what leads from one of them to a secret.
_RULES = {
    "mysql mysqldump mysqladmin mysqlimport mysqlsh mariadb": (
        rf"{_FURTHER}\s-p{VALUE}",
        rf"{_FURTHER}\s-p (?![a-z][a-z_\d]*(?:\s|$)|-){VALUE}",  # a plain word: the database
    ),
    "mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh cypher-shell 7z 7za rar"
    " unrar plink pscp rdesktop hdbsql": (_option("pw?"),),
    "sshpass": (rf"{_GAP}-p\s?{VALUE}",),
    "docker podman buildah skopeo nerdctl helm oras az oc cf fly crane ibmcloud": (
        rf"{_FURTHER}\blogin\b{_option('p')}",
    ),
    "redis-cli valkey-cli redis-benchmark keydb-cli": (_option("a"),),
    "sqlcmd bcp osql isql tsql zip unzip ipmitool mosquitto_pub mosquitto_sub": (_option("P"),),
    "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd": (
        _option("w"),
        _option("s(?! (?:base|one|sub))"),
    ),
    "snmpwalk snmpget snmpset snmpbulkwalk": (_option("c"), _option("A"), _option("X")),
    "security": (rf" (?:add|unlock|create|import){_option('[wpP]')}",),
    "ssh-keygen": (_option("N"), _option("P")),
    "useradd usermod twine": (_option("p"),),
    "nuget": (_option("k"), _after(" (?i:setapikey)")),
    "openssl": (_option("[kK](?= )"), _after(r" passwd(?: -\w+)?(?: -salt \S+)?")),
    "curl http https xh wget ab etcdctl lftp smbclient rpcclient smbcacls net": (
        rf"{_FURTHER}\s(?:-[A-Za-z]{{0,6}}[uUa]|--(?:proxy-)?user|--auth)[ =]?(?:"
        rf"""'[^\s:']{{0,256}}:(?P<s>[^'\n]{{1,256}})|"[^\s:"]{{0,256}}:(?P<d>[^"\n]{{1,256}})"""
        rf"""|["']?(?P<b>[^\s:"']{{1,256}}):(?![^\s"'])|{_USER}[:%,](?!//){_PASSWORD})""",
    ),
    "sqlplus expdp impdp rman": (rf"{_FURTHER}\s\w+/(?P<w>[^\s@]{{1,256}})",),
    "xfreerdp cmdkey schtasks signtool": (rf"{_FURTHER}\s/(?i:r?p|pass)[: ]{VALUE}",),
    "htpasswd": (
        rf" -\w{{0,4}}(?:n\w?b|b\w?n)\w?{_after('', 1)}",
        rf"(?= (?:-[^\Wn]+ )*-[^\Wn]*b[^\Wn]* ){_after('', 2)}",
    ),
    "gh": (rf" secret set{_option('b|-body')}",),
    "az": (rf"{_FURTHER} secret set{_option('-value')}",),
    "aws": (rf"(?={_FURTHER}SecureString){_option('-value')}",),
    "vault bao": (_after(" login"), _after(" operator unseal")),
    "bundle": (rf" config{_FURTHER} [\w.-]+:{_PASSWORD}",),
    "nmcli": (rf"{_FURTHER} (?:password|\S{{0,30}}\.psk) {VALUE}",),
    "auth HTTPBasicAuth HTTPDigestAuth BasicAuth login basic_auth SetBasicAuth jwt": (
        rf"(?: ?= ?|\.(?:sign|verify|encode|decode))?"
        rf"\((?:\{{.{{0,200}}?\}}|[^,()\n]{{1,200}}), ?{QUOTED}",
    ),
    "cargo": (_after(" login"),),
    "rabbitmqctl": (_after(" (?:add_user|change_password)", 1),),
    "wpa_passphrase": (_after("", 1),),
    "mc": (_after(" alias set", 3),),
    "net": (_after(" user", 1), rf" use{_FURTHER}\s/user:\S+ (?!/){VALUE}"),
    "ConvertTo-SecureString": (rf"(?: -AsPlainText| -Force| -String)*+ {VALUE}",),
    "AUTH": (rf" (?:[a-z]+ )?(?=\S{{0,40}}\d){VALUE}",),
    "IDENTIFIED": (rf" (?:WITH \S+ )?BY (?:PASSWORD )?{VALUE}",),
    "identified": (rf" (?:with \S+ )?by (?=['\"]|\S{{0,40}}\d\S*;){VALUE}",),
    "PASSWORD password": (rf"(?<![a-z] password) {QUOTED}",),
    "create alter": (rf" (?:user|role) \S{{1,100}}(?: [a-z]++){{0,6}}? password {QUOTED}",),
    "machine": (rf" \S+\s++login \S+\s++password {VALUE}",),
    "echo printf": (
        rf"""(?: -n| ['"]%s(?:\\n)?['"])? ["']?[\w.-]+:{_PASSWORD}["']? ?\| ?"""
        r"(?:sudo )?(?:chpasswd|base64)",
        rf"""(?: -[ne]| ['"]%s(?:\\n)?['"])? {VALUE}(?=["']? ?\| ?{_FURTHER}"""
        r"(?:-stdin|-with-token|sudo -\w?S|passwd|secrets? (?:set|put|create|versions)|kinit"
        r"|passphrase|cryptsetup|\blogin\b))",
    ),
    "stdin with-token kinit": (rf"{_FURTHER}<<< ?{VALUE}",),
}
_BY_PROGRAM: dict[str, list[re.Pattern[str]]] = {}
for _programs, _patterns in _RULES.items():
    for _program in _programs.split():
        _BY_PROGRAM.setdefault(_program, []).extend(map(re.compile, _patterns))
_PROGRAM = re.compile(rf"\b(?:{'|'.join(sorted(_BY_PROGRAM, key=len, reverse=True))})\b(?!://)")

# Any other program's `-p`, and the arguments of a call that logs in, if they look the part.
_SHORT_OPTION = re.compile(rf"\s-(?:u|U|-user(?:name)?)[ =]\S{{1,100}} -[pP] ?{VALUE}")
_LOGIN = re.compile(
    r"(?i:auth|login|cred|connect|sign|verify|crypt|hmac|pdo|mysqli|wifi\.)"
    r"\w{0,30}\s?[=:]?\s?[(\[](?P<arguments>[^()]{1,300})"
)
_LITERAL = re.compile(rf",\s*+{QUOTED}")
_PAIR = re.compile(
    r"(?<![\w/.-])(?:admin|root|\w{0,8}user\d?|[\w.+-]{1,40}@[\w.-]{1,60})(?: / |/|:)"
    r"(?P<w>[^\s\"'`/{]{6,64}+)(?![/{])"
)


def find(text: str) -> Iterator[Span]:
    for program in _PROGRAM.finditer(text):
        for rule in _BY_PROGRAM[program[0]]:
            if found := rule.match(text, program.end()):
                yield from spans(found)
    doubtful = [*_SHORT_OPTION.finditer(text), *_PAIR.finditer(text)]
    for call in _LOGIN.finditer(text):
        doubtful += _LITERAL.finditer(text, *call.span("arguments"))
    for found in doubtful:
        yield from (span for span in spans(found) if _is_password(text[slice(*span)]))


def _is_password(value: str) -> bool:
    is_app_password = re.fullmatch(r"[a-z]{4}(?: [a-z]{4}){3}", value)
    return bool(is_app_password) or is_unwordly(value)
