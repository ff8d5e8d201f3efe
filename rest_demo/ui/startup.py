"""Loading the model and the datastores, in a way that any number of visitors can watch."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from huggingface_hub.constants import HF_HUB_CACHE

from rest_demo.errors import UserError
from rest_demo.progress import Progress
from rest_demo.racing.run_queue import TICK_SECONDS
from rest_demo.settings import ModelChoice
from rest_demo.tracing.records import Status
from rest_demo.ui.gpu import ZERO_GPU


class Startup:
    def __init__(self, model: ModelChoice, datastores: tuple[str, ...]) -> None:
        self._model, self._datastores = model, datastores
        self._over = threading.Event()
        self._failed = False
        self._began = time.time()
        self.message = "Loading PyTorch"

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
                logging.getLogger(__name__).exception("The start-up failed")
                cause = f"The server's log has the details of a {type(error).__name__}."
            self._failed = True
            self.message = (
                f"Live runs are off until the server is started again. {cause} "
                "The recorded race and the lessons still work."
            )
        finally:
            self._over.set()

    def _load(self, report: Progress) -> None:
        with _sharing_the_interpreter():
            from rest_demo.model.loading import load_draft_model
            from rest_demo.racing import engine

        engine.prepare(self._model, self._datastores, report)
        if ZERO_GPU:
            # Weights loaded inside a GPU call would cost quota, and be lost with the worker.
            # If no draft model fits, the visitor who picks that drafter is told why.
            report("Loading the draft model", 0, None)
            with suppress(UserError):
                load_draft_model(self._model)
        else:
            for status in engine.warm_up(self._model):
                report(status.message, 0, None)

    def watch(self) -> Iterator[Status]:
        """Yield the progress until the start-up is over. Raises `UserError` if it failed."""
        while not self._over.is_set():
            spent = f"{time.time() - self._began:.0f} s"
            if megabytes := _downloading(self._began) // 10**6:
                spent += f", {megabytes:,} MB downloaded"
            yield Status(f"{self.message} ({spent})")
            self._over.wait(TICK_SECONDS)
        if self._failed:
            raise UserError(self.message)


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
