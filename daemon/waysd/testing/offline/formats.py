"""Each kind of suite file to cases. The YAML and JSON kinds are those of gsd-skill-creator."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from waysd.base.errors import FormatError, Problem
from waysd.base.reading import yaml_nodes
from waysd.base.rows import repeated_ids
from waysd.corpus import golden, slips
from waysd.engine.frame import Frame, Lane
from waysd.testing import matrix
from waysd.testing.offline.records import Record, Value, from_json, from_yaml
from waysd.workspace.grading.case import Case, Format

Read = tuple[list[Case], list[Problem]]

SEAM = "seam"
_CHECKS = ("expected_skills", "expected_absent", "min_activation_score")
_YAML_KEYS = ("id", "description", "context", "query", "reply", *_CHECKS, "weight", "tags")
_JSON_KEYS = ("id", "prompt", "expected", "minConfidence", "maxConfidence", "description", "tags")
_EXPECTATIONS = ("positive", "negative", "edge-case")


def yaml_cases(text: str, path: str) -> Read:
    """One case, a list of them, several documents, or a benchmark's `test_cases`."""
    try:
        documents = [from_yaml(node) for node in yaml_nodes(text.replace("\xa0", " "))]
    except FormatError as error:
        return [], [Problem(path, error.line, str(error))]
    values: list[Value] = []
    misplaced = []
    for document in documents:
        listed = (document.fields or {}).get("test_cases", document)
        if listed is not document:
            misplaced += [
                Problem(path, value.line, f"`{key}` belongs in a case of `test_cases`")
                for key, value in (document.fields or {}).items()
                if key in _CHECKS
            ]
        if listed.kind != "null":
            values += listed.items if listed.kind == "list" else [listed]
    cases, problems = _each(values, path, lambda record: _yaml_case(record, path))
    return cases, problems + misplaced + _unread_keys(values, _YAML_KEYS, path)


def _unread_keys(cases: Iterable[Value], known: Sequence[str], path: str) -> list[Problem]:
    problems = []
    for key, value in (pair for case in cases for pair in (case.fields or {}).items()):
        if key in map(str.lower, known) or slips.only_describes(key):
            continue
        if slips.may_assert(key, known, holds_several=bool(value.items or value.fields)):
            problems.append(Problem(path, value.line, slips.unread(key, known)))
        else:
            problems.append(Problem(path, value.line, f"`{key}` has no effect", is_warning=True))
    return problems


def _yaml_case(record: Record, path: str) -> Case:
    is_benchmark = record.get("query") is not None and record.get("context") is None
    uncut = record.uncut("query" if is_benchmark else "context")
    record.uncut("expected_absent")
    if is_benchmark:
        case_id, prompt = f"{Path(path).stem}:{record.line}", record.text("query")
    else:
        case_id, prompt = record.text("id", or_number=True), record.text("context")
    expected = record.names("expected_skills", required=True)
    absent, weight = record.names("expected_absent"), record.number("weight")
    return Case(
        id=case_id,
        format=Format.BENCHMARK if is_benchmark else Format.YAML,
        frame=Frame(Lane.PROMPT, prompt, context=record.text("reply", required=False)),
        file=path,
        line=record.line if is_benchmark else record.require("id").line,
        expected=tuple(expected),
        absent=tuple(absent),
        description=record.text("description", required=not is_benchmark, or_number=True),
        tags=tuple(record.names("tags")),
        weight=1.0 if weight is None else weight,
        min_score=record.number("min_activation_score", 1),
        lines=expected | absent,
        uncut=uncut,
    )


def json_cases(text: str, path: str, owner: str) -> Read:
    """A `tests.json`, which is about the way or skill beside it."""
    try:
        document = from_json(text)
        if document.kind != "list":
            raise FormatError(document.line, "the file must hold an array of cases")
    except FormatError as error:
        return [], [Problem(path, error.line, str(error))]

    def read(record: Record) -> Case:
        expectation = record.text("expected").lower()
        if expectation not in _EXPECTATIONS:
            message = "`expected` must be `positive`, `negative` or `edge-case`"
            raise FormatError(record.require("expected").line, message)
        difficulty = record.text("difficulty", required=False)
        return Case(
            id=record.text("id", or_number=True),
            format=Format.TESTS_JSON,
            frame=Frame(Lane.PROMPT, record.text("prompt")),
            file=path,
            line=record.require("id").line,
            expected=(owner,) if expectation == "positive" else (),
            absent=(owner,) if expectation == "negative" else (),
            subjects=frozenset({owner}),
            description=record.text("description", required=False),
            tags=(*record.names("tags"), expectation, *filter(None, [difficulty])),
            min_score=record.number("minConfidence", 1),
            max_score=record.number("maxConfidence", 1),
            is_edge=expectation == "edge-case",
        )

    cases, problems = _each(document.items, path, read)
    return cases, problems + _unread_keys(document.items, _JSON_KEYS, path)


def _each(values: Iterable[Value], path: str, read: Callable[[Record], Case]) -> Read:
    cases, problems = [], []
    for value in values:
        try:
            cases.append(read(Record(value)))
        except FormatError as error:
            problems.append(Problem(path, error.line, str(error)))
    return cases, problems


def matrix_cases(text: str, path: str) -> Read:
    rows, problems = matrix.parse_matrix(text, path)
    cases = []
    for row in rows:
        expected = () if row.expected == matrix.NONE else (row.expected,)
        tags = ("positive" if expected else "negative", *[SEAM] * row.is_seam)
        frame = Frame(Lane.PROMPT, row.prompt)
        cases.append(Case(row.id, Format.MATRIX, frame, path, row.line, expected, tags=tags))
    return cases, problems


def golden_cases(text: str, path: str, owner: str) -> Read:
    """With no `owner`, a `golden-none.jsonl`."""
    rows, problems = golden.parse_golden(text, path, owner)
    return list(map(Case.of, rows)), problems


def duplicate_ids(cases: Sequence[Case]) -> list[Problem]:
    """Written ids must differ across all files of a kind; those of a tests.json, within it."""
    groups: defaultdict[str, list[Case]] = defaultdict(list)
    for case in cases:
        if case.format not in (Format.GOLDEN, Format.BENCHMARK):
            groups[case.file if case.format is Format.TESTS_JSON else case.format].append(case)
    return [problem for group in groups.values() for problem in repeated_ids(group)]
