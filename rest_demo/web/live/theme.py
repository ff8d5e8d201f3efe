"""The page's theme, and the bridge from Gradio to the scripts under assets/."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import gradio as gr

from rest_demo.base.paths import ASSETS, PLOTLY_JS
from rest_demo.base.templates import render
from rest_demo.saving.assets import stylesheets

# The options of a listener that shows no spinner and is no part of the API.
QUIET: dict[str, Any] = {"show_progress": "hidden", "api_visibility": "private"}

# Gradio's name for each colour that assets/player/page/theme.css defines for light and for dark.
_COLOURS = {
    "body_background_fill": "page",
    "background_fill_primary": "card",
    "background_fill_secondary": "sunken",
    "block_background_fill": "card",
    "input_background_fill": "card",
    "border_color_primary": "line",
    "body_text_color": "ink",
    "block_title_text_color": "ink",
    "body_text_color_subdued": "muted",
    "input_placeholder_color": "muted",
    "button_primary_background_fill": "accent",
    "button_primary_background_fill_hover": "ink",
    "button_primary_text_color": "card",
    "button_primary_text_color_hover": "card",
    "button_secondary_background_fill": "card",
    "button_secondary_background_fill_hover": "sunken",
    "button_secondary_border_color": "line",
}


def launch_options() -> dict[str, Any]:
    """The arguments of `Blocks.launch` that decide how the page looks."""
    gr.set_static_paths([ASSETS])
    head = render(
        "page/head.html",
        connection=(ASSETS / "player/gradio/connection.js").read_text(encoding="utf-8"),
        sheets=map(url, stylesheets("datastores", "player", "site", "teaching")),
        plotly=url(PLOTLY_JS),
    )
    return {"theme": _theme(), "head": head}


def _theme() -> gr.themes.Base:
    # Gradio ships these fonts, so no other host is asked for them.
    theme = gr.themes.Base(
        primary_hue="indigo",
        neutral_hue="slate",
        text_size=gr.themes.Size(*(f"{px / 16}rem" for px in (10, 11, 13, 14, 16, 22, 26))),
        font=[gr.themes.LocalFont("IBM Plex Sans", (400, 700)), "system-ui", "sans-serif"],
        font_mono=[gr.themes.LocalFont("IBM Plex Mono", (400, 700)), "ui-monospace", "monospace"],
    )
    colours = {
        name + mode: f"var(--rd-{colour})"
        for name, colour in _COLOURS.items()
        for mode in ("", "_dark")
    }
    return theme.set(
        **colours, button_border_width="1px", input_border_width="1px", layout_gap="0.625rem"
    )


def url(path: Path) -> str:
    """Relative, so that it holds behind a proxy that serves the page under a prefix."""
    return "gradio_api/file=" + quote(path.as_posix())


def call(module: str, function: str, *arguments: Any) -> str:
    """A listener's `js`: call a module under assets/ with `arguments`, then the inputs' values."""
    loaded = f'await import(new URL("{url(ASSETS / module)}", document.baseURI))'
    return f"async (...values) => ({loaded}).{function}(...{json.dumps(arguments)}, values)"


def widget(module: str, value: str = "", events: Sequence[str] = (), **options: Any) -> gr.HTML:
    """An empty element for the `mount` function of an ES module under assets/ to fill.

    The value stays out of the template, which Gradio would evaluate as JavaScript.
    Gradio offers a listener for each of the `events`, because its name is in the script.
    """
    script = f"""
        // Triggers {json.dumps(list(events))}
        import(new URL("{url(ASSETS / module)}", document.baseURI)).then(({{ mount }}) =>
            mount({{ element: element.firstElementChild, props, watch, trigger, server }}));
    """
    return gr.HTML(
        value, html_template="<div></div>", js_on_load=script, apply_default_css=False, **options
    )
