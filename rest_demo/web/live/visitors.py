"""Who a visitor is, and when they have gone.

Gradio's session ends at any network cut or reload. A visitor is a browser tab instead:
assets/player/gradio/connection.js keeps a secret in the tab, and sends it with every request,
beside a name for this load of the page. A client that sends none, such as a script, is known by
its session, and is gone as soon as that ends.
"""

import logging
import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import gradio as gr
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

HEADER = "x-rest-demo-visitor"
# How long a visitor's things are kept. docs/classroom.md promises these times.
CLOSED_SECONDS = 30  # after the tab closed, which looks the same as the start of a reload
SILENT_SECONDS = 10 * 60  # after the page was last heard from
CONNECTED_SECONDS = 6 * 3600  # for a page that the browser has frozen with its connection open
_SWEEP_SECONDS = 2
_NAMES = re.compile(r"([0-9a-f]{32})\.([0-9a-f]{32})")


@dataclass
class _Visitor:
    """A visitor has gone when every deadline has passed. A duplicated tab is a second page."""

    pages: dict[str, float] = field(default_factory=dict)
    sessions: dict[str, float] = field(default_factory=dict)
    ended: set[str] = field(default_factory=set)  # of those sessions

    @property
    def deadline(self) -> float:
        return max([*self.pages.values(), *self.sessions.values()])


_visitors: dict[str, _Visitor] = {}
_lock = threading.Lock()


def key(visitor: gr.Request) -> str | None:
    """What to file this visitor's things under. It is a secret: never show it or log it."""
    headers = getattr(visitor, "headers", None) or {}
    names = _NAMES.fullmatch(dict(headers).get(HEADER, ""))
    return _keep(names, SILENT_SECONDS, visitor.session_hash) if names else visitor.session_hash


def _keep(names: re.Match[str], seconds: float, session: str | None = None) -> str:
    secret, page = names.groups()
    with _lock:
        known = _visitors.setdefault(secret, _Visitor())
        known.pages[page] = time.monotonic() + seconds
        if session and session not in known.ended:
            known.sessions[session] = time.monotonic() + CONNECTED_SECONDS
    return secret


async def _visit(request: Request) -> Response:
    """A page says that it is still open (POST), or that it is closing (DELETE)."""
    if names := _NAMES.fullmatch(request.headers.get(HEADER, "")):
        _keep(names, SILENT_SECONDS if request.method == "POST" else CLOSED_SECONDS)
    return Response(status_code=204 if names else 400)


ROUTE = Route("/visit", _visit, methods=["POST", "DELETE"])


def disconnect(session: str) -> None:
    """Note that one of Gradio's sessions has ended."""
    with _lock:
        for known in _visitors.values():
            if session in known.sessions:
                known.sessions[session] = time.monotonic() + CLOSED_SECONDS
                known.ended.add(session)


def sweep() -> list[str]:
    """Forget the visitors who have gone. Returns their keys and their sessions."""
    with _lock:
        gone = [secret for secret, known in _visitors.items() if known.deadline < time.monotonic()]
        return [name for secret in gone for name in (secret, *_visitors.pop(secret).sessions)]


def watch(leave: Callable[[str], None]) -> None:
    """From now on, call `leave` with each name that `sweep` returns."""

    def forever() -> None:
        while True:
            time.sleep(_SWEEP_SECONDS)
            for name in sweep():
                try:
                    leave(name)
                except Exception:  # the next visitor's things must still go
                    logging.getLogger(__name__).exception("A visitor's data was not removed")

    threading.Thread(target=forever, name="visitors", daemon=True).start()
