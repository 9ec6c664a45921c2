import json
import random
import shutil
from dataclasses import replace

import numpy as np
import pytest

from tests.learning.prompts import COMMITS, MIGRATIONS, ROWS, UNSEEN
from tests.support.adapters import write_adapter
from tests.support.home import write_file, write_way
from tests.support.workspaces import fired, row_of
from waysd.base import data
from waysd.base.errors import UserError
from waysd.engine.settings import Settings
from waysd.learning import learner, sheet
from waysd.record.events import Origin
from waysd.record.labels import Label, Labeller, Need, root_key
from waysd.record.purge import PurgeSelection, purge
from waysd.workspace import learnt

ORIGIN = Origin("2026-01-05T10:00:00Z", "0647a1b2c3d4e5", "", "", "main")


def chances(loaded, prompt=UNSEEN):
    return {row.way: row.probability for row in loaded.prompt(prompt).rows}


def test_a_file_teaches_unseen_prompts_until_its_fit_is_undone(room):
    untaught = chances(room.loaded())
    fit = room.learn([*ROWS, {"prompt": "water the plants", "must": ["gone/way"]}])
    (root,) = fit["roots"]
    assert (fit["fit"], fit["state"], fit["unknown_ways"]) == (1, "adopted", ["gone/way"])
    assert root["before"]["held_back"]["recall"] < 0.5 < 0.9 < root["after"]["held_back"]["recall"]
    assert room.loaded().workspace.fit == 1
    assert fired(room.loaded().prompt(UNSEEN)) == {COMMITS}
    assert fired(room.loaded().prompt("validate the orders form against its JSON schema")) == set()
    assert "held-back recall" in room.run()
    assert room.learn(ROWS)["state"] == "unchanged"
    taught = chances(room.loaded())

    other = room.loaded(room.new_project("other"))
    assert (other.workspace.fit, chances(other)) == (None, untaught)
    assert chances(room.loaded(fit=0)) == untaught

    assert room.json("undo")["fit"] is None
    assert chances(room.loaded()) == untaught
    assert chances(room.loaded(fit=1)) == taught
    assert room.json("refit")["state"] == "unchanged"
    assert "nothing to undo" in room.json("undo", expect=1)["error"]


def test_labels_that_contradict_those_in_force_are_refused_and_set_aside(room):
    room.learn(ROWS)
    taught = chances(room.loaded())
    backwards = [{**row, "must": [] if row["must"] else [COMMITS]} for row in ROWS]
    fit = room.learn(backwards, expect=1)
    assert (fit["fit"], fit["state"]) == (2, "refused")
    assert chances(room.loaded()) == taught
    assert room.json("refit")["state"] == "unchanged"
    assert room.json()["fit"] == 1


def test_labels_that_follow_no_pattern_do_no_harm(room):
    untaught, chance = chances(room.loaded()), random.Random(0)
    rows = [
        {**row, "must": [chance.choice([COMMITS, MIGRATIONS])][: at % 2]}
        for at, row in enumerate(chance.sample(ROWS, len(ROWS)))
    ]
    assert room.learn(rows, expect=1)["state"] == "refused"
    assert chances(room.loaded()) == untaught


def test_a_golden_prompt_refuses_labels_that_held_back_ones_would_accept(room):
    golden = "add a database migration for the orders table"
    rows = [{**row, "must": []} for row in ROWS]
    sidecar = room.ways / MIGRATIONS / "migrations.golden.jsonl"
    write_file(sidecar, json.dumps({"kind": "direct", "prompt": golden}))
    (root,) = room.learn(rows, expect=1)["roots"]
    assert "golden" in root["refusal"]
    assert root["before"]["golden"]["passed"] == 1
    assert fired(room.loaded().prompt(golden)) == {MIGRATIONS}


def test_forgetting_takes_the_text_and_what_was_learnt(room):
    untaught = chances(room.loaded())
    room.learn(ROWS)
    assert room.run("forget", expect=2) == ""
    assert room.json("forget", "--way", "commits")["forgotten"] == 24
    assert COMMITS not in fired(room.loaded().prompt(UNSEEN))
    assert not any("checkpoint" in label.prompt for label in room.labels.read())
    with pytest.raises(UserError, match="no longer kept"):
        room.loaded(fit=1)
    room.run("forget", "--all")
    assert (room.loaded().workspace.fit, chances(room.loaded())) == (None, untaught)


def test_undo_after_a_forget_goes_back_to_the_earlier_labels(room):
    room.learn(ROWS)
    room.run("forget", 1)
    assert room.json("undo")["set_aside"] == 0
    assert fired(room.loaded().prompt(UNSEEN)) == {COMMITS}
    assert room.json("undo")["fit"] is None


def test_a_refused_file_costs_no_other_label_and_teaches_no_other_root(room, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(room.folder))
    write_way(room.folder / "agent-ways/ways", "zoo", description="zebras", vocabulary="hay")
    root = root_key(room.loaded().workspace.corpus.ways[COMMITS].root)
    room.labels.add(
        [Label("save it", COMMITS, root, Need.MUST, Labeller.USER, session="s1")], Settings()
    )
    room.learn(ROWS)
    purge(PurgeSelection(session="s1"), dry_run=False)
    chance = random.Random(0)
    noise = [
        {"prompt": f"handle ticket {n}", "must": [chance.choice([COMMITS, MIGRATIONS])]}
        for n in range(200)
    ]
    assert room.learn(noise, "noise.jsonl", expect=1)["state"] == "refused"
    assert all(bool(it.aside) == ("ticket" in it.prompt) for it in room.labels.read())
    assert fired(room.loaded().prompt(UNSEEN)) == {COMMITS}


def test_a_judges_verdicts_teach_only_the_ways_that_it_was_asked_about(room):
    before = room.loaded()
    way, origin = before.workspace.corpus.ways[COMMITS], replace(ORIGIN, project=str(room.project))
    for row in ROWS:
        verdicts = [(way, 0.9 if COMMITS in row["must"] else 0.1)]
        room.labels.record_verdicts(origin, row["prompt"], verdicts, 0.5, Settings())
    assert room.json("refit")["state"] == "adopted"
    assert fired(room.loaded().prompt(UNSEEN)) == {COMMITS}
    assert chances(room.loaded())[MIGRATIONS] == chances(before)[MIGRATIONS]

    shutil.rmtree(room.ways / COMMITS)
    write_way(room.ways, "docs", description="writing a manual", vocabulary="docs guide readme")
    assert row_of(room.loaded().prompt(UNSEEN), "docs").signals["learnt"] == 0
    room.labels.record_verdicts(origin, "one more", [(way, 0.1)], 0.5, Settings())
    assert room.json("refit")["state"] == "unchanged"


def test_one_correction_moves_like_prompts_and_no_others(room):
    before = room.loaded()
    root = root_key(before.workspace.corpus.ways[COMMITS].root)
    label = Label("checkpoint the login work", COMMITS, root, Need.MUST, Labeller.USER)
    room.labels.add([replace(label, project=str(room.project))], Settings())
    assert room.json("refit")["state"] == "adopted"
    moved = {
        prompt: row_of(room.loaded().prompt(prompt), COMMITS).signals["learnt"]
        for prompt in ("checkpoint the search work", "why is the build red")
    }
    assert moved["checkpoint the search work"] > 1 > 0.3 > abs(moved["why is the build red"])


def test_the_users_word_outranks_a_later_judges_and_a_roster_only_fills_gaps():
    said = [
        ("a", Need.NO, Labeller.USER),
        ("a", Need.MUST, Labeller.JUDGE),
        ("b", Need.MUST, Labeller.FILE),
        ("*/r", Need.NO, Labeller.FILE),
    ]
    labels = [Label("p", way, "", need, by, id=at) for at, (way, need, by) in enumerate(said)]
    filled = sheet.fill(labels, ["p"], ["a", "b", "c", "later"], {"*/r": ["a", "b", "c", "gone"]})
    assert np.array_equal(filled.says(Need.NO), [[True, False, True, False]])
    assert np.array_equal(filled.says(Need.MUST), [[False, True, False, False]])


def test_a_fit_made_for_other_weights_has_no_say_until_it_is_made_again(room, monkeypatch):
    untaught = chances(room.loaded())
    with monkeypatch.context() as patch:
        for module in (learner, learnt):
            patch.setattr(module, "current_basis", lambda: "of an earlier release")
        room.learn(ROWS)
    assert (room.loaded().workspace.fit, chances(room.loaded())) == (None, untaught)
    assert room.json("refit")["state"] == "adopted"
    assert fired(room.loaded().prompt(UNSEEN)) == {COMMITS}


def test_an_outdated_fit_is_made_again_in_its_place_whatever_is_waiting(room, monkeypatch):
    with monkeypatch.context() as patch:
        for module in (learner, learnt):
            patch.setattr(module, "current_basis", lambda: "of an earlier release")
        room.learn(ROWS)
    root = root_key(room.loaded().workspace.corpus.ways[COMMITS].root)
    harmful = [
        Label(f"{row['prompt']} now", MIGRATIONS, root, Need.MUST, Labeller.FILE, file="bad")
        for row in ROWS
    ]
    room.labels.add(harmful, Settings())
    room.run("refit", expect=1)
    assert [fit["state"] for fit in room.json()["fits"]] == ["refused", "adopted", "remade"]
    assert fired(room.loaded().prompt(UNSEEN)) == {COMMITS}
    assert room.json("undo")["fit"] is None
    assert room.json("refit")["state"] == "unchanged"


def test_whatever_changes_the_encoder_outdates_a_fit(tmp_path, monkeypatch):
    basis = learnt.current_basis.__wrapped__
    seen = [basis()]
    monkeypatch.setenv("WAYS_FITTED_DIR", str(tmp_path))
    assert basis() == seen[0]
    for seed in (0, 1):
        write_adapter(tmp_path, seed)
        seen.append(basis())
    write_file(tmp_path / "bundled.npz", "other heads")
    seen.append(basis())
    monkeypatch.setattr(learnt, "read_settings", lambda: Settings(embedding_model=str(tmp_path)))
    for content in ("one model", "another under its name"):
        write_file(tmp_path / "model.onnx", content)
        seen.append(basis())
    assert len(set(seen)) == len(seen)


def test_naming_the_model_of_the_weights_outdates_no_fit(tmp_path, monkeypatch):
    shutil.copytree(data.MODELS, tmp_path / "models")
    monkeypatch.setattr(data, "MODELS", tmp_path / "models")
    weights, basis = data.MODELS / "fused.json", learnt.current_basis.__wrapped__
    named, lines = basis(), weights.read_text().splitlines(keepends=True)
    unnamed = [line for line in lines if not line.startswith(('  "model":', '  "revision":'))]
    assert len(unnamed) == len(lines) - 2
    weights.write_text("".join(unnamed))
    assert basis() == named
    weights.write_text("".join(unnamed).replace('"meaning": ', '"meaning": 1'))
    assert basis() != named
