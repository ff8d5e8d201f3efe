"""What the page's tabs and its API share: the owner's choices, the limits and the device."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import gradio as gr

from rest_demo.datastore.catalog import DEFAULTS
from rest_demo.errors import UserError
from rest_demo.racing.run_queue import RunQueue
from rest_demo.settings import ModelChoice, Request, Settings
from rest_demo.tracing.records import Record, Status
from rest_demo.ui import gpu, uploads
from rest_demo.ui.limits import Limits
from rest_demo.ui.startup import Startup


def run_request(request: Request) -> Iterator[Record]:
    """`engine.run`, imported on first use so that the page need not wait for torch."""
    from rest_demo.racing import engine

    yield from engine.run(request)


class Server:
    def __init__(
        self,
        model: ModelChoice = ModelChoice(),  # noqa: B008
        datastores: tuple[str, ...] | None = None,
        drafter: str = "blend",
        defaults: Settings = Settings(),  # noqa: B008
        lessons: Path | None = None,
        limits: Limits = Limits(),  # noqa: B008
    ) -> None:
        self.model = model
        self.datastores = DEFAULTS if datastores is None else datastores
        self.drafter = drafter
        self.max_new_tokens = limits.token_limit
        self.defaults = replace(
            defaults, max_new_tokens=min(defaults.max_new_tokens, self.max_new_tokens)
        )
        self.lessons = lessons
        self.limits = limits
        self.queue = RunQueue(limits.queue_limit)
        self.startup = Startup(model, self.datastores)

    def offered(self, visitor: gr.Request | None) -> dict[str, str]:
        """The datastores that this visitor may use, by the name that the page shows."""
        own = uploads.datastores_of(visitor) if visitor and visitor.session_hash else {}
        owners = [(Path(source).name or source, source) for source in self.datastores]
        offered: dict[str, str] = {}
        for name, source in [*owners, *own.items()]:
            shown, copy = name, 1
            while shown in offered:
                copy += 1
                shown = f"{name} ({copy})"
            offered[shown] = str(source)
        return offered

    def request(
        self,
        visitor: gr.Request | None,
        prompt: str,
        settings: Mapping[str, Any],
        drafters: Iterable[str],
        datastore_names: Sequence[str] | None,
        details: bool = True,
    ) -> Request:
        """Check what a visitor sent. They choose datastores by shown name, never by path."""
        if unknown := settings.keys() - {setting.name for setting in fields(Settings)}:
            raise UserError(f"There is no setting called {min(unknown)!r}. Leave it out.")
        request = Request(
            prompt=prompt,
            settings=replace(self.defaults, **settings),
            drafters=tuple(drafters),
            datastores=self._chosen(visitor, datastore_names),
            model=self.model,
            details=details,
        )
        self.limits.check(request)
        return request

    def _chosen(self, visitor: gr.Request | None, names: Sequence[str] | None) -> tuple[str, ...]:
        if names is None:
            return self.datastores
        offered = self.offered(visitor)
        for name in names:
            if not isinstance(name, str) or name not in offered:
                raise UserError(
                    f"There is no datastore called {name!r} here. Choose from {', '.join(offered)}."
                )
        return tuple(dict.fromkeys(offered[name] for name in names))

    def stream(
        self,
        visitor: gr.Request | None,
        request: Any,
        job: gpu.Job = run_request,
        seconds: float | None = None,
    ) -> Iterator[Any]:
        """Wait for the model and the device, yielding `Status`; then yield from `job(request)`.

        `job` is a module-level generator function, and it, `request` and what it yields can be
        pickled. `seconds` is the GPU time to ask for, needed unless `request` is one `Request`.
        After `stop`, the stream just ends.
        """
        call = gpu.call(job, request, gpu.seconds_for(request) if seconds is None else seconds)
        owner = visitor.session_hash if visitor else None
        return self.queue.stream(owner, call, before=self.loading())

    def stop(self, visitor: gr.Request) -> None:
        """Free the device and the queue of this visitor's runs."""
        if visitor.session_hash:
            self.queue.stop(visitor.session_hash)

    def loading(self) -> Iterator[Status]:
        """The start-up's progress. Ends when the model is ready; `UserError` if it never will."""
        return self.startup.watch()
