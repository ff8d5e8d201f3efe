"""A race on random weights, which replays answers that a real model wrote.

The passes, the drafter and the clocks are real. Only the model's choice is forced: after each
pass, the recorded token's logit is raised above all others.
"""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from rest_demo.base.costs import Calibration
from rest_demo.base.paths import ASSETS
from rest_demo.base.settings import Request, Settings
from rest_demo.core.datastore.store import Datastore
from rest_demo.core.drafting.tree import DraftNode, DraftTree
from rest_demo.core.records import Result
from rest_demo.model.model import Model
from rest_demo.model.rows import last_row
from rest_demo.model.sequence import TokenSequence
from rest_demo.supply import engine

ANSWERS = ASSETS / "workloads" / "answers.json"  # written by scripts/recording/record_answers.py
_SECONDS = 60  # no further answer is begun after this long
_RAISED = 1000.0


@dataclass
class Totals:
    """One lane's totals over all answers, without their prefills."""

    tokens: int = 0
    passes: int = 0
    seconds: float = 0.0
    draft_seconds: float = 0.0


@dataclass(frozen=True)
class ShapeRace:
    written_by: str
    answers: int
    lanes: dict[str, dict[str, Totals]]  # by mode, and then by drafter


def replay_race(
    model: Model, stores: Sequence[Datastore], modes: Mapping[str, Calibration]
) -> ShapeRace:
    """Race `blend` against plain decoding in each mode, answer by answer."""
    recorded = json.loads(ANSWERS.read_text(encoding="utf-8"))
    models = {mode: _ReplayingModel(model, found) for mode, found in modes.items()}
    lanes = {mode: {"blend": Totals(), "plain": Totals()} for mode in modes}
    began, done = time.perf_counter(), 0
    for case in recorded["answers"]:
        answer = model.tokenizer.encode(case["answer"], add_special_tokens=False)
        request = Request(case["prompt"], Settings(max_new_tokens=len(answer)))
        for mode, replaying in models.items():
            replaying.whole = model.encode_prompt(request.prompt, request.settings) + answer
            *_, result = engine.run_race(replaying, stores, None, request)
            assert isinstance(result, Result)
            for name, lane in result.lanes.items():
                assert list(lane.token_ids) == answer
                totals = lanes[mode][name]
                totals.tokens += len(answer) - 1
                totals.passes += lane.passes
                totals.seconds += lane.seconds.total
                totals.draft_seconds += lane.seconds.draft
        done += 1
        if time.perf_counter() - began > _SECONDS:
            break
    return ShapeRace(recorded["generated_by"], done, lanes)


class _ReplayingModel(Model):
    """The same runner with another calibration. It is forced to write the tokens in `whole`."""

    def __init__(self, model: Model, calibration: Calibration) -> None:
        vars(self).update(vars(model))
        self.calibration = calibration
        self.whole: list[int] = []

    def eager_sequence(self, chain: bool) -> TokenSequence:
        return _ReplayingSequence(super().eager_sequence(chain), self)

    def static_sequence(self) -> TokenSequence:
        return _ReplayingSequence(super().static_sequence(), self)


class _ReplayingSequence(TokenSequence):
    def __init__(self, real: TokenSequence, model: _ReplayingModel) -> None:
        self._real, self._model = real, model

    @property
    def length(self) -> int:
        return self._real.length

    def fork(self) -> "_ReplayingSequence":
        return _ReplayingSequence(self._real.fork(), self._model)

    def extend(self, tokens: Sequence[int]) -> Tensor:
        return self.verify(tokens, [], [])

    @torch.inference_mode()
    def verify(
        self, unread: Sequence[int], tokens: Sequence[int], parents: Sequence[int]
    ) -> Tensor:
        ahead = self._model.whole[self.length + len(unread) :]
        logits = self._real.verify(unread, tokens, parents)
        tree = DraftTree([DraftNode(*node) for node in zip(parents, tokens, strict=True)])

        def put_in_its_mouth(path: list[int]) -> int:
            if len(path) >= len(ahead):
                return -1  # no token, which ends the walk
            logits[last_row(path), ahead[len(path)]].fill_(_RAISED)
            return ahead[len(path)]

        tree.walk(put_in_its_mouth)
        return logits

    def keep(self, path: Sequence[int]) -> None:
        self._real.keep(path)

    def rewind(self, length: int) -> None:
        self._real.rewind(length)
