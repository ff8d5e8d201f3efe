"""Choosing the answers to replay: at random with a seed, and from every category."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from rest_demo.evaluation.case import Case
from rest_demo.evaluation.estimate.conversations import Answer
from rest_demo.evaluation.estimate.split import Asked

_FEWEST_OF_A_CATEGORY = 2
_FEWEST_ANSWERS = 10
_PROMPT_COST = 1 / 100  # the time that a drafter takes over a prompt's token, in answer tokens
_ANSWER_COST = 5  # the time that any answer takes, however short


def effort(case: Case) -> float:
    """How long it takes to replay, in answer tokens."""
    return _ANSWER_COST + len(case.token_ids) + _PROMPT_COST * len(case.prompt_ids)


@dataclass(frozen=True)
class Sample:
    """The cases are ordered so that any number of the first ones is a stratified sample too."""

    cases: list[Case]
    population: Counter[str]  # the answers that there were to choose from, by category

    def weights(self) -> list[float]:
        """How many answers each case stands for."""
        taken = Counter(case.category for case in self.cases)
        return [self.population[case.category] / taken[case.category] for case in self.cases]

    def within(self, tokens: float) -> "Sample":
        return _take(self.cases, self.population, tokens)


def draw(
    asked: Sequence[Asked], encode: Callable[[Answer], Case], tokens: float, seed: int
) -> Sample:
    """Answers of about this many tokens in all. Only those that are drawn are tokenized."""
    population = Counter(conversation.category for conversation, _ in asked)
    seen = Counter[str]()
    queue = []
    for conversation, answer in random.Random(seed).sample(asked, len(asked)):
        category = conversation.category
        seen[category] += 1
        is_first = seen[category] <= _FEWEST_OF_A_CATEGORY
        place = 0 if is_first else seen[category] / population[category]
        queue.append((place, conversation, answer))
    cases = (
        replace(encode(answer), category=conversation.category, conversation=conversation.position)
        for _, conversation, answer in sorted(queue, key=lambda queued: queued[0])
    )
    return _take(cases, population, tokens)


def _take(cases: Iterable[Case], population: Counter[str], tokens: float) -> Sample:
    fewest = max(_FEWEST_ANSWERS, _FEWEST_OF_A_CATEGORY * len(population))
    taken: list[Case] = []
    for case in cases:
        taken.append(case)
        tokens -= effort(case)
        if tokens <= 0 and len(taken) >= fewest:
            break
    return Sample(taken, population)
