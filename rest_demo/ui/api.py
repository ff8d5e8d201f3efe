"""The page's one public route, `/generate`."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import gradio as gr
from gradio.context import LocalContext

from rest_demo.errors import UserError
from rest_demo.tracing.records import Record, Result, Status
from rest_demo.tracing.trace import build_trace
from rest_demo.ui.server import Server


def build(server: Server) -> None:
    def generate(
        visitor: gr.Request, prompt: str, max_new_tokens: int = server.defaults.max_new_tokens
    ) -> dict[str, Any]:
        """Race the server's drafter against plain decoding, and return the trace."""
        drafters = dict.fromkeys((server.drafter, "plain"))
        settings = {"max_new_tokens": max_new_tokens}
        try:
            request = server.request(visitor, prompt, settings, drafters, None, details=False)
            return build_trace(_whole_run(server.stream(visitor, request)))
        except UserError as error:
            raise gr.Error(str(error), print_exception=False) from None

    gr.api(generate, api_name="generate", concurrency_limit=None)


def _whole_run(stream: Iterator[Record]) -> list[Record]:
    records: list[Record] = []
    with closing(stream):  # type: ignore[type-var]
        for record in stream:
            if not _caller_is_waiting():
                break
            if not isinstance(record, Status):
                records.append(record)
    if not (records and isinstance(records[-1], Result)):
        raise UserError("The run was stopped before it ended. Send it again.")
    return records


def _caller_is_waiting() -> bool:
    """Gradio closes a generator whose caller has left, but a plain function has to ask."""
    page, event_id = LocalContext.blocks.get(), LocalContext.event_id.get()
    event = page and event_id and page._queue.event_ids_to_events.get(event_id)
    return bool(event and event.alive)
