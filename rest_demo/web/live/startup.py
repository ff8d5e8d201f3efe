"""Loading the model and the datastores, in a way that any number of visitors can watch."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from huggingface_hub.constants import HF_HUB_CACHE

from rest_demo.base.costs import CostCurve
from rest_demo.base.errors import UserError
from rest_demo.base.progress import Progress, silent
from rest_demo.base.settings import ModelChoice
from rest_demo.core.records import Status
from rest_demo.web.live.run_queue import TICK_SECONDS

if TYPE_CHECKING:
    from rest_demo.web.live.zerogpu import ZeroGpu

_log = logging.getLogger(__name__)

RETRY_SECONDS = 10.0  # a failure this fresh is reported as it is, so a class makes one attempt


class Startup:
    def __init__(
        self,
        model: ModelChoice,
        datastores: tuple[str, ...],
        run_later: Callable[[Callable[[], None]], object],
        zero_gpu: "ZeroGpu | None" = None,
    ) -> None:
        """`run_later` starts a second attempt, on a thread that may load a model."""
        self._model, self._datastores = model, datastores
        self._run_later, self._zero_gpu = run_later, zero_gpu
        self._over, self._retrying = threading.Event(), threading.Lock()
        self._failed_at: float | None = None
        self._began = time.time()
        self.message = "Loading PyTorch"
        self.model_name = model.name  # with none given, it follows from the device
        self.warning: str | None = None  # for the log and the page, once the model is ready
        self.costs: CostCurve | None = None  # of a pass, once timed in this process
        self.has_draft_model = True  # until it is known that none suits the model

    def run(self, progress: Progress) -> None:
        """Load everything. A failure is kept for those who ask, so that the page lives on."""

        def report(label: str, done: float, total: float | None) -> None:
            self.message = f"{label}: {done / total:.0%}" if total else label
            progress(label, done, total)

        try:
            report(self.message, 0, None)
            self._load(report)
            self.message = "The model is ready."
        except Exception as error:
            cause = str(error)
            if not isinstance(error, UserError):
                _log.exception("The start-up failed")
                cause = f"The start-up failed ({type(error).__name__}). See the server's log."
            self.message = (
                f"Live runs are off for now. {cause} The server tries again at the next run or "
                "page load. The recorded race and the lessons still work."
            )
            self._failed_at = time.monotonic()
        finally:
            self._over.set()

    def _load(self, report: Progress) -> None:
        with _sharing_the_interpreter():
            from rest_demo.model import calibration, defaults, hardware, loading
            from rest_demo.supply import engine

        self.model_name = defaults.model_name(self._model)
        if self._model.device == "auto" and (warning := hardware.unusable_card()):
            self.warning = warning
            _log.warning(warning)
        engine.prepare(self._model, self._datastores, report)
        try:
            loading.draft_choice(loading.load_model(self._model), self._model)
        except UserError as error:
            self.has_draft_model = False
            _log.warning("The page offers no draft model. %s", error)
        if self._zero_gpu:
            report("Loading the draft model, and timing the passes on a GPU", 0, None)
            self._zero_gpu.prepare()
        else:
            for status in engine.warm_up(self._model):
                report(status.message, 0, None)
            self.costs = calibration.calibrate(loading.load_model(self._model)).costs

    def watch(self) -> Iterator[Status]:
        """Yield the progress until the start-up is over. Raises `UserError` if it failed.

        One that failed earlier is tried again, since a download or a disk may have recovered.
        """
        over = self._attempt()
        while not over.is_set():
            spent = f"{time.time() - self._began:.0f} s"
            if megabytes := _downloading(self._began) // 10**6:
                spent += f", {megabytes:,} MB downloaded"
            yield Status(f"{self.message} ({spent})")
            over.wait(TICK_SECONDS)
        if self._failed_at is not None:
            raise UserError(self.message)
        if over is not self._over:  # it failed, and another visitor has begun the next attempt
            yield from self.watch()

    def _attempt(self) -> threading.Event:
        """The end of the latest attempt, which begins now if one is due."""

        def again() -> None:
            self.run(silent)
            _log.warning(self.message)

        with self._retrying:
            failed = self._over.is_set() and self._failed_at
            if failed and time.monotonic() - failed >= RETRY_SECONDS:
                self._over, self._failed_at = threading.Event(), None
                self._began, self.message = time.time(), "Trying the start-up again"
                self._run_later(again)
            return self._over


def _downloading(since: float) -> int:
    """Bytes so far of the model files under way. transformers reports them to the terminal only."""
    with suppress(OSError):  # a file is renamed when it is whole
        files = [path.stat() for path in Path(HF_HUB_CACHE).glob("models--*/blobs/*.incomplete")]
        # Older ones were abandoned. File times can be two seconds coarse.
        return sum(file.st_size for file in files if file.st_mtime > since - 2)
    return 0


@contextmanager
def _sharing_the_interpreter() -> Iterator[None]:
    """Imports hold the GIL for seconds, just as the first visitor fetches the page's files."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(usual / 20)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)
