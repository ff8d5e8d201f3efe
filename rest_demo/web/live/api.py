"""The page's one public route, `/generate`."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import gradio as gr

from rest_demo.base.errors import UserError
from rest_demo.core.records import Record, Result, Status
from rest_demo.core.tracing.trace import build_trace
from rest_demo.web.live import gradio_internals
from rest_demo.web.live.server import Server


def build(server: Server) -> None:
    def generate(
        visitor: gr.Request, prompt: str, max_new_tokens: int = server.defaults.max_new_tokens
    ) -> dict[str, Any]:
        """Race the server's drafter against plain decoding, and return the trace."""
        drafters = dict.fromkeys((server.drafter, "plain"))
        settings = {"max_new_tokens": max_new_tokens}
        try:
            request = server.request(None, prompt, settings, drafters, None, details=False)
            records = server.stream(visitor.session_hash, request, from_api=True)
            return build_trace(_whole_run(records))
        except UserError as error:
            raise gr.Error(str(error), print_exception=False) from None

    gr.api(generate, api_name="generate", concurrency_limit=None)


def _whole_run(stream: Iterator[Record]) -> list[Record]:
    records: list[Record] = []
    with closing(stream):  # type: ignore[type-var]
        for record in stream:
            if not gradio_internals.caller_is_waiting():
                break
            if not isinstance(record, Status):
                records.append(record)
    if not (records and isinstance(records[-1], Result)):
        raise UserError("The run was stopped before it ended. Send it again.")
    return records
