"""The Learn, Compare and Experiments tabs: each is a widget that can run studies live.

assets/teaching/lab.js is the other end.
"""

import secrets
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import Any

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from rest_demo.base.errors import UserError
from rest_demo.core.drafting.registry import DRAFTERS
from rest_demo.core.records import Status
from rest_demo.saving.assets import inert_json
from rest_demo.teaching import attachments, tabs
from rest_demo.teaching.studies import compare
from rest_demo.teaching.studies.finding import Finding, Setup
from rest_demo.teaching.studies.registry import STUDIES, run_study
from rest_demo.web.live import stream, theme
from rest_demo.web.live.server import Server

TICK_SECONDS = 0.5  # a figure is far more work to draw than a line of text


def build(server: Server, name: str) -> None:
    """Mount the script of the tab `name`, which finds `given` in its lab."""
    limit = server.most_tokens(compare.lanes(DRAFTERS))
    given = tabs.given(name, server.lessons, limit, server.show.facts())
    given["show"] = server.show.about
    widget = theme.widget(
        f"teaching/{name}-tab.js", events=stream.EVENTS, elem_id=name, given=inert_json(given)
    )
    stream.connect(server, widget, partial(messages, server), tick_seconds=TICK_SECONDS)


def file_routes(server: Server) -> list[Route]:
    """Serve the show's recordings and the files of a teacher's lessons, as at the start."""
    files = server.show.page_files() | tabs.lesson_files(server.lessons, server.show.facts())

    def send(folder: str, request: Request) -> Response:
        address = f"{folder}/{request.path_params['name']}"
        if address not in files:
            return PlainTextResponse("The page has no such file.", 404)
        kind = attachments.TYPES[PurePath(address).suffix]
        # An SVG that is opened by itself could otherwise run its scripts.
        return Response(files[address], 200, {"Content-Security-Policy": "sandbox"}, kind)

    folders = (tabs.ADDRESS, attachments.FOLDER)
    return [Route(f"/{folder}/{{name}}", partial(send, folder)) for folder in folders]


def messages(server: Server, asked: stream.Asked) -> stream.Updates:
    """All that has been found so far, again and again. A finding with no message is the last."""
    latest = Finding()
    with closing(_start(server, asked)) as items:
        for item in items:
            found = Finding(message=item.message) if isinstance(item, Status) else item
            is_news = found.message != latest.message
            latest = found if found.data else replace(found, data=latest.data, origin=latest.origin)
            yield stream.Update("finding", vars(latest), is_urgent=is_news, is_snapshot=True)


def _start(server: Server, asked: stream.Asked) -> Generator[Finding | Status, None, None]:
    name = asked.sent.get("study")
    if not isinstance(name, str) or name not in STUDIES or not STUDIES[name].runs_live:
        raise UserError("There is no such study. Reload the page.")
    setup = _setup(server, asked, STUDIES[name].answers)
    server.end_runs(asked.page)  # a new run replaces the one under way
    if STUDIES[name].needs_model:
        call = partial(server.on_device, prompt=setup.prompt)
        return server.enqueue(asked.page, run_study(name, setup, call))
    # It does not wait for the model to load, but it queues so as not to slow down a race.
    seeded = replace(setup, seed=secrets.randbelow(2**32))
    return server.queue.stream(asked.page, run_study(name, seeded))


def _setup(server: Server, asked: stream.Asked, answers: int) -> Setup:
    sent = asked.sent
    limit = server.most_tokens(max(compare.lanes(DRAFTERS), answers))
    setup = Setup(server.model, server.datastores, token_limit=limit, workload=server.workload)
    # A study that reads a recording reads the one beside its own, which may be ours.
    if server.show.path(str(sent["study"])).exists():
        setup = replace(setup, recordings=server.show.folder)
    if "drafters" in sent:
        setup = replace(setup, drafters=_drafters(sent["drafters"]))
    if "prompt" in sent:
        tokens = sent.get("tokens")
        if "tokens" in sent and not (type(tokens) is int and 1 <= tokens <= limit):
            raise UserError(f"Tokens must be a whole number, at least 1 and at most {limit:,}.")
        request = server.request(asked.visitor, sent["prompt"], {}, ("plain",), None)
        setup = replace(setup, prompt=request.prompt, tokens=tokens)
    return setup


def _drafters(names: Any) -> tuple[str, ...]:
    ticked = names if isinstance(names, list) else []
    chosen = tuple(name for name in DRAFTERS if name in ticked and name != "plain")
    if not chosen:
        raise UserError("Tick at least one drafter to race against plain decoding.")
    return chosen
