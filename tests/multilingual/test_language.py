import json

import pytest

from tests.multilingual import prompts
from tests.support import resources
from waysd.matching.fused.passages import ordinary_prompts
from waysd.matching.language import is_foreign

LOG = "error: the file could not be opened because it is in use by another process\n" * 200


@pytest.mark.parametrize(
    "text",
    [
        *("haz commit de esto", "bitte committen", "commitして", "fais un commit", "提交代码"),
        *("закоммить это", "커밋해줘", "BITTE COMMITTEN", "Branch lo\u0308schen"),
        pytest.param(f"¿por qué falla esto?\n{LOG}", id="above a paste"),
        pytest.param(f"{LOG}このエラーを直して", id="below a paste"),
    ],
)
def test_foreign(text):
    assert is_foreign(text)


@pytest.mark.parametrize(
    "text",
    [
        *("", "commit", "ok 👍", "LGTM", "ls -la", "open example.de", "add a café to the list"),
        *('rename it to "Guardar los cambios"', "why does `del el` fail", "MIT license"),
        "the label 設定 is cut off in the menu",
    ],
)
def test_english(text):
    assert not is_foreign(text)


@pytest.mark.parametrize("language", prompts.LANGUAGES)
def test_few_foreign_prompts_are_missed(language):
    texts = [*prompts.related(language).values(), *prompts.unrelated(language)]
    assert sum(map(is_foreign, texts)) >= 0.95 * len(texts)


def test_no_ordinary_prompt_is_foreign():
    assert not list(filter(is_foreign, ordinary_prompts()))


def test_few_real_prompts_are_called_foreign():
    traffic = resources.DATA / "traffic/prompts.jsonl"
    if not traffic.exists():
        pytest.skip(resources.NO_DATA)
    texts = [json.loads(line)["prompt"] for line in traffic.read_bytes().splitlines()]
    assert sum(map(is_foreign, texts)) < 0.02 * len(texts)
