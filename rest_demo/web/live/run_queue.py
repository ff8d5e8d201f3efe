"""The run queue: one job at a time, all on one thread.

A web server runs each step of a generator on whichever thread is free, and torch keeps an OpenMP
pool for every thread that calls it. So the steps are handed to one steady thread. A step runs only
when its reader asks for it: the work of showing one step is then off the next step's clock, and
a job whose reader has left does no more.
"""

import contextvars
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from rest_demo.base import interrupt
from rest_demo.base.errors import UserError
from rest_demo.core.records import Header, Status, Step

TICK_SECONDS = 1.0  # a reader can leave only at a yield, so those who wait yield this often
_END = object()


@dataclass(eq=False)
class _Entry:
    """One run's entry in the queue."""

    owner: str | None
    job: Generator[Any, None, None]
    from_api: bool
    thread: ThreadPoolExecutor
    # ZeroGPU finds whose quota to charge in the reader's context variables.
    context: contextvars.Context = field(default_factory=contextvars.copy_context)
    stop_event: threading.Event = field(default_factory=threading.Event)  # for the job
    over: Future[None] = field(default_factory=Future)  # for the reader
    began: float | None = None
    last_item: Any = None

    def step(self) -> Any:
        with suppress(interrupt.Interrupted):
            self.last_item = self.context.run(next, self.job, _END)
            return self.last_item
        return _END

    def activity(self) -> str:
        """What others may know of this run: never its text."""
        if self.began is None:
            return ""
        if isinstance(self.last_item, Header):
            doing = f"is reading a prompt of {len(self.last_item.prompt_ids):,} tokens"
        elif isinstance(self.last_item, Step):
            doing = "is writing its answer"
        elif self.last_item is None or isinstance(self.last_item, Status):
            doing = "is getting ready"
        else:
            doing = "is measuring"
        return f" The run under way {doing} ({time.monotonic() - self.began:.0f} s so far)."


class RunQueue:
    def __init__(self, queue_limit: int, side_by_side: bool = False) -> None:
        """`side_by_side` is for jobs that each find a device elsewhere: none waits for another."""
        self._places, self._side_by_side = queue_limit + 1, side_by_side
        self._running = self._places if side_by_side else 1  # how many of the first entries run
        self._entries: list[_Entry] = []
        self._changed = threading.Condition()
        self._thread = _new_thread()

    def submit(self, work: Callable[[], None]) -> Future[None]:
        """Run `work` on the queue's thread, without taking a place."""
        return self._thread.submit(work)

    def stream(
        self,
        owner: str | None,
        job: Generator[Any, None, None],
        before: Iterable[Status] = (),
        from_api: bool = False,
    ) -> Generator[Any, None, None]:
        """Take a place, yield `before`, then the place while waiting, then what `job` yields."""
        entry = _Entry(owner, job, from_api, _new_thread() if self._side_by_side else self._thread)
        entry.context.run(interrupt.stop_event.set, entry.stop_event)
        self._join(entry)
        try:
            for item in chain(before, self._wait(entry), self._steps(entry)):
                if entry.over.done():
                    break
                yield item
        finally:
            self._release(entry)

    def stop(self, owner: str) -> None:
        """End this owner's runs, running or waiting. Returns at once."""
        with self._changed:
            for entry in [entry for entry in self._entries if entry.owner == owner]:
                self._release(entry)

    def _join(self, entry: _Entry) -> None:
        """Runs start in order of arrival.

        A run from the page may overtake API calls, but never the oldest one.
        """
        with self._changed:
            self._check_room(entry)
            place = len(self._entries)
            first_call = next((other for other in self._entries if other.from_api), None)
            while place and not entry.from_api:
                ahead = self._entries[place - 1]
                if ahead is first_call or not ahead.from_api:
                    break
                place -= 1
            self._entries.insert(place, entry)

    def _check_room(self, entry: _Entry) -> None:
        """One owner may hold a quarter of the places, and all API calls together a half.

        Owners are not told apart by address, which a class shares and a proxy hides. The second
        limit is for a script that takes a new name for each call.
        """
        if len(self._entries) >= self._places:
            raise UserError(
                "The server is busy and its queue is full. Try again in a minute: "
                "lessons, playback and datastore search work meanwhile."
            )
        calls = sum(other.from_api for other in self._entries)
        if entry.from_api and calls >= max(1, self._places // 2):
            raise UserError(
                "The server is busy: API calls hold their half of its queue. Try again in a minute."
            )
        own = sum(other.owner == entry.owner for other in self._entries)
        if entry.owner and own >= max(2, self._places // 4):
            raise UserError(
                f"The server is busy with {own} runs of yours. Send more when one has ended."
            )

    def _place(self, entry: _Entry) -> int:
        """The place among those who wait; 0 for a run that has started or is over."""
        with self._changed:
            waiting = self._entries[self._running :]
            return waiting.index(entry) + 1 if entry in waiting else 0

    def _wait(self, entry: _Entry) -> Iterator[Status]:
        while place := self._place(entry):
            ahead = "".join(first.activity() for first in self._entries[:1])
            yield Status(f"Waiting for the model: you are number {place} in the queue.{ahead}")
            with self._changed:
                if self._place(entry) == place:
                    self._changed.wait(TICK_SECONDS)

    def _steps(self, entry: _Entry) -> Iterator[Any]:
        """The job's items. A slow step at its start is reported while it lasts."""
        entry.began, item = time.monotonic(), None
        while step := self._begin_step(entry):
            asked = time.monotonic()
            while not wait([step, entry.over], TICK_SECONDS, FIRST_COMPLETED).done:
                if doing := _slow_step(item):
                    yield Status(f"{doing} ({time.monotonic() - asked:.0f} s)")
            if entry.over.done() or (item := step.result()) is _END:
                return
            yield item

    def _begin_step(self, entry: _Entry) -> Future[Any] | None:
        with self._changed:
            return None if entry.over.done() else entry.thread.submit(entry.step)

    def _release(self, entry: _Entry) -> None:
        """Never waits, because a web server may close generators on its event loop.

        The thread works in order: it ends or interrupts the step under way, closes the job, and
        only then takes the next run's first step.
        """
        with self._changed:
            if entry in self._entries:
                entry.stop_event.set()
                entry.over.set_result(None)
                entry.thread.submit(entry.context.run, entry.job.close)
                if self._side_by_side:
                    entry.thread.shutdown(wait=False)
                self._entries.remove(entry)
                self._changed.notify_all()


def _slow_step(last_item: Any) -> str | None:
    """What a job is doing, going by what it yielded last."""
    if isinstance(last_item, Header):
        return f"Reading the prompt's {len(last_item.prompt_ids):,} tokens (prefill)"
    if isinstance(last_item, Status):
        return last_item.message
    return "Starting the run" if last_item is None else None


def _new_thread() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, thread_name_prefix="run-queue")
