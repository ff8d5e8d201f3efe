"""The device: finding it, naming it, timing it, and running out of its memory."""

import os
import platform
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import torch

from rest_demo.errors import UserError

LESS_MEMORY = "Choose a smaller --model, a shorter prompt, or --dtype bfloat16."


def find_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|mps|cuda(:\d{1,2})?", name):
        raise UserError(f"There is no device {name!r}. Choose cpu, cuda, cuda:N or mps.")
    device = torch.device(name)
    present = {
        "cpu": True,
        "mps": torch.backends.mps.is_available(),
        "cuda": torch.cuda.is_available() and (device.index or 0) < torch.cuda.device_count(),
    }
    if not present[device.type]:
        raise UserError(f"PyTorch finds no {name} device on this machine. Use --device cpu.")
    return device


def unusable_card() -> str | None:
    """A warning if the machine has an NVIDIA card that this torch cannot use."""
    if torch.cuda.is_available() or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    if not (Path("/dev/nvidiactl").exists() or shutil.which("nvidia-smi")):
        return None
    if torch.version.cuda:
        cause = f"needs a driver for CUDA {torch.version.cuda}. Update the driver, or install"
    else:
        cause = "was built without CUDA. Install"
    return (
        f"This machine seems to have an NVIDIA card, but the model runs on the CPU: torch "
        f"{torch.__version__} {cause} a build for your driver from pytorch.org."
    )


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    if device.type == "mps":
        return "Apple GPU"
    name = platform.processor() or platform.machine()
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text("utf-8")):
            name = found[1]
    threads = torch.get_num_threads()
    return f"{name}, {threads} thread{'s' * (threads > 1)}"


def clock() -> float:
    """The time in seconds, without waiting for the device."""
    return time.perf_counter()


def now(device: torch.device) -> float:
    """The `clock`, once the device has done all that it was given."""
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    elif device.type == "mps":
        torch.mps.synchronize()
    return clock()


class OtherPrograms:
    """Watches how much of the processor goes to other processes, from now on."""

    def __init__(self) -> None:
        self._began, self._used = time.perf_counter(), self._seconds()

    def were_busy(self) -> bool:
        time.sleep(max(0.0, self._began + 0.2 - time.perf_counter()))  # the counters are coarse
        available = (time.perf_counter() - self._began) * (psutil.cpu_count() or 1)
        return self._seconds() - self._used > 0.15 * available

    @staticmethod
    def _seconds() -> float:
        times = psutil.cpu_times()
        return times.user + times.system - time.process_time()


@contextmanager
def enough_memory(name: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        signs = r"out of memory|not enough memory|can('t|not) allocate memory"
        if isinstance(error, MemoryError) or re.search(signs, str(error), re.IGNORECASE):
            raise UserError(f"{name} ran out of memory. {LESS_MEMORY}") from None
        raise
