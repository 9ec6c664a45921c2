"""Reading a task's file."""

import pytest

from waysd.testing.evals.documents import load_checks
from waysd.testing.evals.schema import Task


@pytest.mark.parametrize(
    ("typed", "prompt"),
    [
        ("|\n    Translate.\n    Prix:\xa0dix\n", "Translate.\nPrix:\xa0dix\n"),
        ("|-\n    Prix:\xa0dix\n\n", "Prix:\xa0dix"),
        ('"Translate.\n    Prix:\xa0dix"\n', "Translate. Prix:\xa0dix"),
        ("Translate.\n    Prix:\xa0dix\n", "Translate. Prix:\xa0dix"),
    ],
)
def test_a_no_break_space_is_mended_after_a_key_and_kept_in_a_text(tmp_path, typed, prompt):
    path = tmp_path / "task.yaml"
    path.write_text(f"id:\xa0a\ninputs:\n  prompt:\xa0{typed}  note:\xa0n\nname:\xa0b\n", "utf-8")
    task, _ = load_checks(path, Task)
    assert (task.id, task.inputs.prompt, task.name) == ("a", prompt, "b")
    assert task.inputs.model_extra == {"note": "n"}
