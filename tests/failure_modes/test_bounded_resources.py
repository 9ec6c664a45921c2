"""What keeps memory and idle CPU down. The figures are in `tests/benchmarks/scale.py`."""

import contextlib
import gc
import sqlite3
import weakref
from dataclasses import replace

from tests.support.direct import DirectSession
from tests.support.home import write_way
from waysd.engine.state import AgentState
from waysd.record.events import Origin
from waysd.record.store import Store
from waysd.session.sessions import Sessions


def test_the_model_runs_on_one_or_two_threads_that_do_not_spin_and_keeps_no_arena(embedder):
    options = embedder._graph._session.get_session_options()
    assert options.intra_op_num_threads in (1, 2)
    assert options.inter_op_num_threads == 1
    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "0"
    assert not options.enable_cpu_mem_arena


def test_batches_are_small_and_inputs_are_capped(embedder, monkeypatch):
    session, shapes = embedder._graph._session, []
    run = session.run

    def noting(outputs, inputs):
        shapes.append(inputs["input_ids"].shape)
        return run(outputs, inputs)

    monkeypatch.setattr(session, "run", noting)
    assert len(embedder.embed(["a word " * 200_000, *"abcdefghijklmnopqrst"])) == 21
    assert max(rows for rows, _ in shapes) <= 8
    assert max(tokens for _, tokens in shapes) == embedder.model.max_tokens <= 512


def test_ten_projects_share_one_model(warm, api):
    for number in range(10):
        session = DirectSession(warm, api)
        write_way(session.ways, "own", description=f"project {number}", vocabulary="own")
        assert "COMMIT-GUIDANCE" in session.indexed().prompt("write the commit message")
    assert (warm.state / "daemon.log").read_text().count("] loaded ") == 1


def test_projects_that_are_not_in_use_are_let_go(bench, tmp_path):
    kept = [weakref.ref(bench.library.workspace(f"{tmp_path}/{n}").corpus) for n in range(90)]
    gc.collect()
    assert sum(corpus() is not None for corpus in kept) <= 64


def test_a_sessions_state_does_not_grow_with_its_calls(warm, direct):
    def size_after(calls):
        for number in calls:
            direct.edit(f"file{number}.py")
            direct.bash(f"git commit -m {number}")
            direct.send("Stop", last_assistant_message="a long reply " * 500 * number)
        direct.stored()
        with contextlib.closing(sqlite3.connect(warm.state / "store.sqlite3")) as db:
            query = "SELECT length(state) FROM agents WHERE session = ?"
            return db.execute(query, [direct.id]).fetchone()[0]

    early = size_after(range(10, 15))
    assert size_after(range(15, 35)) == early < 4_000


def test_old_sessions_leave_memory_and_come_back_from_the_store(tmp_path):
    with contextlib.closing(Store(tmp_path / "store.sqlite3")) as store:
        sessions, first = Sessions(store), Origin("ts", "1", "/p", "first", "main")
        sessions.put(first, AgentState(position=7))
        sessions.save(first, "", {}, with_text=True)
        for number in range(2_000):
            sessions.put(replace(first, session=str(number)), AgentState())
        assert len(sessions._states.known_keys()) <= 512
        assert sessions.get(first).position == 7
