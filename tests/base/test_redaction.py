"""Every secret here is made up."""

import json
import shlex
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import resources
from tests.support.seeded import seeded
from waysd.base.redaction import MASK, redact

# `§` stands for the secret.
FORMS = r"""
DB_PASS=§
PASS=§
STRIPE_KEY=§
ENCRYPTION_KEY=§
CREDENTIALS=§
DefaultEndpointsProtocol=https;AccountKey=§;EndpointSuffix=core.windows.net
Server=db;Uid=sa;Pwd=§;
secretKey: "§"
{"auth":"§"}
password: str = "§"
const apiKey: string = "§"
'password' => '§'
password := "§"
<password>§</password>
{"name":"DB_PASSWORD","value":"§"}
<add key="ApiKey" value="§" />
define('DB_PASSWORD', '§');
os.environ.get("SECRET_KEY", "§")
echo ${DB_PASSWORD:-§}
ENV DB_PASSWORD §
machine example.com login u password §
docker login -u u -p §
echo § | docker login --password-stdin
redis-cli -a §
mysql -u root -p §
mysql -p§
mariadb -p§
curl -su u:§
curl -u §:
sqlcmd -P §
mongosh -p §
az login -p §
ldapsearch -w §
aws configure set aws_secret_access_key §
openssl enc -pass pass:§
keytool -storepass §
htpasswd -b f u §
gh secret set NAME --body §
CREATE USER u PASSWORD '§'
CREATE USER u IDENTIFIED BY '§'
https://§@example.com/r.git
postgres://app:§@db:5432/app
https://example.com/?key=§
https://example.com/?a=1&sig=§&b=2
https://hooks.slack.com/services/T0/B0/§
https://discord.com/api/webhooks/1/§
the password for staging is §, try again
log in with admin / §
use § as the password
user,password\nme,§
§ is the wifi password
the token for the bot is §
requests.get(url, auth=("me", "§"))
""".strip().split("\n")
FORMS = [form.replace("\\n", "\n") for form in FORMS]
PREFIXES = (
    "whsec_ SG.§. pypi- ya29. xapp-1- dop_v1_ shpat_ hvs. dckr_pat_ GOCSPX- gsk_ AGE-SECRET-KEY-1"
)
ORDINARY = [
    "set DB_PASSWORD before the tests run",
    "git config --global credential.helper store",
    "kubectl create configmap c --from-literal=mode=fast",
    "fix the password reset page",
    "the token: it expires too early, and the key is missing",
    "add a password field to src/auth/login.tsx, hashed with sha256",
    "the password is incorrect, so change the password to something longer",
    "the password field is misaligned on iPhone15Pro",
    "password = request.form.password",
    "API_KEY=<your key here>",
    "api_key = os.environ['API_KEY']",
    "export GITHUB_TOKEN=$GH_TOKEN",
    "mkdir -p build2024/out && docker run -p 8080:80 nginx && ssh -p 2222 host",
    "mysql -u root -p shop",
    "git show 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "open /Users/user/dev/app2/getUserAccountSettingsV2Controller.ts",
    "fetch(url, { credentials: 'include' })",
    "docker login --password-stdin < file",
    "PASSWORD_FILE=/run/secrets/db SORT_KEY=created",
]


@pytest.mark.parametrize("form", FORMS)
def test_a_secret_is_hidden_where_it_is_usually_put(form):
    hidden = redact(form.replace("§", "FAKEfake0000"))
    assert MASK in hidden
    assert "FAKE" not in hidden
    assert "0000" not in hidden


@pytest.mark.parametrize(
    "form",
    [
        "the db password is §, go ahead",
        "password: §",
        "jwt.sign({ id }, '§')",
        "PASS=§ make",
        "ENV DB_PASSWORD §",
        "setx API_KEY §",
        "set -gx API_TOKEN §",
        "setenv DB_PASSWORD §",
        "aws configure set aws_secret_access_key §",
        "npm config set //example.com/:_authToken §",
        "git config --global github.token §",
        'dotnet user-secrets set "Db:Password" "§"',
        "twine upload -u __token__ -p §",
        "create user app with encrypted password '§';",
        "alter role app password '§';",
        "kubectl create secret generic s --from-literal=db=§ --from-literal='mq=§' -n prod",
    ],
)
def test_a_password_of_plain_words_is_hidden_too(form):
    assert redact(form.replace("§", "bluegiraffe")) == form.replace("§", MASK)


@pytest.mark.parametrize("prefix", PREFIXES.split())
def test_a_vendors_token_is_hidden_by_its_shape(prefix):
    token = (prefix + "§").replace("§", "FAKEfake0000" * 3)
    assert redact(f"try {token} now") == f"try {MASK} now"


@pytest.mark.parametrize("text", ORDINARY)
def test_talk_of_secrets_stays_as_it_is(text):
    assert redact(text) == text


def test_few_real_prompts_change():
    path = resources.DATA / "sessions/prompts.jsonl"
    if not path.exists():
        pytest.skip(resources.NO_DATA)
    prompts = [json.loads(line)["prompt"] for line in path.read_text().split("\n") if line]
    assert sum(redact(prompt) != prompt for prompt in prompts) < len(prompts) / 100


def run_of(alphabet, least, most):
    return st.text(alphabet, min_size=least, max_size=most)


secrets = st.tuples(
    run_of("GJKQWZ", 2, 2),
    run_of(string.digits, 1, 3),
    run_of(string.ascii_letters + string.digits, 7, 30),
).map("".join)
prose = st.lists(st.sampled_from(["please", "run", "this", "café", "then", "it"])).map(" ".join)


@seeded(300)
@given(prose, st.sampled_from(FORMS), secrets, prose)
def test_any_secret_in_any_form_goes_and_the_words_around_it_stay(before, form, secret, after):
    hidden = redact(f"{before}\n{form.replace('§', secret)}\n{after}")
    assert secret[:6] not in hidden
    assert secret[-6:] not in hidden
    assert hidden.startswith(before + "\n")
    assert hidden.endswith("\n" + after)
    assert redact(hidden) == hidden


@seeded(200)
@given(
    st.sampled_from(["DB_PASSWORD=", "tool --token ", "sshpass -p ", "redis-cli -a "]),
    run_of(string.ascii_letters + string.digits + ' !@#%^&*()-_=+;|<>"', 0, 20),
)
def test_a_command_parses_as_before_without_its_quoted_secret(lead, rest):
    command = f"{lead}'Zq9{rest}' run && git push"
    assert shlex.split(redact(command)) == shlex.split(f"{lead}{MASK} run && git push")


@seeded(200)
@given(st.lists(st.sampled_from([*FORMS, *ORDINARY, *"'\"\\\n=:İ\ud800"]) | st.text(max_size=5)))
def test_redaction_only_ever_takes_text_out(parts):
    text, at = "".join(parts), 0
    for kept in redact(text).split(MASK):
        at = text.index(kept, at) + len(kept)
    assert at <= len(text)
