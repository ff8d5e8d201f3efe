"""The Learn tab. The lessons are sent with the page, and their recordings are static files."""

from dataclasses import asdict
from typing import Any

from rest_demo.errors import UserError
from rest_demo.teaching import toy
from rest_demo.teaching.finding import read_recording
from rest_demo.teaching.lessons import LESSONS, read_lessons
from rest_demo.teaching.studies import STUDIES
from rest_demo.ui import gradio_internals, lab
from rest_demo.ui.server import Server

_OPEN_FROM_URL = """() => ({
    __type__: "update",
    ...(new URLSearchParams(location.search).has("lesson") && { selected: "learn" }),
})"""


def explore(sent: Any) -> dict[str, Any]:
    """The editable corpus of the lessons. It needs no model, so it does not queue."""
    asked = sent if isinstance(sent, dict) else {}
    try:
        return toy.explore(asked.get("corpus", ""), asked.get("text", ""), asked.get("size", 1))
    except UserError as error:
        return {"error": str(error)}


def build(server: Server) -> None:
    facts = {name: read_recording(name).facts for name in STUDIES}
    lessons = [asdict(lesson) for lesson in read_lessons(server.lessons or LESSONS, facts)]
    lab.build(server, "learn", {"lessons": lessons}, server_functions=[explore])
    tabs = gradio_internals.current_block().parent
    gradio_internals.current_page().load(
        None, outputs=tabs, js=_OPEN_FROM_URL, api_visibility="private"
    )
