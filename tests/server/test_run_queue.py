"""The device's queue, with jobs that only write down what happens to them."""

import contextvars
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from rest_demo.errors import UserError
from rest_demo.racing import run_queue
from rest_demo.racing.run_queue import RunQueue
from rest_demo.tracing.records import Status


@pytest.fixture(autouse=True)
def quick_ticks(monkeypatch):
    monkeypatch.setattr(run_queue, "TICK_SECONDS", 0.01)


def job(name, log, steps=3):
    try:
        for step in range(steps):
            log.append((name, step))
            yield name, step
    finally:
        log.append((name, "closed"))


def results(stream):
    return [item for item in stream if not isinstance(item, Status)]


def test_thirty_jobs_at_once_never_overlap_and_each_reader_gets_its_own():
    device, log, together = RunQueue(queue_limit=29), [], threading.Barrier(30)

    def visit(name):
        together.wait()
        return results(device.stream(name, job(name, log)))

    names = [f"visitor {number}" for number in range(30)]
    with ThreadPoolExecutor(30) as pool:
        assert list(pool.map(visit, names)) == [[(n, 0), (n, 1), (n, 2)] for n in names]
    order = dict.fromkeys(name for name, _ in log)
    assert log == [(name, event) for name in order for event in (0, 1, 2, "closed")]


def test_those_who_wait_see_their_place_and_move_up():
    device, log = RunQueue(queue_limit=2), []
    first, second, third = (device.stream(name, job(name, log)) for name in "abc")
    assert next(first) == ("a", 0)
    assert "number 1 " in next(second).message
    assert "number 2 " in next(third).message
    second.close()
    assert "number 1 " in next(third).message
    assert len(results(first)) == 2
    assert next(third) == ("c", 0)
    assert not any(name == "b" for name, _ in log)


def test_a_full_queue_says_busy_until_there_is_room():
    device, log = RunQueue(queue_limit=1), []
    running, waiting = (device.stream(name, job(name, log)) for name in "ab")
    next(running), next(waiting)
    with pytest.raises(UserError, match="busy"):
        next(device.stream("c", job("c", log)))
    waiting.close()
    assert "number 1 " in next(device.stream("c", job("c", log))).message


@pytest.mark.parametrize("leave", ["stop", "close"])
def test_leaving_frees_the_device_with_no_further_step(leave):
    device, log = RunQueue(queue_limit=1), []
    first, second = device.stream("a", job("a", log, 100)), device.stream("b", job("b", log, 1))
    next(first), next(second)
    device.stop("a") if leave == "stop" else first.close()
    assert results(second) == [("b", 0)]
    assert list(first) == []
    assert log == [("a", 0), ("a", "closed"), ("b", 0), ("b", "closed")]


def test_stop_during_a_step_returns_at_once_and_the_next_job_waits_for_that_step():
    device, log, begun, go_on = RunQueue(queue_limit=1), [], threading.Event(), threading.Event()

    def slow():
        begun.set()
        go_on.wait(60)
        yield from job("a", log, 100)

    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(results, device.stream("a", slow()))
        begun.wait(60)
        device.stop("a")
        second = pool.submit(results, device.stream("b", job("b", log, 1)))
        assert log == []
        go_on.set()
        assert (first.result(), second.result()) == ([], [("b", 0)])
    assert log == [("a", 0), ("a", "closed"), ("b", 0), ("b", "closed")]


def test_stop_ends_only_its_own_visitors_runs():
    device, log = RunQueue(queue_limit=1), []
    first, second = (device.stream(name, job(name, log)) for name in "ab")
    next(first), next(second)
    device.stop("b")
    assert list(second) == []
    assert results(first) == [("a", 1), ("a", 2)]


def test_an_error_frees_the_device():
    def failing():
        yield "one step"
        raise UserError("It broke.")

    device = RunQueue(queue_limit=0)
    with pytest.raises(UserError, match="It broke"):
        list(device.stream("a", failing()))
    assert list(device.stream("b", job("b", [], 1))) == [("b", 0)]


def test_a_reader_that_hangs_gives_way_and_is_told(monkeypatch):
    monkeypatch.setattr(run_queue, "PATIENCE_SECONDS", 0)
    device, log = RunQueue(queue_limit=1), []
    hung = device.stream("a", job("a", log))
    next(hung)
    assert results(device.stream("b", job("b", log, 1))) == [("b", 0)]
    with pytest.raises(UserError, match="gave way"):
        next(hung)


def test_steps_share_one_thread_and_see_their_visitors_context():
    device, visitor = RunQueue(queue_limit=0), contextvars.ContextVar("visitor")

    def looking():
        for _ in range(3):
            yield threading.get_ident(), visitor.get()

    seen = set()
    for name in "ab":
        visitor.set(name)
        seen |= set(device.stream(name, looking()))
    [thread] = {thread for thread, _ in seen}
    assert thread != threading.get_ident()
    assert {name for _, name in seen} == {"a", "b"}
