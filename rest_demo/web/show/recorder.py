"""Recording a show. Each recording is saved as soon as it is made, so a killed run can resume."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from rest_demo.base.conversation import Message
from rest_demo.base.errors import UserError
from rest_demo.base.files import write_atomically
from rest_demo.base.progress import Progress
from rest_demo.base.settings import ModelChoice, Request, Settings
from rest_demo.core.tracing.trace import build_trace
from rest_demo.supply.traces import validator
from rest_demo.teaching.studies import answers, experiments, moments
from rest_demo.teaching.studies.finding import Setup, times
from rest_demo.teaching.studies.registry import RECORDED, run_study
from rest_demo.teaching.studies.running import stores_of
from rest_demo.web.examples import Example
from rest_demo.web.show.folder import MANIFEST, OPENING, OURS, WORKLOAD, Recording, Show
from rest_demo.web.show.inputs import Inputs

_FORKING_SIZE = 3  # the fewest guesses that can have both a fork and a second level


@dataclass(frozen=True)
class Take:
    """How one recording went."""

    name: str
    seconds: float = 0.0
    summary: str = ""  # of a race
    failure: str = ""  # why this model could not record it


class ShowRecorder:
    def __init__(self, show: Show, choice: ModelChoice, workload: Path | None = None) -> None:
        """The experiments replay `workload`, or else answers of the show's own model."""
        self.show = show
        # The shipped answers come with the choices that our model met on the default datastores.
        has_answers = workload or (show.model, show.datastores) == (OURS.model, None)
        self.names = [*show.races, *([] if has_answers else [WORKLOAD]), *RECORDED]
        workload = workload if has_answers else show.path(WORKLOAD)
        self.setup = Setup(
            show.completed(choice), show.datastores, recordings=show.folder, workload=workload
        )
        self._inputs = Inputs(show, self.setup)

    def is_current(self, name: str) -> bool:
        with suppress(UserError):  # a damaged recording is made again
            recording = self.show.read(name) or {}
            return recording.get("fingerprint") == self._inputs.fingerprint(name)
        return False

    def record(self, names: list[str], again: bool, progress: Progress) -> Iterator[Take]:
        """Record those that are missing or stale, or all of them `again`."""
        from rest_demo.supply import engine

        engine.prepare(self.setup.model, self.show.datastores, progress)
        for status in engine.warm_up(self.setup.model):
            progress(status.message, 0, None)
        self._start_folder()
        for done, name in enumerate(names):
            # One recording can be another's input, so this is asked only when its turn comes.
            if again or not self.is_current(name):
                progress("Recording", done, len(names))
                yield self._record(name, progress)

    def _start_folder(self) -> None:
        self.show.folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self.show.folder / MANIFEST, self.show.manifest())
        packed = {self.show.path(WORKLOAD), *self.show.folder.glob("examples/*.json.gz")}
        for unused in packed - set(map(self.show.path, self.names)):
            unused.unlink(missing_ok=True)

    def _record(self, name: str, progress: Progress) -> Take:
        began, summary = time.monotonic(), ""
        try:
            if example := self.show.races.get(name):
                recording = self._opening(example) if name == OPENING else self._race(example)
                lane = recording["lanes"][example.drafter]
                summary = f"{times(lane.get('speedup'))} the speed of plain decoding"
            else:
                recording = self._study(name, progress)
        except UserError as error:
            return Take(name, failure=str(error))
        self.show.write(name, recording | {"fingerprint": self._inputs.fingerprint(name)})
        return Take(name, time.monotonic() - began, summary)

    def _opening(self, example: Example) -> Recording:
        """The lessons need a tree that forks. On a slow processor, `auto` never makes one."""
        trace = self._race(example)
        if not moments.forks(moments.own_steps(trace)[moments.featured_step(trace)]):
            settings = {**example.settings, "draft_tokens": _FORKING_SIZE}
            fixed = self._race(replace(example, settings=settings))
            if (fixed["lanes"][example.drafter].get("speedup") or 0) > 1:
                trace = fixed
        return trace | {"featured_step": moments.featured_step(trace)}

    def _race(self, example: Example) -> Recording:
        """Of an example with a reply, the race is the second turn's."""
        from rest_demo.supply import engine

        settings, lane = Settings(**example.settings), example.drafter
        request = Request(example.prompt, settings, (lane,), self.show.datastores, self.setup.model)
        if example.reply:
            first = build_trace(engine.run(request))
            answer = first.get("answer", first["text"])  # without any thinking
            history = (*request.messages, Message("assistant", answer))
            request = replace(request, prompt=example.reply, history=history)
        trace = build_trace(engine.run(replace(request, drafters=(lane, "plain"), details=True)))
        if (trace["lanes"][lane].get("verdict") or {}).get("kind") == "mismatch":
            raise UserError("Its text differs from plain decoding's. Run `rest-demo check`.")
        return trace

    def _study(self, name: str, progress: Progress) -> Recording:
        setup = self.setup
        if name == WORKLOAD:
            findings = answers.write_workload(setup, experiments.blend_settings(), progress)
        else:
            findings = run_study(name, setup)
        (last,) = deque(findings, maxlen=1)
        assert last.data
        if name == WORKLOAD:
            return last.data
        if not all(store.public for store in stores_of(setup)):
            for view in last.data.get("views") or ():
                view["trace"] = _shareable(view["trace"])
        return {"origin": last.origin, "facts": last.facts, "data": last.data}


def _shareable(trace: Recording) -> Recording:
    """A live study shows every row of the Match panel. A saved one keeps what a saved run does."""
    header, steps, result = validator().validate_python((trace, trace["steps"], trace))
    return trace | build_trace([header, *steps, result])
