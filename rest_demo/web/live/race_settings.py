"""The Race tab's folded settings. Ranges and help come from `Settings` itself."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields
from typing import Any

import gradio as gr
from gradio.components import Component

from rest_demo.base.settings import Settings
from rest_demo.core.drafting import registry
from rest_demo.web.live import length
from rest_demo.web.live.server import Server

_COMMON = {"max_new_tokens": "New tokens", "draft_tokens": "Tree size"}
_LOOKUP = {
    "max_suffix": "Longest suffix",
    "min_suffix": "Shortest suffix",
    "continuation": "Continuation length",
    "max_occurrences": "Most occurrences",
}
_SAMPLING = {
    "temperature": "Temperature",
    "top_p": "Top-p",
    "top_k": "Top-k",
    "repetition_penalty": "Repetition penalty",
    "seed": "Seed",
    "acceptance": "Acceptance rule",
}
_WRITING = {
    "system": "System message",
    "stop": "End at",
    "thinking": "Thinking",
    "raw": "Raw completion",
}
_LABELS = _COMMON | _SAMPLING | _LOOKUP | _WRITING
_BY_FLAG = {name.replace("_", "-"): label for name, label in _LABELS.items()}
# A setting's name as a flag, or where `Settings` puts it: before "must", or before its value.
_FLAG = re.compile(r"--({0})(?![\w-])|(?<![\w-])({0})(?= must | \(\d)".format("|".join(_BY_FLAG)))
_HELP = {field.name: field.metadata["help"] for field in fields(Settings)}
_HELP["stop"] += " Put one on each line, and write \\n for a line break."


def drafters(form: Mapping[str, Any]) -> list[str]:
    """The lanes that a form asks for. `form` has each control's value, by the names of `build`."""
    lanes = [str(form["drafter"])]
    if form["plain"] and "plain" not in lanes:
        lanes.append("plain")
    return lanes


def settings(form: Mapping[str, Any]) -> dict[str, Any]:
    """What was typed, for `Settings` to judge. An emptied box means the server's default."""
    typed = {name: form[name] for name in _LABELS}
    lines = str(typed["stop"] or "").splitlines()
    typed["stop"] = tuple(line.replace("\\n", "\n") for line in lines if line)
    size = str(typed["draft_tokens"] or "auto").strip().lower()
    typed["draft_tokens"] = int(size) if size.isdecimal() and len(size) < 10 else size
    penalty = str(typed["repetition_penalty"] or "").strip()
    typed["repetition_penalty"] = penalty or None
    with suppress(ValueError):
        typed["repetition_penalty"] = float(penalty)
    return {name: value for name, value in typed.items() if value is not None}


def reword(message: str) -> str:
    """An error in the page's words: each setting has its label, and not the name of its flag."""
    message = _FLAG.sub(
        lambda flag: f"“{_BY_FLAG[flag[1]]}”" if flag[1] else _BY_FLAG[flag[2]], message
    )
    if re.search(r" --[a-z]", message):
        message += " Only the server’s owner can give that flag, when starting it."
    return message


def choices(server: Server) -> list[tuple[str, str]]:
    """The drafters on offer, as (label, name). Plain decoding is last."""
    listed = [(method.label, name) for name, method in registry.methods(server.drafters).items()]
    return sorted(listed, key=lambda choice: choice[1] == "plain")


def shown(name: str, value: Any) -> Any:
    """A setting's value as its control holds it."""
    if name == "stop":
        return "\n".join(text.replace("\n", "\\n") for text in value)
    if name in ("draft_tokens", "repetition_penalty"):
        return "" if value is None else str(value)
    return value


def build(server: Server) -> dict[str, Component]:
    """The controls, by their names in a link."""
    names = list(server.offered(None))
    drafter = gr.Radio(
        choices(server),
        value=server.drafter,
        label="Drafter",
        info="What guesses the next tokens.",
        elem_id="race-drafter",
    )
    controls = {name: _control(name, label, server) for name, label in _COMMON.items()}
    datastores = gr.CheckboxGroup(
        names,
        value=names,
        label="Datastores",
        info="Where REST looks the text up. Add your own in the Datastores tab.",
        elem_id="race-datastores",
    )
    plain = gr.Checkbox(
        True,
        label="Race plain decoding",
        info="Without it a run ends sooner, but there is no speedup to measure.",
        elem_id="race-plain",
    )
    for group in (_SAMPLING, _LOOKUP, _WRITING):
        controls |= {name: _control(name, label, server) for name, label in group.items()}
    return {"drafter": drafter, "datastores": datastores, "plain": plain, **controls}


def _control(name: str, label: str, server: Server) -> Component:
    value = shown(name, getattr(server.defaults, name))
    common: dict[str, Any] = {"value": value, "label": label, "info": _HELP[name]}
    common["elem_id"] = f"race-{name}-setting"
    match name:
        case "draft_tokens":
            common["info"] += " The paper uses 64."
            return gr.Textbox(max_lines=1, **common)
        case "acceptance":
            return gr.Radio(["coupled", "rejection"], **common)
        case "thinking":
            return gr.Radio(["auto", "on", "off"], **common)
        case "repetition_penalty":
            # An empty gr.Number would start at 0.
            return gr.Textbox(max_lines=1, placeholder="the model’s own", **common)
        case "raw":
            return gr.Checkbox(**common)
        case "system" | "stop":
            return gr.Textbox(lines=2, **common)
        case "max_new_tokens":
            common["info"] += f" This server allows {server.max_new_tokens:,}."
            common |= {"minimum": 1, "maximum": server.max_new_tokens}
            common["value"] = length.starting_tokens(server)
    return gr.Number(step=0.05 if name in ("temperature", "top_p") else 1, **common)
