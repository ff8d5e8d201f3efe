"""The player as a Gradio component, and the values that drive it.

A value is JSON lines, each `[run, number, kind, data]`. All drawing happens in the browser, in
assets/player/, and assets/player/embed.js is the other end of this file.
"""

import itertools
import json
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import Path
from typing import Any

import gradio as gr

from rest_demo.errors import UserError
from rest_demo.tracing.records import Record
from rest_demo.tracing.trace import to_json
from rest_demo.ui import theme

WINDOW_CHARACTERS = 64_000
# Each update costs both ends time that the model could use, so steps travel together.
OWN_STEP_SECONDS = 0.03  # the least time between updates, for the first lane's steps
OTHER_STEP_SECONDS = 0.2  # other lanes are mostly ahead of the page, and can wait longer
# Drawing a drafter's step would slow the step after it, which is plain decoding's, and so flatter
# the speedup. A model that shares its cores with the browser waits, on neither lane's clock.
DRAWING_SECONDS = 0.07

# Later runs have higher numbers, even in a page that outlives a restart of the server.
_runs = itertools.count(time.time_ns() // 1_000_000)


def embed(elem_id: str, recording: Path) -> gr.HTML:
    """A player that plays `recording`, a trace file under assets/, until it is fed a live run."""
    value = _line(next(_runs), 0, "recording", {"url": theme.url(recording)})
    return theme.widget("player/embed.js", value, elem_id=elem_id)


def is_local(visitor: gr.Request) -> bool:
    """Whether the visitor's browser runs on this machine."""
    return getattr(visitor.client, "host", None) in ("127.0.0.1", "::1")


def feed(start: Callable[[], Iterable[Record]], local: bool = False) -> Iterator[str]:
    """Values for a live run. A `UserError`, from `start` or later, is shown in the player.

    Gradio sends only the new tail of a string that grows, but both ends read all of it on each
    update. So the older half is dropped now and then, which keeps the cost of a step flat. The
    newer half stays for a browser that skipped an update.
    """
    run, value, sent, own = next(_runs), "", 0.0, None
    shares_cores = False
    messages = _messages(start)
    try:
        for number, (kind, data) in enumerate(messages):
            value += _line(run, number, kind, data)
            if kind == "header":
                own = data["drafters"][0]
                shares_cores = local and data["model"]["device"] == "cpu"
            elif kind == "step":
                gap = OWN_STEP_SECONDS if data["lane"] == own else OTHER_STEP_SECONDS
                if time.monotonic() - sent < gap:
                    continue
            yield value
            if shares_cores and kind == "step":
                time.sleep(DRAWING_SECONDS)
            sent = time.monotonic()
            if len(value) > WINDOW_CHARACTERS:
                value = value[value.rfind("\n", 0, -WINDOW_CHARACTERS // 2) + 1 :]
    finally:
        messages.close()


def _messages(start: Callable[[], Iterable[Record]]) -> Generator[tuple[str, Any], None, None]:
    records: Iterable[Record] = ()
    try:
        records = start()
        for record in records:
            yield type(record).__name__.lower(), to_json(record)
        yield "end", {}
    except UserError as error:
        yield "error", {"message": str(error)}
    finally:
        if isinstance(records, Generator):
            records.close()  # frees the device when the visitor leaves


def _line(run: int, number: int, kind: str, data: Any) -> str:
    line = json.dumps([run, number, kind, data], separators=(",", ":"))
    return line.replace("<", "\\u003c") + "\n"  # or Gradio warns about any "<script" in the text
