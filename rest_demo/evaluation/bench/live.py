"""The benchmark proper. Our lanes alternate step by step; the peers run after each prompt."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from rest_demo.base import process
from rest_demo.base.conversation import Message
from rest_demo.base.errors import UserError
from rest_demo.base.fingerprint import digest, tokenizer_fingerprint
from rest_demo.base.progress import Progress
from rest_demo.base.settings import Request
from rest_demo.core.drafting.drafter import Resources
from rest_demo.core.drafting.registry import DRAFTERS
from rest_demo.core.racing import kept_caches
from rest_demo.core.racing.speedup import Timeline, paired_seconds, timeline
from rest_demo.core.records import Header, Record, Seconds, Status
from rest_demo.core.tracing.run import Run
from rest_demo.evaluation.bench import memory
from rest_demo.evaluation.bench.journal import Finished
from rest_demo.evaluation.bench.peers import PEERS, Peers
from rest_demo.evaluation.bench.summary import summarise
from rest_demo.evaluation.case import Case
from rest_demo.evaluation.choices import with_choices
from rest_demo.evaluation.comparison import Comparison, Size
from rest_demo.evaluation.measurement import Measurement
from rest_demo.evaluation.workload import Workload
from rest_demo.inputs.prompts import Prompt
from rest_demo.model.calibration import calibrate
from rest_demo.model.loading import load_model
from rest_demo.model.model import Model
from rest_demo.supply import engine
from rest_demo.supply.drafters.guard import USUAL_BUDGET

_WARM_UP_TOKENS = 12
_COPY = 8  # this many tokens in a row that are also in the prompt count as a copy of it


class Benchmark:
    """Runs `template` with each prompt and every method.

    All that it needs is loaded once, here, so every prompt meets the same version of a datastore.
    """

    def __init__(
        self,
        template: Request,
        comparison: Comparison,
        prompts: Sequence[Prompt],
        progress: Progress,
        record_choices: bool = False,
    ) -> None:
        names = comparison.drafters
        if unknown := [name for name in names if name not in DRAFTERS and name not in PEERS]:
            known = ", ".join([*DRAFTERS, *PEERS])
            raise UserError(f"There is no drafter {unknown[0]!r}. Choose from {known}.")
        if taken := [name for name in names if name in DRAFTERS and name in PEERS]:
            raise UserError(
                f"The benchmark keeps the name {taken[0]!r} for transformers' own `generate`. "
                "Set another `name` in your drafter's class."
            )
        self.prompts, self._comparison = prompts, comparison
        self._settings = settings = template.settings
        self._lanes = tuple(name for name in names if name not in PEERS)
        self._rivals = [name for name in names if name in PEERS]
        # A new drafter will be compared with `blend` at the usual budget, raced or not.
        recorded_for = ("blend", *self._lanes) if record_choices else ()
        self._recorded_for = {
            name: DRAFTERS[name]
            for name in recorded_for
            if DRAFTERS[name].uses_choices and not DRAFTERS[name].uses_draft_model
        }

        process.after_torch()
        self._model = model = load_model(template.model)
        chat = bool(model.tokenizer.chat_template) and not settings.raw
        self._requests = []
        for prompt in prompts:
            try:
                request = replace(template, prompt=prompt.for_model(chat), drafters=self._lanes)
                model.encode_prompt(request.prompt, settings)
            except UserError as error:
                raise UserError(f"{prompt.where}: {error}") from None
            self._requests.append(request)

        needed = tuple(dict.fromkeys([*self._lanes, *self._recorded_for]))
        self._stores, self._draft_model = engine.resolve(
            model, replace(self._requests[0], drafters=needed), progress
        )
        self._peers = Peers(template.model, model) if self._rivals else None
        self._header = self._warm_up(progress)

    def setup(self) -> dict[str, Any]:
        """All that the figures depend on, as plain data."""
        asked = [
            (prompt.id, prompt.category, request.prompt, prompt.later_turns)
            for prompt, request in zip(self.prompts, self._requests, strict=True)
        ]
        described = self._workload([]).as_json()
        # These are measured or chosen by timing, so they vary between starts.
        del described["created"], described["costs"]
        del described["model"]["runner"], described["model"]["graphs"]
        return described | {
            "cuda_graphs": self._requests[0].model.cuda_graphs,
            "methods": self._comparison.drafters,
            "recorded_for": list(self._recorded_for),
            "prompts": digest(asked),
        }

    def race(self, number: int) -> Finished:
        """Race one of the prompts, and then each of its later turns."""
        request, prompt = self._requests[number], self.prompts[number]
        identity = number + 1 if prompt.id is None else prompt.id
        asked = Case(category=prompt.category, id=identity, conversation=number + 1)
        # Each size is a race of its own, which keeps its own KV cache between turns.
        sizes = self._comparison.sizes
        owners = {size: ("bench", number, size) if prompt.later_turns else None for size in sizes}
        answers, measured = list[Case](), list[Measurement]()
        for turn, text in enumerate([request.prompt, *prompt.later_turns], 1):
            try:
                request = replace(request, prompt=text)
                case, found = self._race_turn(request, asked, owners)
                history = (*request.messages, Message("assistant", case.answer))
                request = replace(request, history=history)
            except UserError as error:
                raise UserError(f"{prompt.where}, turn {turn}: {error}") from None
            answers.append(self._with_choices(case))
            measured += found
        for owner in owners.values():
            kept_caches.drop(owner)
        return Finished(number, answers, measured, memory.peak_bytes(self._model.device))

    def _race_turn(
        self, request: Request, asked: Case, owners: Mapping[Size, Hashable]
    ) -> tuple[Case, list[Measurement]]:
        races = []
        for size, owner in owners.items():
            settings = replace(request.settings, draft_tokens=size)
            records = self._run(replace(request, settings=settings, cache_owner=owner))
            races.append(_Race(self._model, asked, Run.of(records)))
        first = races[0]
        measured = [first.lane("plain")]
        measured += [race.lane(name) for race in races for name in self._lanes if name != "plain"]
        if self._peers:
            measured += [first.peer(self._peers, name) for name in self._rivals]
        return first.case, measured

    def _with_choices(self, case: Case) -> Case:
        if not self._recorded_for:
            return case
        model, costs = self._model, calibrate(self._model).costs
        resources = Resources.for_model(model, self._settings, costs, self._stores)
        sizes = [*dict.fromkeys([*self._comparison.sizes, USUAL_BUDGET])]
        trials = Comparison([], sizes).trials(self._recorded_for, resources)
        return with_choices(case, model, (trial.kind(trial.resources) for trial in trials))

    def report(self, finished: Sequence[Finished]) -> dict[str, Any]:
        """The report on these prompts, which may be fewer than all."""
        measured = [result for prompt in finished for result in prompt.measurements]
        return {
            **summarise(self._comparison.by_method(measured), self._comparison),
            "unfinished_prompts": len(self.prompts) - len(finished),
            "peak_process_bytes": max(prompt.peak_process_bytes for prompt in finished),
            "weights_read_seconds": memory.weights_read_seconds(self._model),
            **self._workload([case for prompt in finished for case in prompt.answers]).as_json(),
        }

    def _workload(self, answers: list[Case]) -> Workload:
        header = self._header
        return Workload(
            answers,
            tokenizer=tokenizer_fingerprint(self._model.tokenizer),
            settings=self._settings,
            draft_tokens=tuple(self._comparison.sizes),
            datastores=header.datastores,
            model=header.model,
            hardware=header.hardware,
            costs=calibrate(self._model).costs,
            created=header.created,
        )

    def _warm_up(self, progress: Progress) -> Header:
        brief = replace(self._settings, max_new_tokens=_WARM_UP_TOKENS)
        headers = []
        for record in self._run(replace(self._requests[0], prompt="Count to ten.", settings=brief)):
            if isinstance(record, Status):
                progress(record.message, 0, None)
            elif isinstance(record, Header):
                headers.append(record)
        return headers[0]

    def _run(self, request: Request) -> Iterator[Record]:
        return engine.run_race(self._model, self._stores, self._draft_model, request)


class _Race:
    """One finished race. Its `case` has plain decoding's answer."""

    def __init__(self, model: Model, asked: Case, run: Run) -> None:
        header = run.header
        self._model, self._run, self._settings = model, run, header.settings
        self.case = replace(
            asked,
            prompt_ids=list(header.prompt_ids),
            token_ids=[token for step in run.steps("plain") for token in step.tokens],
            history=header.messages[:-1],
            prompt=header.prompt,
            answer=run.lanes["plain"].text,
        )

    def lane(self, name: str) -> Measurement:
        steps, result = self._run.steps(name), self._run.lanes[name]
        nodes = [node for step in steps for node in step.nodes]
        measured = self._measure(name, timeline(steps))
        accepted = [node.datastore or node.source for node in nodes if node.fate == "accepted"]
        return replace(
            measured,
            draft_tokens=None if name == "plain" else self._settings.draft_tokens,
            tree_sizes=[len(step.nodes) for step in steps[1:]],
            seconds=result.seconds,
            verdict=result.verdict.kind if result.verdict else "identical",
            memory_bytes=(measured.memory_bytes or 0) + result.extra_bytes,
            sources=dict(Counter(accepted)),
            guesses=[(node.estimate, node.fate == "accepted") for node in nodes],
        )

    def peer(self, peers: Peers, name: str) -> Measurement:
        answer, passes = peers.run(name, self.case.prompt_ids, self._settings)
        verdict = "identical" if answer == self.case.token_ids else "different"
        return replace(self._measure(name, passes), verdict=verdict)

    def _measure(self, name: str, passes: Timeline) -> Measurement:
        (first, first_seconds), *later = passes
        tokens = sum(count for count, _ in later)
        prompt, plain = self.case.prompt_ids, timeline(self._run.steps("plain"))
        copied = copies(prompt, self.case.token_ids)
        return Measurement(
            drafter=name,
            **Measurement.origin(self.case),
            tokens=tokens,
            tree_sizes=[0] * len(later),
            seconds=Seconds(draft=0.0, verify=sum(spent for _, spent in later), commit=0.0),
            decoding=paired_seconds(passes, plain),
            end_to_end=paired_seconds(passes, plain, prefill=True),
            uncopied=paired_seconds(passes, plain, skip=copied),
            copied_tokens=len(copied.intersection(range(first, first + tokens))),
            first_token_seconds=first_seconds,
            memory_bytes=memory.held_bytes(self._model, len(prompt) + first + tokens),
        )


def copies(prompt: Sequence[int], answer: Sequence[int]) -> set[int]:
    """The positions in the answer that repeat the prompt."""
    known = {tuple(prompt[at : at + _COPY]) for at in range(len(prompt) - _COPY + 1)}
    starts = [at for at in range(len(answer)) if tuple(answer[at : at + _COPY]) in known]
    return {position for at in starts for position in range(at, at + _COPY)}
