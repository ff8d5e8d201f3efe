"""The benchmark proper. Our lanes take turns step by step; the peers run after each prompt."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from rest_demo.bench import memory
from rest_demo.bench.measurement import Measurement, compare, copies
from rest_demo.bench.peers import PEERS, Peers
from rest_demo.bench.prompts import Prompt
from rest_demo.bench.summary import summarise
from rest_demo.drafting.registry import DRAFTERS
from rest_demo.errors import UserError
from rest_demo.model.calibration import calibrate
from rest_demo.model.loading import load_model
from rest_demo.model.model import Model
from rest_demo.progress import Progress
from rest_demo.racing import engine
from rest_demo.settings import Request
from rest_demo.tracing.records import Header, LaneResult, Result, Seconds, Status, Step
from rest_demo.tracing.trace import to_json

_WARM_UP_TOKENS = 12


def benchmark(
    template: Request, methods: Sequence[str], prompts: Sequence[Prompt], progress: Progress
) -> dict[str, Any]:
    """Run `template` with each prompt and every method, and return the report."""
    if unknown := [name for name in methods if name not in DRAFTERS and name not in PEERS]:
        known = ", ".join([*DRAFTERS, *PEERS])
        raise UserError(f"There is no drafter {unknown[0]!r}. Choose from {known}.")
    model, settings = load_model(template.model), template.settings
    lanes = tuple(dict.fromkeys(["plain", *(name for name in methods if name not in PEERS)]))
    chat = bool(model.tokenizer.chat_template) and not settings.raw
    requests = [replace(template, prompt=one.for_model(chat), drafters=lanes) for one in prompts]
    for prompt, request in zip(prompts, requests, strict=True):
        try:
            model.encode_prompt(request.prompt, settings)
        except UserError as error:
            raise UserError(f"{prompt.where}: {error}") from None
    rivals = [name for name in methods if name in PEERS]
    peers = Peers(template.model, model) if rivals else None
    brief = replace(settings, max_new_tokens=_WARM_UP_TOKENS)
    for record in engine.run(
        replace(requests[0], prompt="Count to ten.", settings=brief), progress
    ):
        if isinstance(record, Status):
            progress(record.message, 0, None)

    measurements, answers = list[Measurement](), []
    for done, (prompt, request) in enumerate(zip(prompts, requests, strict=True)):
        progress("Racing", done, len(prompts))
        header, *steps, result = (r for r in engine.run(request) if not isinstance(r, Status))
        assert isinstance(header, Header) and isinstance(result, Result)
        by_lane = {
            name: [s for s in steps if isinstance(s, Step) and s.lane == name] for name in lanes
        }
        race = _Race(model, prompt.category, list(header.prompt_ids), by_lane["plain"])
        measurements += [race.lane(name, by_lane[name], result.lanes[name]) for name in lanes]
        if peers:
            measurements += race.peers(peers, rivals, request)
        answers.append(
            {"category": prompt.category, "prompt_ids": race.prompt, "token_ids": race.answer}
        )
    progress("Racing", len(prompts), len(prompts))

    assert isinstance(header, Header)
    described = to_json(header)
    return {
        **{
            key: described[key]
            for key in ("created", "model", "hardware", "settings", "datastores")
        },
        **summarise(measurements),
        "peak_process_bytes": memory.peak_bytes(model.device),
        "weights_read_seconds": memory.weights_read_seconds(model),
        "costs": to_json(calibrate(model).costs),
        "answers": answers,
    }


class _Race:
    """One prompt, and plain decoding's answer to it."""

    def __init__(self, model: Model, category: str, prompt: list[int], plain: list[Step]) -> None:
        self._model, self._category, self.prompt = model, category, prompt
        self.answer = [token for step in plain for token in step.tokens]
        self._plain = [(len(step.tokens), step.seconds.total) for step in plain]
        self._copied = copies(prompt, self.answer)

    def lane(self, name: str, steps: list[Step], result: LaneResult) -> Measurement:
        nodes = [node for step in steps for node in step.nodes]
        measured = self._measure(name, [(len(step.tokens), step.seconds.total) for step in steps])
        accepted = [node.datastore or node.source for node in nodes if node.fate == "accepted"]
        return replace(
            measured,
            seconds=result.seconds,
            verdict=result.verdict.kind if result.verdict else "identical",
            memory_bytes=(measured.memory_bytes or 0) + result.extra_bytes,
            sources={source: accepted.count(source) for source in set(accepted)},
            guesses=[(node.estimate, node.fate == "accepted") for node in nodes],
        )

    def peers(self, peers: Peers, names: list[str], request: Request) -> Iterator[Measurement]:
        for name in names:
            answer, timeline = peers.run(name, self.prompt, request.settings)
            verdict = "identical" if answer == self.answer else "different"
            yield replace(self._measure(name, timeline), verdict=verdict)

    def _measure(self, name: str, timeline: list[tuple[int, float]]) -> Measurement:
        (first, first_seconds), *later = timeline
        tokens, pairs = (
            sum(count for count, _ in later),
            compare(timeline, self._plain, self._copied),
        )
        return Measurement(
            method=name,
            category=self._category,
            tokens=tokens,
            passes=len(later),
            seconds=Seconds(draft=0.0, verify=sum(spent for _, spent in later), commit=0.0),
            decoding=pairs["decoding"],
            end_to_end=pairs["end_to_end"],
            uncopied=pairs["uncopied"],
            copied_tokens=sum(self._copied[first : first + tokens]),
            first_token_seconds=first_seconds,
            memory_bytes=memory.held_bytes(self._model, len(self.prompt) + first + tokens),
        )
