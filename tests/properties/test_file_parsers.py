"""A damaged way, rule or settings file is reported with a line that it has, and never raises."""

import orjson
from hypothesis import given
from hypothesis import strategies as st

from tests.properties.damage import spliced
from tests.support.home import write_file
from tests.support.seeded import seeded
from waysd.corpus.roots import merge, scan_root
from waysd.engine.cooldown import quiet_tokens
from waysd.engine.rendering import BUDGET, render, units
from waysd.engine.settings import USER_ONLY, Settings
from waysd.engine.way import Root
from waysd.workspace.settings.layers import combine
from waysd.workspace.settings.reading import read_layer

FRAGMENTS = [
    *"\n\t :#-,[]{}'\"|>&*!%?\\()~/é😀\x85\u2028\ufeff\x7f",
    *("\n  ", ": ", "- ", "? ", "---\n", "&a ", "*a", "<<: ", "!!set ", "!!binary ", "{a: b}"),
    *("[a]", "[[a]]", "{[a]: b}", "{{a: b}: c}", '"\\ud83d"', '"\\0"', '"\\U99999999"', "**"),
    *("nan", "1e308", "-1", "²", "null", "{9999}", "{²}", "\\u", "\\x", "\\p{", "\\b", "(?", "[^"),
]
WAYS = [
    "---\ndescription: a b\nvocabulary: [c, d]\npattern: 'x|y'\ncommands: git, npm\nfiles: \\.py$\n"
    "paths: src/**, *.{a,b}\nrefire: 0.2\nscope: agent\nwhen:\n  file_exists: f\n---\nBody\n",
    "---\ntrigger: file-exists\npath: a/*\ntool_name: Bash\ntool_event: PreToolUse\n"
    "pattern: |\n  a\n  b\nmacro: append\ninterrupt: true\n---\nBody\n",
    "---\ntrigger: context-threshold\nthreshold: 50%\nglobs: *.ts\nalwaysApply: false\n"
    "description: >\n  a\nwhen_to_use: b\n---\n## check\nBody\n",
]
SETTINGS = [
    "version: 1\nbundled: false\nimports: [skills]\nways:\n  a/*: false\n  b: {enabled: true}\n"
    "refire_presets:\n  often: 0.1\ncalibration: {a: 1, b: 2}\nlanguage: de\n",
    "disabled: a, b\ninterrupt:\n- a/b\nevent_log_max_mb: 1\nevent_retention_days: 3\n"
    "refire_backoff: 2\nmodel_dir: /m\nsemantic_fire_probability: 0.4\nways: {c: no}\n",
    "ways: {a: no}\nrefire_presets: {b: 1}\nWays:\n  c: no\ndefault_scope: agent\nwhat\n",
]
FILES = [
    ("user", "w/w.md"),
    ("user", "w/w.check.md"),
    ("cursor", "w.mdc"),
    ("skills", "w/SKILL.md"),
]


def assert_reportable(problems, text):
    for problem in problems:
        assert 1 <= problem.line <= text.count("\n") + 1
        assert orjson.dumps(problem.message) != b'""'  # which refuses half a surrogate pair


@seeded(40)
@given(spliced(WAYS, FRAGMENTS), st.sampled_from(FILES))
def test_frontmatter(tmp_path, text, file):
    kind, name = file
    path = write_file(tmp_path / kind / name, text)
    corpus = merge([scan_root(Root(kind, str(tmp_path / kind)))])
    path.unlink()
    assert_reportable(corpus.problems, text)
    if name == "w/w.md":
        assert corpus.ways or corpus.problems
    for way in corpus.ways.values():
        orjson.dumps([way.alias, way.when_project, way.when_file_exists])
        assert units(render(way)) <= BUDGET
        assert quiet_tokens(way, 1, 200_000, Settings()) >= 1


@seeded(40)
@given(spliced(SETTINGS, FRAGMENTS), st.booleans())
def test_settings(tmp_path, text, trusted):
    layer = read_layer(str(write_file(tmp_path / "ways.yaml", text)), trusted=trusted)
    assert_reportable(layer.problems, text)
    assert trusted or not USER_ONLY & layer.values.keys()
    settings = combine(layer, layer)
    assert settings.event_log_max_bytes >= 0
    orjson.dumps(settings.model_dump(mode="json"))
