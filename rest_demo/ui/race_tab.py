"""The Race tab: a prompt, examples and settings, above the player."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any

import gradio as gr
from gradio.components import Component

from rest_demo.paths import ASSETS
from rest_demo.settings import Settings
from rest_demo.tracing.records import Record
from rest_demo.ui import gradio_internals, player, race_settings
from rest_demo.ui.server import Server

FIRST_SCREEN = ASSETS / "recordings" / "first-screen.json"
SWITCH = [("REST (paper)", "rest"), ("REST + context", "blend")]

_QUIET: dict[str, Any] = {"show_progress": "hidden", "api_visibility": "private"}
_TELL_PLAYER = "() => document.querySelector('#race-player .rp')?.dispatchEvent(new Event('{}'))"


@dataclass(frozen=True)
class Example:
    """`settings` has the fields of `Settings` that differ from the server's defaults."""

    name: str
    prompt: str
    drafter: str
    settings: dict[str, Any]


@dataclass(frozen=True)
class RaceTab:
    """The controls that other tabs may fill in."""

    prompt: gr.Textbox
    datastores: gr.CheckboxGroup


def examples() -> list[Example]:
    """The first one is the prompt of the first screen's recording."""
    rows = json.loads((ASSETS / "examples.json").read_text(encoding="utf-8"))
    return [Example(**row) for row in rows]


def build(server: Server) -> RaceTab:
    tab = gradio_internals.current_block()
    offered = examples()
    with gr.Row(elem_id="race-ask"):
        prompt = gr.Textbox(
            offered[0].prompt,
            label="Prompt",
            placeholder="Ask for code, an edit, a summary or anything else",
            lines=2,
            max_lines=4,
            autoscroll=False,
            elem_id="race-prompt",
        )
        generate = gr.Button("Generate", variant="primary", elem_id="race-generate")
        stop = gr.Button("Stop", elem_id="race-stop")
    with gr.Row(elem_id="race-choices"):
        switch = gr.Radio(
            SWITCH,
            value=server.drafter if server.drafter in dict(SWITCH).values() else None,
            label="Method",
            container=False,
            elem_id="race-switch",
        )
        buttons = [gr.Button(each.name, size="sm", elem_classes="race-example") for each in offered]
    with gr.Accordion("Settings", open=False, elem_id="race-settings"):
        form = race_settings.build(server)
    screen = player.embed("race-player", FIRST_SCREEN)

    def start_race(values: dict[Component, Any], visitor: gr.Request) -> Iterator[str]:
        def start() -> Iterator[Record]:
            request = server.request(
                visitor,
                values[prompt] or "",
                form.settings(values),
                form.drafters(values),
                values[form.datastores],
            )
            server.stop(visitor)  # a new run replaces the one under way
            return server.stream(visitor, request)

        yield from player.feed(start, player.is_local(visitor))

    def offer(ticked: list[str], visitor: gr.Request) -> Any:
        """Catch up with the Datastores tab. A removed datastore must not stay ticked."""
        names = list(server.offered(visitor))
        if set(ticked) <= set(names):
            return gr.update(choices=names)
        return gr.update(choices=names, value=[name for name in ticked if name in names] or names)

    filled = [prompt, form.drafter, switch, *form.controls.values()]
    starts = [generate.click, prompt.submit]
    for example, button in zip(offered, buttons, strict=True):
        values = json.dumps(_values(example, server, form))
        starts.append(button.click(None, outputs=filled, js=f"() => {values}", **_QUIET).then)
    for listen in starts:
        listen(
            start_race,
            {prompt, *form.inputs},
            screen,
            trigger_mode="multiple",
            concurrency_limit=None,
            **_QUIET,
        ).failure(None, js=_TELL_PLAYER.format("lost"), **_QUIET)
    stop.click(server.stop, concurrency_limit=None, **_QUIET)
    stop.click(None, js=_TELL_PLAYER.format("halt"), **_QUIET)

    switch.input(None, switch, form.drafter, js="(name) => name", **_QUIET)
    on_switch = f"(name) => {json.dumps([name for _, name in SWITCH])}.includes(name) ? name : null"
    form.drafter.input(None, form.drafter, switch, js=on_switch, **_QUIET)
    if isinstance(tab, gr.Tab):
        tab.select(offer, form.datastores, form.datastores, **_QUIET)
    return RaceTab(prompt, form.datastores)


def _values(example: Example, server: Server, form: race_settings.Form) -> list[Any]:
    """An example gives every setting, so that none is left over from the run before."""
    settings = {field.name: getattr(server.defaults, field.name) for field in fields(Settings)}
    settings |= example.settings
    settings["max_new_tokens"] = min(settings["max_new_tokens"], server.max_new_tokens)
    shown = [race_settings.shown(name, settings[name]) for name in form.controls]
    return [example.prompt, example.drafter, example.drafter, *shown]
