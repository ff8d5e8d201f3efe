"""The Datastores tab: list them, look up a phrase, and make one from pasted text or files.

Its two widgets (assets/datastores/) send plain JSON and get JSON back. Neither has a file
component, so nothing that a visitor sends is ever taken for a path or an address.
"""

import base64
import html
import json
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import gradio as gr

from rest_demo.base.errors import UserError
from rest_demo.base.settings import Settings
from rest_demo.core.drafting.registry import DRAFTERS
from rest_demo.core.drafting.rest import rest_tree
from rest_demo.inputs.errors import ReadError
from rest_demo.inputs.reading import Reading
from rest_demo.inputs.text import clean
from rest_demo.model.tokenizer import token_label
from rest_demo.model.tokenizer_files import load_tokenizer
from rest_demo.saving.assets import inert_json
from rest_demo.supply.datastores.catalog import open_datastore
from rest_demo.supply.datastores.phrases import examples, look_up
from rest_demo.web.live import theme, uploads, visitors
from rest_demo.web.live.race_tab import RaceTab, generate_on
from rest_demo.web.live.server import Server

_TREE_NODES = 24
_ROWS = 8  # of next tokens, and of passages
_CHOICES = 40  # columns offered as buttons

Handler = Callable[[Server, str | None, gr.EventData], dict[str, Any]]


def build(server: Server) -> gr.HTML:
    """Returns the list of datastores, for `link`."""
    with gr.Row(elem_id="datastores"):
        with gr.Column(scale=1, min_width=320):
            events = ("list", "build", "remove", "race")
            shelf = theme.widget("datastores/shelf.js", elem_id="datastore-shelf", events=events)
        with gr.Column(scale=2, min_width=320):
            finder = theme.widget("datastores/finder.js", elem_id="phrase-finder", events=("find",))

    def on(widget: gr.HTML, event: str, handler: Handler, at_once: int | None) -> None:
        def respond(request: gr.Request, sent: gr.EventData) -> Iterator[str]:
            with suppress(UserError):  # if the model failed to load, its tokenizer may still work
                for status in server.loading():
                    yield _reply(event, {"status": status.message})
            try:
                yield _reply(event, handler(server, visitors.key(request), sent))
            except ReadError as error:  # a question, which the form has its own ways to answer
                asked = {"setting": error.setting, "choices": error.choices[:_CHOICES]}
                yield _reply(event, {"error": error.problem, **asked})
            except UserError as error:
                yield _reply(event, {"error": str(error)})

        def apologise() -> str:
            problem = "The server was too busy, or something went wrong. Try again."
            return _reply(event, {"error": problem})

        getattr(widget, event)(
            respond,
            outputs=widget,
            trigger_mode="multiple",
            concurrency_limit=at_once,
            concurrency_id=f"datastores-{event}",
            **theme.QUIET,
        ).failure(apologise, outputs=widget, **theme.QUIET)

    on(shelf, "list", _list, at_once=None)
    on(shelf, "build", _build, at_once=1)  # a build takes every core
    on(shelf, "remove", _remove, at_once=None)
    on(finder, "find", _find, at_once=1)  # so that answers arrive in order
    return shelf


def link(server: Server, shelf: gr.HTML, race: RaceTab, tabs: gr.Tabs) -> None:
    """Make "Race with it" tick that datastore alone, show the Race tab, and start a race."""

    def tick(request: gr.Request, sent: gr.EventData) -> tuple[Any, gr.Tabs]:
        offered = list(server.offered(visitors.key(request)))
        if (name := _text(sent, "name")) not in offered:
            raise gr.Error("That datastore is no longer here.", print_exception=False)
        # Gradio shows this message as HTML.
        gr.Info(f"Racing with {html.escape(name)} alone. Tick other datastores in Settings.")
        return gr.update(choices=offered, value=[name]), gr.Tabs(selected="race")

    ticked = shelf.race(tick, outputs=[race.controls["datastores"], tabs], **theme.QUIET)
    # A drafter that reads no datastore would race without it.
    readers = json.dumps([name for name, kind in DRAFTERS.items() if kind.uses_datastores])
    use_reader = f"(name) => {readers}.includes(name) ? name : 'blend'"
    drafter = race.controls["drafter"]
    generate_on(ticked.success(None, drafter, drafter, js=use_reader, **theme.QUIET).then)


def _list(server: Server, visitor: str | None, sent: gr.EventData) -> dict[str, Any]:
    tokenizer = load_tokenizer(server.model)
    building = uploads.is_building(visitor)  # asked first, lest a build end unseen in between
    own = uploads.datastores_of(visitor)
    cards = []
    for name, source in server.offered(visitor).items():
        card: dict[str, Any] = {"name": name, "own": source.is_upload}
        if name in own:
            report = own[name].report
            card["read"] = report.lines(most=uploads.MAX_FILES)
            card["first_document"] = report.first_document
            card["skipped"] = len(report.skipped)
        try:
            store = open_datastore(source, tokenizer)
            sizes = {"tokens": store.tokens, "documents": store.documents, "bytes": store.nbytes}
            about = {"origin": store.origin, "examples": examples(store, tokenizer)}
            cards.append(card | sizes | about)
        except UserError as error:
            cards.append(card | {"error": str(error)})
    limits = {"bytes": uploads.MAX_BYTES, "files": uploads.MAX_FILES}
    return {"datastores": cards, "limits": limits, "building": building}


def _build(server: Server, visitor: str | None, sent: gr.EventData) -> dict[str, Any]:
    try:
        files = [(str(file["name"]), base64.b64decode(file["data"])) for file in sent.files]
    except (AttributeError, KeyError, TypeError, ValueError):
        raise UserError("The files did not arrive whole. Choose them again.") from None
    upload = uploads.Upload(files, _text(sent, "name"), _reading(sent))
    label = uploads.add(visitor, upload, load_tokenizer(server.model), server.offered(None))
    return _list(server, visitor, sent) | {"added": [label]}


def _reading(sent: gr.EventData) -> Reading:
    line = _text(sent, "header_line").strip()
    if not re.fullmatch("[0-9]{0,9}", line):
        raise UserError("The header line must be a whole number, or 0 if there is no header.")
    return Reading(
        fields=tuple(column for column in _text(sent, "column").split(",") if column.strip()),
        encoding=_text(sent, "encoding").strip() or None,
        as_text=getattr(sent, "as_text", False) is True,
        header_line=int(line) if line else None,
    )


def _remove(server: Server, visitor: str | None, sent: gr.EventData) -> dict[str, Any]:
    uploads.remove(visitor, _text(sent, "name"))
    return _list(server, visitor, sent)


def _find(server: Server, visitor: str | None, sent: gr.EventData) -> dict[str, Any]:
    name, phrase = _text(sent, "name"), _text(sent, "phrase")
    if (source := server.offered(visitor).get(name)) is None:
        raise UserError(f"There is no datastore called {name[:80]!r} here. Choose one in the list.")
    tokenizer = load_tokenizer(server.model)
    store = open_datastore(source, tokenizer)
    found = look_up(store, tokenizer, phrase, _ROWS)
    tree = rest_tree([store], found.token_ids, Settings(min_suffix=1), _TREE_NODES)
    nodes = [
        {"parent": node.parent, "text": token_label(tokenizer, node.token), "count": node.count}
        | {"estimate": node.estimate, "source": "datastore", "datastore": name}
        for node in tree.nodes
    ]
    suffix = tree.suffixes[0]._asdict() if tree.suffixes else None
    return asdict(found) | {"name": name, "phrase": phrase, "suffix": suffix, "nodes": nodes}


def _text(sent: gr.EventData, name: str) -> str:
    try:
        value = getattr(sent, name, "")
    except TypeError:  # the event's data is not an object
        value = None
    if not isinstance(value, str):
        raise UserError(f"The {name} must be text.")
    return clean(value)


def _reply(event: str, data: dict[str, Any]) -> str:
    # The widget hears only of a value that differs from the last.
    return inert_json(data | {"event": event, "reply": secrets.token_hex(4)})
