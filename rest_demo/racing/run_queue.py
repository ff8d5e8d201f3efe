"""The device's queue: one job at a time, in order of arrival, all on one thread.

Gradio runs each step of a generator on whichever thread is free, and torch keeps an OpenMP pool
for every thread that calls it. So the steps are handed to one steady thread. A step runs only
when its reader asks for it: the work of showing one step is then off the next step's clock, and
a job whose reader has left does no more.
"""

import contextvars
import math
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from rest_demo.errors import UserError
from rest_demo.tracing.records import Status

TICK_SECONDS = 1.0  # Gradio can cancel a generator only at a yield, so waiting ones yield too
PATIENCE_SECONDS = 30.0  # for a reader that neither reads on nor leaves, while others wait
_END = object()


@dataclass(eq=False)
class _Turn:
    owner: str | None
    job: Generator[Any, None, None]
    # ZeroGPU finds whose quota to charge in Gradio's context variables.
    context: contextvars.Context = field(default_factory=contextvars.copy_context)
    unread_since: float = math.inf
    abandoned: bool = False


class RunQueue:
    def __init__(self, queue_limit: int) -> None:
        self._queue_limit = queue_limit
        self._turns: list[_Turn] = []  # the first has the device
        self._changed = threading.Condition()
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="device")

    def submit(self, work: Callable[[], None]) -> Future[None]:
        """Run `work` on the device's thread, outside the queue."""
        return self._thread.submit(work)

    def stream(
        self, owner: str | None, job: Generator[Any, None, None], before: Iterable[Status] = ()
    ) -> Iterator[Any]:
        """Take a place, yield `before`, then the place while waiting, then what `job` yields."""
        turn = _Turn(owner, job)
        with self._changed:
            if len(self._turns) > self._queue_limit:
                raise UserError(
                    "The server is busy and its queue is full. Try again in a minute: "
                    "lessons, playback and datastore search work meanwhile."
                )
            self._turns.append(turn)
        try:
            for item in chain(before, self._wait(turn), self._steps(turn)):
                if turn not in self._turns:
                    break
                turn.unread_since = time.monotonic()
                yield item
                turn.unread_since = math.inf
            if turn.abandoned:
                raise UserError("The run stalled, and gave way to the next visitor. Run it again.")
        finally:
            self._release(turn)

    def stop(self, owner: str) -> None:
        """End this owner's turns, running or waiting. Returns at once."""
        for turn in list(self._turns):
            if turn.owner == owner:
                self._release(turn)

    def _place(self, turn: _Turn) -> int:
        """How many turns are ahead; 0 also once the turn is over."""
        with self._changed:
            return self._turns.index(turn) if turn in self._turns else 0

    def _wait(self, turn: _Turn) -> Iterator[Status]:
        while place := self._place(turn):
            yield Status(f"Waiting for the model: you are number {place} in the queue.")
            with self._changed:
                if self._place(turn) == place and not self._changed.wait(TICK_SECONDS):
                    self._release_if_abandoned()

    def _release_if_abandoned(self) -> None:
        for turn in self._turns[:1]:
            if time.monotonic() - turn.unread_since > PATIENCE_SECONDS:
                turn.abandoned = True
                self._release(turn)

    def _steps(self, turn: _Turn) -> Iterator[Any]:
        def step() -> Any:
            return turn.context.run(next, turn.job, _END)

        while (item := self._thread.submit(step).result()) is not _END:
            yield item

    def _release(self, turn: _Turn) -> None:
        """Never waits, because Gradio closes generators on its event loop.

        The thread works in order: it ends the step under way, closes the job, and only then
        takes the next turn's first step.
        """
        with self._changed:
            if turn in self._turns:
                self._thread.submit(turn.context.run, turn.job.close)
                self._turns.remove(turn)
                self._changed.notify_all()
