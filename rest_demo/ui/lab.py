"""What the Learn, Compare and Experiments tabs share: a widget that runs studies live.

assets/teaching/lab.js is the other end. Each value says all there is to know about the run, so
a browser may skip any but the last.
"""

import json
import secrets
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any, cast

import gradio as gr

from rest_demo.drafting.registry import methods
from rest_demo.errors import UserError
from rest_demo.teaching.finding import RECORDINGS, Finding, Setup
from rest_demo.teaching.studies import STUDIES, run_study
from rest_demo.tracing.records import Status
from rest_demo.tracing.trace import to_json
from rest_demo.ui import gpu, theme
from rest_demo.ui.server import Server

UPDATE_SECONDS = 0.5  # a browser that redraws takes time from a model on the same machine
_QUIET: dict[str, Any] = {
    "show_progress": "hidden",
    "api_visibility": "private",
    "concurrency_limit": None,
    "trigger_mode": "multiple",
}


def build(server: Server, name: str, given: dict[str, Any], **options: Any) -> None:
    """Mount assets/teaching/NAME-tab.js, which finds `given` in its lab."""
    given = given | {"recordings": theme.url(RECORDINGS), "methods": to_json(methods())}
    widget: Any = theme.widget(
        f"teaching/{name}-tab.js",
        events=("start", "halt"),
        elem_id=name,
        given=_json(given),
        **options,
    )

    def start(visitor: gr.Request, sent: gr.EventData) -> Iterator[str]:
        run = secrets.token_hex(4)  # the widget hears only of a value that differs from the last
        with closing(updates(server, visitor, sent._data)) as stream:
            for update in stream:
                yield _json(update | {"run": run})

    lost = f"() => document.querySelector('#{name} .rt').dispatchEvent(new Event('lost'))"
    widget.start(start, outputs=widget, **_QUIET).failure(None, js=lost, api_visibility="private")
    widget.halt(server.stop, **_QUIET)


def updates(
    server: Server, visitor: gr.Request, sent: Any
) -> Generator[dict[str, Any], None, None]:
    """The last update's state is done, stopped or failed; those before it are running."""
    latest, shown = Finding(), 0.0
    try:
        with closing(_start(server, visitor, sent)) as stream:
            for item in stream:
                found = Finding(message=item.message) if isinstance(item, Status) else item
                if not found.message:
                    yield {"state": "done", **vars(found)}
                    return
                news = found.message != latest.message
                latest = found if found.data else replace(found, data=latest.data)
                if news or time.monotonic() - shown > UPDATE_SECONDS:
                    yield {"state": "running", **vars(latest)}
                    shown = time.monotonic()
        yield {"state": "stopped", **vars(replace(latest, message="Stopped before the end."))}
    except UserError as error:
        yield {"state": "failed", "message": str(error)}


def _start(server: Server, visitor: gr.Request, sent: Any) -> Generator[Any, None, None]:
    name = sent.get("study") if isinstance(sent, dict) else None
    if not isinstance(name, str) or name not in STUDIES:
        raise UserError("There is no such study. Reload the page.")
    setup = Setup(server.model, server.datastores, token_limit=server.max_new_tokens)
    if "prompt" in sent:
        settings = {"max_new_tokens": sent["tokens"]} if "tokens" in sent else {}
        request = server.request(visitor, sent["prompt"], settings, ("plain",), None)
        setup = replace(setup, prompt=request.prompt, tokens=sent.get("tokens"))
    server.stop(visitor)  # a new run replaces the one under way
    if not STUDIES[name].needs_model:  # it still takes its turn, so as not to slow down a race
        study = run_study(name, replace(setup, seed=secrets.randbelow(2**32)))
        return cast(Any, server.queue.stream(visitor.session_hash, study))

    def call(job: Any, argument: Any, passes: int) -> Any:
        return gpu.call(job, argument, gpu.SETUP_SECONDS + passes * gpu.SECONDS_PER_PASS)

    study = run_study(name, setup, call)
    return cast(Any, server.queue.stream(visitor.session_hash, study, before=server.loading()))


def _json(value: Any) -> str:
    return json.dumps(value).replace("<", "\\u003c")  # or Gradio warns about any "<script" in it
