"""Trying a drafter on an answer that is already known, with no model.

Under greedy and `coupled` decoding the answer does not depend on the drafter, so a replay accepts
exactly what a run would. This module and its imports need only numpy, so a browser can run them.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from rest_demo.base.costs import CostCurve
from rest_demo.core.drafting.drafter import Drafter, Resources
from rest_demo.core.drafting.tree import DraftTree
from rest_demo.core.records import Seconds
from rest_demo.evaluation.case import Case
from rest_demo.evaluation.measurement import Measurement
from rest_demo.model.rows import Choices

NO_COSTS = CostCurve((0, 1), (1.0, 1.0))  # for trees of a fixed size, which need no cost curve


class ReplayedStep(NamedTuple):
    """One pass. As in a run, the first is the prefill, which has no tree."""

    position: int  # in the answer, of the first token that it writes
    tree: DraftTree
    path: list[int]  # the accepted nodes, which the bonus token follows
    draft_seconds: float
    choices: Sequence[Choices]  # those given to the drafter
    dropped: int = 0  # nodes that were left out because their token is negative

    @property
    def match(self) -> int:
        """The length of the longest suffix that the drafter found."""
        return max((suffix.length for suffix in self.tree.suffixes), default=0)


class Trial(NamedTuple):
    """A drafter to try. A new one is made for each answer, as in a run."""

    kind: Callable[[Resources], Drafter]
    resources: Resources
    name: str = ""


class Replay(NamedTuple):
    """One trial on one answer."""

    trial: Trial
    case: Case
    steps: list[ReplayedStep]

    def measured(self) -> Measurement:
        """Its passes have no time yet: `Machine.project` adds that."""
        name, resources = self.trial.name, self.trial.resources
        steps = self.steps[1:]
        choices = [row for step in steps for row in step.choices]
        return Measurement(
            drafter=name,
            draft_tokens=None if name == "plain" else resources.settings.draft_tokens,
            **Measurement.origin(self.case),
            tokens=sum(len(step.path) + 1 for step in steps),
            tree_sizes=[len(step.tree.nodes) for step in steps],
            seconds=Seconds(sum(step.draft_seconds for step in steps), 0.0, 0.0),
            sources=Counter(step.tree.nodes[node].source for step in steps for node in step.path),
            guesses=[
                (node.estimate, index in step.path)
                for step in steps
                for index, node in enumerate(step.tree.nodes)
            ],
            wanted_choices=len(choices),
            missing_choices=choices.count({}),
        )


def replay_all(trials: Sequence[Trial], cases: Iterable[Case]) -> Iterator[Replay]:
    """Every trial meets an answer before any meets the next, so that all are timed alike."""
    for case in cases:
        for trial in trials:
            yield Replay(trial, case, list(replay_steps(trial.kind(trial.resources), case)))


def replay_steps(
    drafter: Drafter,
    case: Case,
    top_choices: Callable[[int, DraftTree], list[Choices]] | None = None,
) -> Iterator[ReplayedStep]:
    """`top_choices` takes the place of the choices that are recorded with the case."""
    size = drafter.settings.draft_tokens
    if size == "auto":  # a tree may be as large as the largest whose cost is known
        size = drafter.resources.costs.nodes[-1]
    top_choices = top_choices or case.top_choices
    answer, position = case.token_ids, 0
    drafter.start(list(case.prompt_ids))
    while position < len(answer):
        tokens = case.text[: len(case.prompt_ids) + position]
        began = time.perf_counter()
        tree = drafter.draft(tokens) if position else DraftTree()
        dropped = sum(node.token < 0 for node in tree.nodes)
        tree = tree.within(depth=len(answer) - position - 1, size=size, vocabulary=sys.maxsize)
        seconds = time.perf_counter() - began

        path = _accepted(tree, answer[position:])
        choices = top_choices(len(tokens), tree) if drafter.uses_choices else []

        began = time.perf_counter()
        drafter.observe(tokens, tree, None, path)
        if drafter.uses_choices:
            drafter.observe_choices(tokens, tree, choices, path)
        seconds += time.perf_counter() - began
        yield ReplayedStep(position, tree, path, seconds, choices, dropped)
        position += len(path) + 1


def _accepted(tree: DraftTree, written: Sequence[int]) -> list[int]:
    path, _ = tree.walk(lambda accepted: written[len(accepted)])
    return path
