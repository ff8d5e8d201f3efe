"""Updates leave on the wall clock, and not at the ends of steps."""

import contextvars
import threading
from types import SimpleNamespace

import pytest

from rest_demo.web.live import ticks


def test_the_run_goes_on_while_an_update_is_being_sent():
    ended = threading.Event()

    def run():
        yield from range(100)
        ended.set()

    batches = ticks.batches(run(), urgent=lambda item: item == 0)
    first = next(batches)
    assert ended.wait(60)
    assert sum(batches, first) == list(range(100))


def test_an_update_leaves_in_the_middle_of_a_step_and_closing_ends_the_run_after_it():
    release, closed, made = threading.Event(), threading.Event(), []

    def run():
        try:
            yield "first"
            assert release.wait(60)
            for step in ("second", "third"):
                made.append(step)
                yield step
        finally:
            closed.set()

    batches = ticks.batches(run(), urgent=lambda item: False, least_seconds=0.01)
    assert next(batches) == ["first"]
    batches.close()
    release.set()
    assert closed.wait(60)
    assert made == ["second"]


def test_an_urgent_item_waits_for_no_tick_and_the_run_has_the_callers_context():
    whose, release = contextvars.ContextVar("whose"), threading.Event()

    def run():
        yield whose.get()
        release.wait()
        raise KeyError("later")

    whose.set("the visitor's")
    batches = ticks.batches(run(), urgent=bool, least_seconds=10**6)
    assert next(batches) == ["the visitor's"]
    release.set()
    with pytest.raises(KeyError, match="later"):
        next(batches)


def test_a_prefill_or_a_wait_in_the_queue_does_not_stretch_the_tick(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(ticks, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def run():
        for item, seconds in [("status", 9), ("prefill", 5), ("step", 0.25), ("step", 0.75)]:
            clock.now += seconds
            yield item

    reader = ticks._ReadAhead(run(), urgent=lambda item: item == "status")
    reader.read()
    assert reader.step_seconds == 0.5
