"""The cache, the cap and the breaker."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.home import eventually
from waysd.judge import keys, spending, status
from waysd.judge.judge import Breaker

REFUSED = {"status": 401}


def reason(judge, prompt="hello", **options):
    failure = judge.hear(prompt, {"a": "a"}, 20, **options).failure
    return failure and str(failure).partition(":")[0]


def test_only_what_the_cache_lacks_is_asked(judge_for, mock):
    judge = judge_for()
    judge.hear("one", {"a": "a"}, 20)
    again = judge.hear("one", {"a": "a"}, 20)
    assert (again.p_yes, again.cached, again.sent) == ({"a": 0.9}, {"a"}, 0)
    assert list(judge.hear("one", {"a": "a", "b": "b"}, 20).p_yes) == ["a", "b"]
    judge.hear("one", {"a": "a\nreworded"}, 20)
    judge.hear("two", {"a": "a"}, 20)
    assert mock.asked == [["a"], ["b"], ["a"], ["a"]]


def test_the_cap_is_never_passed_and_outlives_the_judge(judge_for, mock):
    reasons = [reason(judge_for(gate="daily_cap_usd: 0.004")) for _ in range(4)]
    assert reasons == [None, None, "cap", "cap"]
    assert spending.spent_today().usd == pytest.approx(2 * 0.00152)
    assert status.report(judge_for(gate="daily_cap_usd: 0.004"))["state"] == "capped"

    ledger = json.loads(spending.ledger_file().read_text())
    spending.ledger_file().write_text(json.dumps(ledger | {"day": "2020-01-01"}))
    assert reason(judge_for(gate="daily_cap_usd: 0.004")) is None


def test_parallel_calls_cannot_beat_the_cap_on_calls(judge_for, mock):
    judge = judge_for("ollama", gate="daily_cap_calls: 3")
    with ThreadPoolExecutor(8) as pool:
        reasons = list(pool.map(lambda n: reason(judge, str(n)), range(8)))
    assert (reasons.count("cap"), len(mock.requests)) == (5, 3)


def test_learning_leaves_part_of_the_cap_to_the_gate(judge_for):
    judge = judge_for(gate="daily_cap_calls: 2")
    assert [reason(judge, text, share_of_cap=0.5) for text in "ab"] == [None, "cap"]
    assert reason(judge) is None


@pytest.mark.parametrize("damage", ["{", '{"version": 1, "day": "x", "usd": -1}', '{"version": 2}'])
def test_a_cap_that_cannot_be_kept_allows_nothing(judge_for, mock, damage):
    judge = judge_for()
    spending.ledger_file().parent.mkdir(parents=True)
    spending.ledger_file().write_text(damage)
    assert (reason(judge), mock.requests, status.report(judge)["state"]) == ("io", [], "broken")


def test_a_call_past_the_concurrency_is_not_queued(judge_for, mock):
    judge, mock.script = judge_for(concurrency=1), [{"until": (release := threading.Event())}]
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(reason, judge, "first")
        eventually(lambda: mock.requests)
        assert reason(judge) == "busy"
        release.set()
    assert first.result() is None


def test_three_failures_rest_the_judge_until_its_key_changes(judge_for, mock):
    judge, mock.script = judge_for(), [REFUSED] * 3
    assert [reason(judge) for _ in range(4)] == [*["provider_401"] * 3, "breaker"]
    report = status.report(judge)
    assert (report["state"], report["reason"]) == ("resting", "provider_401")
    keys.write_key("anthropic", "another")
    assert reason(judge) is None


def test_a_long_retry_after_is_honoured_between_prompts(judge_for, mock):
    judge, mock.script = judge_for(), [{"status": 429, "headers": {"retry-after": "120"}}]
    assert [reason(judge), reason(judge)] == ["provider_429", "breaker"]
    assert 60 < judge.breaker.seconds_left <= 120


def test_the_breaker_lets_one_trial_through_and_doubles_its_pause():
    now = [1000.0]
    breaker, pauses = Breaker(lambda: now[0]), []
    for _ in range(3):
        assert breaker.admits()
        breaker.failed()
    for _ in range(7):
        pauses.append(breaker.seconds_left)
        now[0] += pauses[-1]
        assert (breaker.state, breaker.admits(), breaker.admits()) == ("half_open", True, False)
        breaker.failed()
    assert pauses == [30, 60, 120, 240, 480, 900, 900]
    breaker.succeeded()
    assert (breaker.state, breaker.admits(), breaker.admits()) == ("closed", True, True)
