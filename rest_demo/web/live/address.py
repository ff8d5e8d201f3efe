"""Filling the Race tab's form from a link. assets/player/gradio/controls.js is the other end.

A link is text that anyone may have written. It is judged as a request would be, and starts nothing.
"""

from contextlib import suppress
from typing import Any

import gradio as gr
from gradio.components import Component

from rest_demo.base.errors import UserError
from rest_demo.saving.assets import inert_json
from rest_demo.web.live import gradio_internals, race_settings, theme, visitors
from rest_demo.web.live.race_tab import RaceTab
from rest_demo.web.live.server import Server

_MOST_PROBLEMS, _MOST_CHARACTERS = 5, 300  # in the notice, and in each line of it
_KEPT_UNLESS_GIVEN = ("prompt", "max_new_tokens")  # the length in the form suits the device
_SWITCHES = {"true": True, "1": True, "false": False, "0": False}


def widget(tabs: dict[str, str]) -> gr.HTML:
    """It keeps the tabs in step with the address, and speaks of a link. `tabs` are labels by id."""
    options: dict[str, Any] = {"elem_id": "address", "padding": False, "tabs": tabs}
    return theme.widget("player/gradio/controls.js", events=["open"], **options)


def link(server: Server, address: Any, race: RaceTab) -> None:
    controls = race.controls

    def fill(visitor: gr.Request, sent: gr.EventData) -> list[Any]:
        values, problems = read(server, visitors.key(visitor), race, _fields(sent))
        # The widget hears only of a value that has changed, and two links may read alike.
        said = {"problems": problems, "link": gradio_internals.event_data(sent).get("link")}
        updates = [values.get(name, gr.skip()) for name in controls]
        return [*updates, inert_json(said)]

    address.open(
        fill,
        outputs=[*controls.values(), address],
        trigger_mode="multiple",
        concurrency_limit=None,
        **theme.QUIET,
    )
    usual = {name: [control.elem_id, control.value] for name, control in controls.items()}
    race.restored.then(
        None, js=theme.call("player/gradio/controls.js", "followLinks", usual), **theme.QUIET
    )


def _fields(sent: gr.EventData) -> dict[str, list[str]]:
    fields: dict[str, list[str]] = {}
    try:
        for name, text in gradio_internals.event_data(sent)["fields"]:
            fields.setdefault(str(name).replace("-", "_"), []).append(str(text))
    except (KeyError, TypeError, ValueError):
        raise gr.Error("The link could not be read.", print_exception=False) from None
    return fields


def read(
    server: Server, visitor: str | None, race: RaceTab, fields: dict[str, list[str]]
) -> tuple[dict[str, Any], list[str]]:
    """The form's values by name, and why any field was left out. The rest are the defaults."""
    controls = race.controls
    values = {name: control.value for name, control in controls.items()}
    problems = {name: "There is no such setting." for name in fields if name not in controls}

    def check(chosen: dict[str, Any]) -> None:
        if chosen["drafter"] not in server.drafters:
            raise UserError(f"Choose from {', '.join(server.drafters)}, not {chosen['drafter']!r}.")
        settings = race_settings.settings(chosen)
        prompt = chosen["prompt"].strip() or "?"  # an empty box is no mistake yet
        server.request(visitor, prompt, settings, ["plain"], chosen["datastores"])

    # Twice, because a value may fit only beside a later one, as the shortest and longest suffix do.
    for name in [name for name in controls if name in fields] * 2:
        try:
            chosen = values | {name: _parse(controls[name], fields[name])}
            check(chosen)
            values = chosen
            problems.pop(name, None)
        except UserError as error:
            problems[name] = race_settings.reword(str(error))
    lines = [
        f"The link’s “{_cut(name, 40)}” was ignored. {_cut(problem, _MOST_CHARACTERS)}"
        for name, problem in list(problems.items())[:_MOST_PROBLEMS]
    ]
    if len(problems) > _MOST_PROBLEMS:
        lines.append(f"{len(problems) - _MOST_PROBLEMS:,} more of its values were ignored too.")
    for name in _KEPT_UNLESS_GIVEN:
        if name not in fields or name in problems:
            del values[name]
    return values, lines


def _parse(control: Component, texts: list[str]) -> Any:
    """As the control would hold it. What is not a number stays text, for `Settings` to refuse."""
    if isinstance(control, gr.CheckboxGroup):
        return [text for text in dict.fromkeys(texts) if text]
    text = texts[-1]
    if isinstance(control, gr.Checkbox):
        if text.lower() not in _SWITCHES:
            raise UserError(f"It must be true or false, not {text!r}.")
        return _SWITCHES[text.lower()]
    if isinstance(control, gr.Number | gr.Slider):
        for kind in (int, float):
            with suppress(ValueError):
                return kind(text)
    return text


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
