"""Jobs on ZeroGPU, where only a forked worker has a GPU, and its time is billed to the visitor.

Importing this makes `spaces` emulate CUDA on the importing thread, which can then load a model.
"""

import logging
import os
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import gradio as gr
import spaces
from spaces.zero import client as scheduler

from rest_demo.base import interrupt
from rest_demo.base.costs import Calibration, CostCurve
from rest_demo.base.errors import UserError
from rest_demo.base.settings import MAX_DRAFT_TOKENS, ModelChoice, Request
from rest_demo.core.records import Status
from rest_demo.web.live.gpu import Job, explained
from rest_demo.web.live.gpu_time import LONGEST_SECONDS, Attention, GpuTime

if TYPE_CHECKING:
    from rest_demo.model.model import Model

_TOO_LONG = (
    "This run needs more GPU time than ZeroGPU grants. Ask for fewer new tokens, or shorten the "
    "prompt."
)
_LONG_TEXT = 8192  # tokens, after which attention is timed

spaces.disable_gradio_auto_wrap()  # or loading the page could ask for a GPU

_forks: list[float] = []  # in a worker that has had no job yet, the time of its birth
os.register_at_fork(after_in_child=lambda: _forks.append(time.monotonic()))


class _Waiter:
    """While it waits for a GPU, `spaces` asks whether the visitor's Gradio event is `alive`.

    Stop leaves that event alive, so the run's stop event answers in its place.
    """

    @property
    def alive(self) -> bool:
        stop_event = interrupt.stop_event.get()
        return not (stop_event and stop_event.is_set())


scheduler.get_event = _Waiter


@dataclass(frozen=True)
class _Measured:
    model: Calibration
    draft_model: Calibration | None
    attention: Attention


@dataclass(frozen=True)
class _Started:
    """How long a new worker took to reach its first job."""

    seconds: float


class ZeroGpu:
    def __init__(self, choice: ModelChoice) -> None:
        self._choice = choice
        self._draft_model: Model | None = None
        self.time = GpuTime()

    def prepare(self) -> None:
        """Load the draft model, and measure both models, on no visitor's quota."""
        from rest_demo.model.loading import load_draft_model

        # Weights that a worker loaded would be billed, and lost with it. If no draft model fits,
        # a visitor who picks that drafter is told why.
        with suppress(UserError):
            self._draft_model = load_draft_model(self._choice)
        try:
            list(self.call(_nothing, None, self.time.for_passes(0)))
        except Exception as error:
            logging.getLogger(__name__).warning(
                "The model was not timed at start-up, so the first run will do it: %s", error
            )

    def race(self, job: Job, request: Request) -> Generator[Any, None, None]:
        """`call`, for the time that this race needs."""
        if request.settings.max_new_tokens > (most := self.time.most_tokens(request)):
            raise UserError(
                f"With these settings, ZeroGPU grants time for at most {most:,} new tokens. "
                "Ask for fewer new tokens, or for a smaller tree."
            )
        yield from self.call(job, request, self.time.for_race(request))

    def call(self, job: Job, argument: Any, seconds: int) -> Generator[Any, None, None]:
        """Yield what `job(argument)` yields in a worker."""
        if seconds > LONGEST_SECONDS:
            raise UserError(_TOO_LONG)
        yield Status("Waiting for a GPU from ZeroGPU")
        to_measure, failure = None if self.time.measured else self._choice, None
        try:
            with closing(_in_worker(job, argument, to_measure, seconds)) as items:
                for item in items:
                    if isinstance(item, _Started):  # a visitor's worker reads the weights from disk
                        self.time = replace(self.time, start_seconds=item.seconds)
                    elif isinstance(item, _Measured):
                        self._learn(item)
                    elif isinstance(item, UserError):
                        failure = item
                    else:
                        yield item
        except gr.Error as error:
            raise UserError(_refusal(error)) from None
        except RuntimeError:
            interrupt.check()  # this is how `spaces` ends a wait that was stopped
            raise
        if failure:
            raise failure

    def _learn(self, found: _Measured) -> None:
        """Later workers inherit the calibrations, and a replay here needs them too."""
        from rest_demo.model.loading import load_model

        load_model(self._choice).calibration = found.model
        if self._draft_model:
            self._draft_model.calibration = found.draft_model
        draft_pass = (found.draft_model or found.model).costs.seconds[0]
        start = self.time.start_seconds
        self.time = GpuTime(found.model.costs, draft_pass, start, True, found.attention)


def load_later(work: Callable[[], None]) -> None:
    """Run `work` on a new thread that emulates CUDA too."""

    def emulating() -> None:
        spaces.zero.torch.enter_mode()
        work()

    threading.Thread(target=emulating, daemon=True).start()


@spaces.GPU(duration=lambda job, argument, to_measure, seconds: seconds)
def _in_worker(
    job: Job, argument: Any, to_measure: ModelChoice | None, seconds: int
) -> Generator[Any, None, None]:
    def items() -> Iterator[Any]:
        if _forks:
            yield _Started(time.monotonic() - _forks.pop())
        if to_measure:
            yield _measure(to_measure)
        yield from job(argument)

    interrupt.stop_event.set(None)  # the fork copied the event of the worker's first visitor
    try:
        yield from explained(items())
    except UserError as error:
        yield UserError(str(error))  # if raised, it would lose its message and end the worker


def _measure(choice: ModelChoice) -> _Measured:
    from rest_demo.model.calibration import calibrate
    from rest_demo.model.loading import load_draft_model, load_model

    draft = None
    with suppress(UserError):
        draft = calibrate(load_draft_model(choice))
    model = load_model(choice)
    calibration = calibrate(model)
    return _Measured(calibration, draft, _time_attention(model, calibration.costs))


def _time_attention(model: "Model", costs: CostCurve) -> Attention:
    """By how much a pass after a long text exceeds the cost curve, for each token of that text."""
    from rest_demo.model.hardware import now

    length, sequence = min(_LONG_TEXT, model.context_limit // 2), model.new_sequence()
    sequence.extend([position % model.vocabulary for position in range(length)])

    def seconds(nodes: int) -> float:
        start = now(model.device)
        sequence.verify([0], [0] * nodes, range(-1, nodes - 1))
        sequence.keep([])
        return now(model.device) - start

    def per_token(nodes: int) -> float:
        warm = min(seconds(nodes) for _ in range(3))
        return max(0.0, warm - costs.seconds[nodes]) / length

    plain = per_token(0)
    return Attention(plain, max(plain, per_token(MAX_DRAFT_TOKENS)), model.context_limit)


def _nothing(_: None) -> Iterator[Any]:
    yield from ()


def _refusal(error: gr.Error) -> str:
    """ZeroGPU's errors differ only by their words. `str` of a message is its text, without HTML."""
    detail = str(error.message).strip().rstrip(".")
    if "runs limit" in detail:
        cause = (
            "You have used all the runs that ZeroGPU allows you for now. Shorter runs will not "
            "help. Come back later, or sign in to Hugging Face if you have not."
        )
    elif "s left" in detail:
        cause = (
            "You are out of GPU quota. Signing in to Hugging Face gives more, "
            f"and fewer new tokens need less. {detail}."
        )
    elif "duration" in error.title:
        cause = _TOO_LONG
    else:
        cause = f"{error.title}: {detail}."
    offer = "The recorded race, the lessons and datastore search still work: they need no GPU."
    return f"{cause} {offer}"
