"""What the page's tabs and its API share: the owner's choices, the limits and the run queue.

A `visitor` here is their key, from `visitors.key`, and never a Gradio request. A run's `owner`
is the Gradio session that asked for it, which is one load of the page or one API client.
"""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from rest_demo.base import process
from rest_demo.base.conversation import Message
from rest_demo.base.errors import UserError
from rest_demo.base.labels import Labelled
from rest_demo.base.settings import ModelChoice, Request, Settings
from rest_demo.core.drafting.registry import DRAFTERS
from rest_demo.core.records import Record, Status
from rest_demo.supply.datastores import catalog
from rest_demo.web.live import gpu, uploads
from rest_demo.web.live.limits import Limits
from rest_demo.web.live.run_queue import RunQueue
from rest_demo.web.live.startup import Startup
from rest_demo.web.show.folder import OURS, Show


def run_request(request: Request) -> Iterator[Record]:
    """`engine.run`, imported on first use so that the page need not wait for torch."""
    from rest_demo.supply import engine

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
        workload: Path | None = None,
        show: Show = OURS,
    ) -> None:
        self.model = model
        self.datastores = catalog.DEFAULTS if datastores is None else datastores
        self.drafter = drafter
        self.lessons = lessons
        self.workload = workload
        self.show = show
        self.limits = limits
        self._defaults, self._served = defaults, catalog.labelled(self.datastores)
        self.queue = RunQueue(limits.queue_limit, side_by_side=process.ZERO_GPU)
        self._zero_gpu = None
        if process.ZERO_GPU:
            from rest_demo.web.live.zerogpu import ZeroGpu, load_later

            self._zero_gpu = ZeroGpu(model)
            self.startup = Startup(model, self.datastores, load_later, self._zero_gpu)
        else:
            self.startup = Startup(model, self.datastores, self.queue.submit)

    @property
    def max_new_tokens(self) -> int:
        """The longest race to offer. On ZeroGPU it follows from the measured cost of a pass."""
        if not self._zero_gpu:
            return self.limits.token_limit
        granted = self._zero_gpu.time.offered_tokens(self.limits.prompt_limit)
        return min(self.limits.token_limit, granted)

    def most_tokens(self, lanes: int) -> int:
        """The longest answer to offer for a study of this many lanes."""
        if not self._zero_gpu:
            return self.max_new_tokens
        return max(1, min(self.max_new_tokens, self._zero_gpu.time.most_passes() // lanes))

    @property
    def defaults(self) -> Settings:
        """Where the page's controls start."""
        tokens = min(self._defaults.max_new_tokens, self.max_new_tokens)
        return replace(self._defaults, max_new_tokens=tokens)

    @property
    def drafters(self) -> list[str]:
        """The runnable drafters, plus the configured one, so that choosing it shows its error."""
        return [
            name
            for name, kind in DRAFTERS.items()
            if self.startup.has_draft_model or not kind.uses_draft_model or name == self.drafter
        ]

    def offered(self, visitor: str | None) -> dict[str, Labelled]:
        """The datastores that this visitor may use, by the label that the page shows."""
        return uploads.offered_to(visitor, self._served)

    def request(
        self,
        visitor: str | None,
        prompt: str,
        settings: Mapping[str, Any],
        drafters: Iterable[str],
        datastore_names: Sequence[str] | None,
        details: bool = True,
        history: tuple[Message, ...] = (),
    ) -> Request:
        """Check what a visitor sent. They choose datastores by label, never by path."""
        if unknown := settings.keys() - {setting.name for setting in fields(Settings)}:
            raise UserError(f"There is no setting called {min(unknown)!r}. Leave it out.")
        limits = replace(self.limits, token_limit=self.max_new_tokens)
        limits.check_tokens(settings.get("max_new_tokens", 1))
        request = Request(
            prompt=prompt,
            settings=replace(self.defaults, **settings),
            drafters=tuple(drafters),
            datastores=self._chosen(visitor, datastore_names),
            model=self.model,
            details=details,
            history=history,
            cache_owner=None if self._zero_gpu else visitor,  # its worker may not come back
        )
        limits.check(request)
        return request

    def _chosen(self, visitor: str | None, names: Sequence[str] | None) -> tuple[Labelled, ...]:
        if names is None:
            return tuple(self._served.values())
        offered = self.offered(visitor)
        for name in names:
            if not isinstance(name, str) or name not in offered:
                raise UserError(
                    f"There is no datastore called {name!r} here. Choose from {', '.join(offered)}."
                )
        return tuple(offered[name] for name in dict.fromkeys(names))

    def stream(
        self, owner: str | None, request: Request, from_api: bool = False
    ) -> Iterator[Record]:
        """The records of a race, after its wait for the model and in the queue."""
        return self.enqueue(owner, self._race(request), from_api)

    def _race(self, request: Request) -> Iterator[Record]:
        if self._zero_gpu:
            yield from self._zero_gpu.race(run_request, request)
        else:
            yield from run_request(request)

    def enqueue(
        self, owner: str | None, work: Iterator[Any], from_api: bool = False
    ) -> Generator[Any, None, None]:
        """Yield `Status` while waiting, then the items of `work`, which runs in this process.

        Every failure is a `UserError`. After `end_runs`, the stream just ends.
        """
        return self.queue.stream(owner, gpu.explained(work), self.loading(), from_api)

    def on_device(
        self, job: gpu.Job, argument: Any, passes: int, prompt: str = ""
    ) -> Generator[Any, None, None]:
        """For `work` that is running: yield from a job of at most this many passes of the model.

        On ZeroGPU this is one billed call, and it also yields `Status`.
        """
        if self._zero_gpu:
            seconds = self._zero_gpu.time.for_passes(passes, prompt)
            yield from self._zero_gpu.call(job, argument, seconds)
        else:
            yield from job(argument)

    def end_runs(self, owner: str | None) -> None:
        """Stop this owner's runs, under way or waiting."""
        if owner:
            self.queue.stop(owner)

    def loading(self) -> Iterator[Status]:
        """The start-up's progress. Ends when the model is ready; `UserError` if it failed."""
        return self.startup.watch()
