"""Sending a run to the page without favouring a lane.

A browser on the model's machine takes its cores whenever it draws. An update that follows a
drafter's step would always slow the step after it, which is plain decoding's, and so flatter the
speedup. So the run has a thread of its own, and updates leave on a wall-clock tick that ignores
where steps end. Drawing then takes the same share of every lane's time, and cancels in the ratio.
"""

import contextvars
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from statistics import fmean
from typing import Generic, TypeVar

LEAST_SECONDS = 0.05
# A tick that is shorter than a step would follow each step's end, and so favour a lane again.
STEPS_PER_TICK = 2
MOST_SECONDS = 2.0
_JITTER = 0.25  # of a tick, either way, so that ticks cannot fall into rhythm with the lanes
_STEPS_TIMED = 16

Item = TypeVar("Item")


def batches(
    items: Iterable[Item], urgent: Callable[[Item], bool], least_seconds: float = LEAST_SECONDS
) -> Generator[list[Item], None, None]:
    """Read `items` without pause, and at each tick yield those that are new, if there are any.

    An `urgent` item, which is one that is not a timed step, and the end do not wait for a tick.
    What `items` raises is raised after the items before it. Closing this closes `items`, once the
    item under way is made.
    """
    reader = _ReadAhead(items, urgent)
    # ZeroGPU finds whose quota to charge in Gradio's context variables.
    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=[reader.read], name="run", daemon=True).start()
    try:
        over = False
        while not over:
            seconds = max(least_seconds, min(STEPS_PER_TICK * reader.step_seconds, MOST_SECONDS))
            reader.hurry.wait(seconds * random.uniform(1 - _JITTER, 1 + _JITTER))
            reader.hurry.clear()
            over = reader.over
            if batch := [reader.unsent.popleft() for _ in range(len(reader.unsent))]:
                yield batch
        if reader.failure:
            raise reader.failure
    finally:
        reader.wanted = False


class _ReadAhead(Generic[Item]):
    def __init__(self, items: Iterable[Item], urgent: Callable[[Item], bool]) -> None:
        self._items, self._urgent = items, urgent
        self.unsent: deque[Item] = deque()
        self.hurry = threading.Event()
        self.step_seconds = 0.0  # the mean of the latest steps
        self.wanted, self.over = True, False
        self.failure: Exception | None = None

    def read(self) -> None:
        try:
            self._read()
        except Exception as error:
            self.failure = error
        finally:
            self.over = True
            self.hurry.set()

    def _read(self) -> None:
        gaps: deque[float] = deque(maxlen=_STEPS_TIMED)
        last_step = None
        try:
            for item in self._items:
                if not self.wanted:
                    break
                self.unsent.append(item)
                if self._urgent(item):
                    last_step = None
                    self.hurry.set()
                    continue
                now = time.monotonic()
                if last_step is not None:
                    gaps.append(now - last_step)
                    self.step_seconds = fmean(gaps)
                last_step = now
        finally:
            if isinstance(self._items, Generator):
                self._items.close()  # frees the device when the visitor leaves
