import pytest

from tests.support.home import write_file, write_way
from waysd.workspace.eligibility import is_on
from waysd.workspace.settings.layers import combine
from waysd.workspace.settings.reading import read_layer


def layer(tmp_path, text, *, trusted=True):
    path = tmp_path / f"{trusted}.yaml"
    path.write_text(text)
    return read_layer(str(path), trusted=trusted)


def test_later_layers_win_and_presets_add_to_the_built_in_ones(tmp_path):
    user = layer(tmp_path, "version: 1\nbody_rank: off\nbundled: No\nrefire_presets: {slow: 2}\n")
    settings = combine(user, layer(tmp_path, "bundled: TRUE\nadmission:\n"))
    assert (settings.body_rank, settings.bundled, user.problems) == ("off", True, ())
    assert (settings.refire_presets["slow"], settings.refire_presets["rare"]) == (2, 0.4)


def test_a_bad_value_is_named_and_the_rest_apply(tmp_path):
    found = layer(tmp_path, "near_miss_margin: 0.1\nsemantic_fire_probability: 50\nbundeld: no\n")
    assert [problem.line for problem in found.problems] == [2, 3]
    assert (combine(found).near_miss_margin, combine(found).semantic_fire_probability) == (0.1, 0.5)


def test_a_slip_costs_only_its_own_setting(tmp_path):
    text = "---\nenabled:\tfalse\nbundled: [no\nmodel_dir: /a: b\nways:\n  a: no\n  a: no\n---\n"
    found = layer(tmp_path, text)
    assert [(p.line, "invalid YAML" in p.message) for p in found.problems] == [(3, True)]
    assert found.values == {"enabled": "false", "model_dir": "/a: b", "ways": {"a": "no"}}


@pytest.mark.parametrize(
    "text", ["interrupt: true", "interrupt: [git/**]", "disabled_domains: a/b", "ways: {a/b*: no}"]
)
def test_an_id_that_could_never_match_is_refused(tmp_path, text):
    found = layer(tmp_path, text)
    assert (found.values, "is not" in found.problems[0].message) == ({}, True)


def test_a_project_cannot_name_a_model(tmp_path):
    found = layer(tmp_path, "model_dir: /tmp/x\n", trusted=False)
    assert combine(found).model_dir is None
    assert "can be set only in" in found.problems[0].message


def test_scope_conditions_and_domains_decide_who_is_eligible(session):
    for way, extra in {
        "plain": {},
        "briefs": {"scope": "subagent"},
        "both": {"scope": "agent, subagent"},
        "here": {"when": f"\n  project: {session.project}"},
        "elsewhere": {"when": "\n  project: /elsewhere"},
        "make": {"when": "\n  file_exists: Makefile"},
        "off/way": {},
    }.items():
        write_way(session.ways, way, files="txt", **extra)
    session.configure("disabled_domains: [off]\n")
    session.edit("a.txt")
    assert [event["way"] for event in session.events()] == ["both", "here", "plain"]
    (session.project / "Makefile").touch()
    assert session.edit("a.txt").endswith("BODY OF make.")
    session.configure("enabled: false\n")
    assert session.edit("a.py") == ""


@pytest.mark.parametrize(
    ("toggles", "on"),
    [
        ({"a": False}, True),
        ({"a/b/c": False}, False),
        ({"a/*": False}, True),
        ({"a/**": False}, False),
        ({"a/b/c/**": False}, True),
        ({"**": False, "a/b/c": True}, True),
        ({"a/**": False, "a/b/*": True}, True),
        ({"a/*/*": True, "a/**": False}, True),
        ({"a/*/c": True, "*/b/c": False}, False),
    ],
)
def test_toggles(toggles, on):
    assert is_on("a/b/c", toggles) is on


def test_toggles_as_people_write_them(tmp_path):
    found = layer(tmp_path, "ways:\n\t*/docs: No\n\ta/b: {enabled: false}\n\tc: maybe\n")
    assert combine(found).ways == {"*/docs": False, "a/b": False}
    assert [problem.line for problem in found.problems] == [4]
    assert combine(layer(tmp_path, "ways: {*/a: no, **: yes}")).ways == {"*/a": False, "**": True}


def test_retired_keys_warn_and_do_no_harm(warm, session):
    session.configure("default_embed_threshold: 0.9\n")
    retired = {"embed_threshold": 0.9, "redisclose": 10, "curve": "\n  type: Flat", "patern": "x"}
    write_way(session.ways, "old", files="txt", **retired)
    assert "BODY OF old" in session.edit("a.txt")
    warnings = [w for w in warm.status()["corpus"]["warnings"] if str(session.project) in w["file"]]
    assert [warning["line"] for warning in warnings] == [1, 3, 4, 5, 7]
    assert "did you mean `pattern`" in warnings[-1]["message"]


def test_every_layer_in_order(home):
    def fired(**variables):
        session = home.session(home.path / "project")
        home.hook(session.edit_payload("a.txt"), **variables)
        return "".join(event["way"] for event in session.events())

    for name in "abcde":
        write_way(home.ways, name, files="txt")
    for path, text, expected in (
        (".claude/ways.json", '{\n\t"disabled": ["a"]\n}', "bcde"),
        (".config/ways/config.yaml", "disabled_domains: [b]", "acde"),
        (".config/agent-ways/config.yaml", "bundled: no\ndisabled_domains: c", "abde"),
        (".config/agent-ways/targets/claude/config.yaml", "disabled_domains: [d]", "abce"),
    ):
        write_file(home.path / path, text)
        assert fired() == expected
    assert fired(CLAUDE_CONFIG_DIR=str(home.path / ".claude-work")) == "abde"
    write_file(home.path / "project/.claude/ways.yaml", "disabled_domains: [e]")
    assert fired() == "abce"
    home.session(home.path / "project").trust()
    assert fired() == "abcd"


@pytest.mark.parametrize(
    "text",
    [
        "store-text: false",
        "Store Text: No",
        "storeText: off",
        "store_text = false",
        "store_text:false",
        "```yaml\nstore_text: false\n```",
        "store_text: \u201cfalse\u201d",
        "\u2018store_text\u2019: false # r\xe9glages",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "windows-1252"])
def test_what_is_plainly_meant_is_taken(tmp_path, text, encoding):
    path = tmp_path / "config.yaml"
    path.write_text(f"bundled: false\n{text}\nevent-retention-days: 3650\n", encoding=encoding)
    found = read_layer(str(path), trusted=True)
    settings = combine(found)
    assert (found.problems, settings.store_text, settings.may_prune) == ((), False, True)
    assert settings.event_retention_days == 3650


@pytest.mark.parametrize(
    "text",
    [
        "store_text: flase",
        "store_text:",
        "stroe_text: false",
        "store_text false",
        "save_prompts: false",
        "enable: false",
        "ways: off",
        "general:\n  store_text: false",
        "ways:\n  a: false\n  store_text: false",
        "bundled: false\n  store_text: false",
        "store_text: true\nstore-text: false",
        "bundled: false, store_text: false",
        "disabled_domains: a, enabled: false",
        "disabled_domains:\n  - a\n  - store_text: false",
        "model_dir: /x event_retention_days=900",
        "retention: 3650",
        "event_retention_days: 10 years",
        "event_retention_days: 3.000",
        "event_log_max_mb: 1 GB",
        "version: 2",
        "#" * 200_000,
    ],
    ids=lambda text: text[:40],
)
def test_a_slip_that_may_be_about_the_record_stops_text_and_pruning(tmp_path, text):
    found = layer(tmp_path, text)
    assert (combine(found).store_text, combine(found).may_prune) == (False, False)
    assert [doubt.is_warning for doubt in found.doubts] == [False]


@pytest.mark.parametrize("text", ["bundeld: no", "matcher: psychic", "context_colour: red"])
def test_other_slips_leave_the_record_alone(tmp_path, text):
    settings = combine(layer(tmp_path, text))
    assert (settings.store_text, settings.may_prune) == (True, True)


def test_a_projects_slip_stops_its_text_but_not_the_users_pruning(tmp_path):
    settings = combine(layer(tmp_path, "store_text: flase", trusted=False))
    assert (settings.store_text, settings.may_prune) == (False, True)
