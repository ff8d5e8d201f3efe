"""A file that is mapped into memory, and that another program may overwrite.

Reading a mapped file that was cut short kills the process, and `cp` cuts a file short before it
fills it. So every search first asks whether the file has changed. It could still change between
the check and the read. On Linux a file lease prevents that: a writer must wait until we let go.
Windows does not let anyone cut a mapped file short.
"""

import mmap
import os
import signal
import sys
import threading
import time
import weakref
from contextlib import suppress
from pathlib import Path

if sys.platform == "linux":
    import fcntl

_POLL_SECONDS = 0.5
_GRACE_SECONDS = 1.0  # how long a search that is under way gets to finish
_SAFE_SECONDS = 0.1  # with no writer waiting, skip checks for this long; far less than the grace


class MappedFile:
    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            self.data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            self.descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, self.descriptor).atexit = False  # the watcher needs it
        self.is_wanted = False  # whether another program is waiting to write the file
        self._stamp, self._safe_until = self._read_stamp(), 0.0
        self._leased = _take_lease(self.descriptor)
        if self._leased:
            threading.Thread(target=_watch_lease, args=[weakref.ref(self)], daemon=True).start()

    @property
    def changed(self) -> bool:
        if (now := time.monotonic()) < self._safe_until:  # which spares most searches a system call
            return False
        changed = self.is_wanted or self._read_stamp() != self._stamp
        if self._leased and not changed and not _writer_waits(self.descriptor):
            self._safe_until = now + _SAFE_SECONDS
        return changed

    def _read_stamp(self) -> tuple[int, int]:
        found = os.fstat(self.descriptor)
        return found.st_size, found.st_mtime_ns


def _take_lease(descriptor: int) -> bool:
    """Only the owner of a file on a local disk gets one."""
    if sys.platform == "linux":
        with suppress(OSError):
            # The usual signal for a waiting writer would end the process. This one is ignored.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            return True
    return False


def _writer_waits(descriptor: int) -> bool:
    return fcntl.fcntl(descriptor, fcntl.F_GETLEASE) != fcntl.F_RDLCK


def _watch_lease(reference: "weakref.ref[MappedFile]") -> None:
    """Runs until the file is closed, or until a writer wants it."""
    while file := reference():
        if _writer_waits(file.descriptor):
            file.is_wanted = True
            time.sleep(_GRACE_SECONDS)
            with suppress(OSError):
                fcntl.fcntl(file.descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
            return
        del file
        time.sleep(_POLL_SECONDS)
