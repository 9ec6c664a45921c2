import contextvars
import threading

import pytest

from tests.support.home import eventually
from waysd.base.once import begin, once_a_call, one_call
from waysd.base.project import resolve


def test_an_answer_holds_for_one_call_and_no_longer(tmp_path):
    (folder := tmp_path / "src").mkdir()
    with one_call():
        assert resolve(str(folder)).top == str(folder)
    (tmp_path / ".git").mkdir()
    with one_call():
        assert resolve(str(folder)).top == str(tmp_path)


def test_a_thread_that_inherits_the_context_keeps_no_answer():
    asked = []
    ask = once_a_call(asked.append)
    with one_call():
        ask("a")
        thread = threading.Thread(target=contextvars.copy_context().run, args=(ask, "a"))
    thread.start()
    thread.join()
    assert asked == ["a", "a"]


def test_what_was_begun_is_worked_out_once_and_on_another_thread():
    askers = []

    @once_a_call
    def inverse(number):
        askers.append(threading.current_thread())
        return 1 / number

    with one_call():
        begin(inverse, 2)
        eventually(lambda: askers)
        assert inverse(2) == inverse(2) == 0.5
        assert len(askers) == 1
        assert askers[0] is not threading.current_thread()
        begin(inverse, 0)
        with pytest.raises(ZeroDivisionError):
            inverse(0)
    begin(inverse, 2)
    assert inverse(2) == 0.5
    assert askers[2:] == [threading.current_thread()]


def test_a_call_does_not_wait_behind_what_others_have_begun():
    freed = threading.Event()
    stall, ran_on = once_a_call(freed.wait), once_a_call(threading.current_thread)
    with one_call():
        for seconds in (30, 31):
            begin(stall, seconds)
        begin(ran_on)
        assert ran_on() is threading.current_thread()
    freed.set()
