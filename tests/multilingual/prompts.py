"""Model-written and model-labelled prompts, each in Spanish, German and Japanese."""
# ruff: noqa: RUF001

LANGUAGES = ("es", "de", "ja")

_RELATED = """
softwaredev/delivery/commits
    escribe el mensaje de commit para estos cambios
    formuliere die Commit-Nachricht für diese Änderungen
    この変更のコミットメッセージを書いて
softwaredev/delivery/migrations
    necesito migrar el esquema de la base de datos para añadir una columna
    ich brauche eine Datenbankmigration für eine neue Spalte
    データベースのスキーマを変更してカラムを足したい
softwaredev/delivery/release
    prepara la versión 2.0 con su changelog y su etiqueta
    bereite das Release 2.0 mit Changelog und Tag vor
    バージョン2.0のリリースと変更履歴を準備して
softwaredev/delivery/branching
    crea una rama nueva para esta funcionalidad
    leg einen neuen Branch für dieses Feature an
    この機能用に新しいブランチを切って
softwaredev/delivery/github
    abre un pull request en GitHub y pide revisión
    öffne einen Pull Request auf GitHub und bitte um ein Review
    GitHubでプルリクエストを作ってレビューを依頼して
softwaredev/environment/debugging
    el programa falla al arrancar, ayúdame a encontrar la causa
    das Programm stürzt beim Start ab, hilf mir die Ursache zu finden
    起動時にクラッシュするので原因を調べて
softwaredev/environment/ssh
    conéctate por ssh al servidor remoto y copia los registros
    verbinde dich per SSH mit dem entfernten Server und hol die Logs
    リモートサーバーにSSHで接続してログを取ってきて
softwaredev/environment/config
    pasa estos ajustes a variables de entorno
    verschiebe diese Einstellungen in Umgebungsvariablen
    この設定を環境変数に移して
softwaredev/environment/makefile
    añade un objetivo de lint al Makefile
    füge dem Makefile ein Lint-Target hinzu
    Makefileにlintのターゲットを追加して
softwaredev/code/performance
    este endpoint va lentísimo, optimiza su rendimiento
    dieser Endpunkt ist extrem langsam, optimiere die Performance
    このエンドポイントが重いのでパフォーマンスを改善して
softwaredev/code/testing
    escribe pruebas unitarias para este módulo
    schreibe Unit-Tests für dieses Modul
    このモジュールの単体テストを書いて
softwaredev/code/errors
    captura las excepciones y mejora el manejo de errores
    fang die Ausnahmen ab und verbessere die Fehlerbehandlung
    例外をキャッチしてエラー処理を改善して
softwaredev/code/quality
    esta función es enorme, refactorízala para que sea legible
    diese Funktion ist riesig, refaktoriere sie, damit sie lesbar wird
    この関数は長すぎるので読みやすくリファクタリングして
softwaredev/code/security/auth
    solo los administradores autenticados deben poder acceder a esta ruta
    nur angemeldete Administratoren dürfen auf diese Route zugreifen
    認証済みの管理者だけがこのルートにアクセスできるようにして
softwaredev/code/security/secrets
    hay una clave de API y una contraseña metidas en el código
    im Code stehen ein API-Schlüssel und ein Passwort
    APIキーとパスワードがコードに埋め込まれている
softwaredev/code/security/injection
    ¿esta consulta es vulnerable a inyección SQL?
    ist diese Abfrage anfällig für SQL-Injection?
    このクエリにSQLインジェクションの危険はある？
softwaredev/visualization/charts
    haz un gráfico de barras con las ventas por mes
    mach ein Balkendiagramm mit den Umsätzen pro Monat
    月別の売上を棒グラフにして
ea/calendar
    agenda una reunión con Ana el viernes si estoy libre
    plane am Freitag ein Meeting mit Anna, falls ich Zeit habe
    金曜に空きがあれば田中さんとの会議を入れて
ea/email/drafting
    redacta una respuesta amable a este correo
    entwirf eine freundliche Antwort auf diese E-Mail
    このメールへの丁寧な返信を下書きして
itops/incident
    tenemos un incidente en producción, ¿a quién lo escalo?
    wir haben einen Vorfall in der Produktion, wohin eskaliere ich?
    本番でインシデントが発生した、誰にエスカレーションすべき？
"""

_UNRELATED = """
¿qué tiempo hará mañana en Sevilla?|wie wird morgen das Wetter in Köln?|明日の大阪の天気は？
dame una receta de lentejas|gib mir ein Rezept für Linsensuppe|カレーの作り方を教えて
¿quién ganó el mundial de 2010?|wer wurde 2014 Weltmeister?|去年の日本シリーズはどこが勝った？
sí, adelante|ja, mach weiter|うん、続けて
gracias, ha quedado muy bien|danke, das sieht gut aus|ありがとう、いい感じです
pon el botón de color verde|mach den Knopf grün|ボタンを緑色にして
¿cuánto es doce por quince?|was ist zwölf mal fünfzehn?|12かける15はいくつ？
mi gato no quiere comer|meine Katze will nicht fressen|猫がご飯を食べてくれない
invierte esta cadena de texto|dreh diese Zeichenkette um|この文字列を逆順にして
mejor la primera opción|lieber die erste Möglichkeit|やっぱり最初のほうで
recomiéndame una película de risa|empfiehl mir einen lustigen Film|面白い映画を教えて
el logo debería ser más grande|das Logo sollte größer sein|ロゴをもっと大きくして
¿qué hace la línea 40?|was macht Zeile 40?|40行目は何をしているの？
espera, eso no es lo que pedí|warte, das meinte ich nicht|待って、そういう意味じゃない
¿cómo llego a la estación?|wie komme ich zum Bahnhof?|駅へはどう行けばいい？
"""


def related(language):
    """Each prompt by the id of the peer way that it calls for."""
    lines = [line.strip() for line in _RELATED.strip().splitlines()]
    return dict(zip(lines[::4], lines[1 + LANGUAGES.index(language) :: 4], strict=True))


def unrelated(language):
    return [line.split("|")[LANGUAGES.index(language)] for line in _UNRELATED.strip().splitlines()]
