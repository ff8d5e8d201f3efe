"""The page: a heading, a line that reports the start-up, and the tabs."""

from collections.abc import Iterator
from typing import Any

import gradio as gr

from rest_demo.base.errors import UserError
from rest_demo.base.templates import render
from rest_demo.core.racing import kept_caches
from rest_demo.web.live import (
    address,
    api,
    datastores_tab,
    gradio_internals,
    lab,
    race_tab,
    theme,
    uploads,
    visitors,
    workbench,
)
from rest_demo.web.live.server import Server
from rest_demo.web.site import preview

_TABS = ("race", "learn", "compare", "experiments", "workbench", "datastores")


def build(server: Server) -> gr.Blocks:
    def report_startup(visitor: gr.Request) -> Iterator[Any]:
        visitors.key(visitor)  # so that this session is known as that tab's
        yield from startup_notices(server)

    def leave(name: str) -> None:
        """Drop all that is filed under a visitor's key, or under one of Gradio's sessions."""
        server.end_runs(name)
        uploads.forget(name)
        kept_caches.drop(name)
        gradio_internals.drop_session(blocks, name)

    def disconnect(visitor: gr.Request) -> None:
        """A page's run ends with its connection. Its uploads wait, in case it comes back."""
        session = str(visitor.session_hash)
        visitors.disconnect(session)
        leave(session)

    labels = {name: name.capitalize() for name in _TABS}
    title = server.show.title or preview.TITLE
    with gr.Blocks(title=title, analytics_enabled=False, fill_width=True) as blocks:
        notice = gr.HTML(elem_id="startup", visible=False, padding=False)
        link = address.widget(labels)
        theme.widget("player/page/masthead.js", server.show.title, elem_id="masthead")
        with gr.Tabs(elem_id="tabs") as tabs:
            with gr.Tab(labels["race"], id="race"):
                race = race_tab.build(server)
            for name in ("learn", "compare", "experiments"):
                with gr.Tab(labels[name], id=name):
                    lab.build(server, name)
            with gr.Tab(labels["workbench"], id="workbench"):
                workbench.build()
            with gr.Tab(labels["datastores"], id="datastores"):
                shelf = datastores_tab.build(server)
        datastores_tab.link(server, shelf, race, tabs)
        address.link(server, link, race)
        api.build(server)
        blocks.load(report_startup, outputs=notice, concurrency_limit=None, **theme.QUIET)
        blocks.unload(disconnect)
    visitors.watch(leave)
    return blocks


def startup_notices(server: Server) -> Iterator[gr.HTML]:
    """The start-up's progress or failure, beside any warning, which stays once it is over."""
    try:
        for status in server.loading():
            progress = f"Live runs start when the model is ready. {status.message}"
            yield _notice(progress, server.startup.warning)
        yield _notice(server.startup.warning)
    except UserError as error:
        # A later run may try again and succeed. embed.js then hides this, by its class.
        yield _notice(str(error), server.startup.warning, kind="rd-failed")


def _notice(*texts: str | None, kind: str = "") -> gr.HTML:
    lines = [text for text in texts if text]
    return gr.HTML(render("page/startup.html", texts=lines, kind=kind), visible=bool(lines))
