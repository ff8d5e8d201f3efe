"""The Race tab: what this is, a prompt with its examples and settings, and the player."""

import html
import json
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, fields, replace
from typing import Any

import gradio as gr
from gradio.components import Component
from gradio.events import Dependency

from rest_demo.base.conversation import read_messages, split_last
from rest_demo.base.errors import UserError
from rest_demo.base.settings import Request, Settings
from rest_demo.core.records import Step
from rest_demo.core.tracing.trace import to_json
from rest_demo.web import source
from rest_demo.web.examples import Example
from rest_demo.web.live import gradio_internals, length, race_settings, stream, theme, visitors
from rest_demo.web.live.server import Server
from rest_demo.web.live.theme import QUIET
from rest_demo.web.show.folder import OPENING_URL

_PLAYER = "player/gradio/embed.js"
_CONTROLS = "player/gradio/controls.js"


@dataclass(frozen=True)
class RaceTab:
    controls: dict[str, Component]  # the prompt and the settings, by their names in a link
    restored: Dependency  # after it, the controls hold what they held before a reload


def generate_on(listen: Callable[..., Dependency], example: Example | None = None) -> None:
    """Start a conversation from the form. `listen` is such as a button's `click`."""
    script = example and {"prompt": example.prompt, "reply": example.reply}
    listen(None, js=theme.call(_PLAYER, "generate", script), **QUIET)


def build(server: Server) -> RaceTab:
    tab = gradio_internals.current_block()
    offered = server.show.examples
    with gr.Column(elem_id="race"):
        theme.widget("player/page/intro.js", source.url(), elem_id="race-intro")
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
            restore = gr.Button("Restore what I typed", elem_id="race-restore")
            theme.widget("player/gradio/race-folds.js", elem_id="race-folds")
            with gr.Column(elem_id="race-examples", elem_classes="rd-drop"):
                buttons = [gr.Button(each.name, elem_classes="race-example") for each in offered]
            gr.Button("Stop", elem_id="race-stop")  # the player hears it, even with no connection
            generate = gr.Button("Generate", variant="primary", elem_id="race-generate")
        with gr.Row(elem_id="race-body"):
            # Folded only by the stylesheet, so that every control can always be read and restored.
            with gr.Column(elem_id="race-settings"):
                controls = {"prompt": prompt, **race_settings.build(server)}
            player = theme.widget(
                _PLAYER,
                events=stream.EVENTS,
                elem_id="race-player",
                recording=OPENING_URL,
                model=server.model.name,
            )
    filled = list(controls.values())
    restored = _keep_across_reloads(filled)

    def race(asked: stream.Asked) -> stream.Updates:
        return messages(server, asked, dict(zip(controls, asked.inputs, strict=True)))

    stream.connect(server, player, race, filled)
    restore.click(None, outputs=filled, js=theme.call(_CONTROLS, "restoreTyped"), **QUIET)
    generate_on(generate.click)
    generate_on(prompt.submit)
    for example, button in zip(offered, buttons, strict=True):
        values = _values(example, server)
        fill = f"() => {json.dumps([values[name] for name in controls])}"
        generate_on(button.click(None, outputs=filled, js=fill, **QUIET).then, example)

    _follow_datastores(server, controls["datastores"], tab, restored)
    _follow_the_start_up(server, controls, restored)
    return RaceTab(controls, restored)


def messages(server: Server, asked: stream.Asked, form: dict[str, Any]) -> stream.Updates:
    """First "accepted", with the form as it was sent, and then the race's records."""
    try:
        request = _request(server, asked, form)
        server.end_runs(asked.page)  # a new run replaces the one under way
        yield stream.Update("accepted", form)
        with closing(server.stream(asked.page, request)) as records:  # type: ignore[type-var]
            for record in records:  # each is converted between two steps, on no lane's clock
                kind = type(record).__name__.lower()
                yield stream.Update(kind, to_json(record), is_urgent=not isinstance(record, Step))
    except UserError as error:
        raise UserError(race_settings.reword(str(error))) from None


def _request(server: Server, asked: stream.Asked, form: dict[str, Any]) -> Request:
    """A reply sends the conversation as `messages`. Go on adds the cut answer's `begun_ids`."""
    sent = asked.sent.get("messages", [{"role": "user", "content": form["prompt"] or ""}])
    history, prompt = split_last(read_messages(sent))
    begun_ids = asked.sent.get("begun_ids", [])
    if not isinstance(begun_ids, list):
        raise UserError("The answer to go on from must be a list of token ids.")
    settings, drafters = race_settings.settings(form), race_settings.drafters(form)
    request = server.request(
        asked.visitor, prompt, settings, drafters, form["datastores"], history=history
    )
    request = replace(request, begun_ids=tuple(begun_ids))
    server.limits.check(request)
    return request


def _keep_across_reloads(controls: list[Component]) -> Dependency:
    """Returns the listener that restores them."""
    defaults = {control.elem_id: control.value for control in controls}
    restore = theme.call(_CONTROLS, "restoreControls", defaults)
    return gradio_internals.current_page().load(None, outputs=controls, js=restore, **QUIET)


def _follow_the_start_up(
    server: Server, controls: dict[str, Component], restored: Dependency
) -> None:
    """The page is built before the model is loaded, so three things are settled later.

    The first length follows the device, unless the visitor or a link has set one. A drafter
    that the server cannot run is taken off the lists. And the default model gets its name.
    """
    tokens = controls["max_new_tokens"]

    def once_ready() -> Iterator[Any]:
        with suppress(UserError):  # the start-up's own notice reports it
            for _ in server.loading():
                yield gr.skip()  # so that Gradio can end this if the visitor leaves
        choices = gr.update(choices=race_settings.choices(server))
        yield length.starting_tokens(server), server.drafters, server.startup.model_name, choices

    suited, offered = gr.Number(tokens.value, visible="hidden"), gr.JSON(visible="hidden")
    model = gr.Textbox(visible="hidden")
    outputs = [suited, offered, model, controls["drafter"]]
    ready = restored.then(once_ready, None, outputs, concurrency_limit=None, **QUIET)
    unless_set = theme.call(_CONTROLS, "suitLength", tokens.elem_id)
    ready.then(None, [tokens, suited], tokens, js=unless_set, **QUIET)
    ready.then(None, model, js=theme.call(_PLAYER, "nameModel"), **QUIET)
    ready.then(None, offered, js=theme.call("teaching/lane-picker.js", "offerOnly"), **QUIET)


def _follow_datastores(
    server: Server, chosen: Component, tab: gr.Tab, restored: Dependency
) -> None:
    """Keep the list in step with the Datastores tab, and with uploads from before a reload."""

    def offer(ticked: list[str], visitor: gr.Request) -> Any:
        """If no ticked datastore is left, the server's are ticked, and never another upload."""
        names = list(server.offered(visitors.key(visitor)))
        if all(name in names for name in ticked):
            return gr.update(choices=names)
        left = [name for name in ticked if name in names]
        return gr.update(choices=names, value=left or list(server.offered(None)))

    def offer_again(ticked: list[str], visitor: gr.Request) -> Any:
        offered = server.offered(visitors.key(visitor))
        if gone := [str(name) for name in ticked if name not in offered]:
            told = f"The server no longer has {', '.join(gone)}. Add it again under Datastores."
            gr.Warning(html.escape(told), duration=None)
        return offer(ticked, visitor)

    options: dict[str, Any] = QUIET | {"preprocess": False, "concurrency_limit": None}
    restored.then(offer_again, chosen, chosen, **options)
    tab.select(offer, chosen, chosen, **options)


def _values(example: Example, server: Server) -> dict[str, Any]:
    """An example gives every setting, so that none is left over from the run before."""
    settings = {field.name: getattr(server.defaults, field.name) for field in fields(Settings)}
    settings |= example.settings
    settings["max_new_tokens"] = min(settings["max_new_tokens"], server.max_new_tokens)
    return {
        "prompt": example.prompt,
        "drafter": example.drafter,
        "datastores": list(server.offered(None)),
        "plain": True,
        **{name: race_settings.shown(name, value) for name, value in settings.items()},
    }
