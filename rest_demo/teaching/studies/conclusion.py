"""What a race shows, in sentences that are chosen by its numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import hypot

from rest_demo.teaching.studies.finding import count, step_cost, times

WINNERS = ("model", "retrieval", "neither")
EVEN = 0.05  # one race cannot tell apart speedups that differ by a smaller share
_COSTLY = 1 / 3  # of a target pass: three guesses then cost as much as the pass that checks them


@dataclass(frozen=True)
class Outcome:
    """How one drafter's lane did."""

    label: str
    uses_draft_model: bool
    speedup: float | None
    guessed: int
    kept: int
    tokens_per_pass: float = 1.0
    drafting: float = 0.0  # its share of the lane's time
    uses_datastores: bool = False
    draft_model_is_idle: bool = False  # the lane has one, but no guess came from it
    trees: int | None = None  # a hash, equal for lanes that made the same guesses
    noise: float = 0.0  # the standard error of its time, as a share of that time

    def beats(self, other: "Outcome") -> bool:
        """Whether it was faster because of its guesses, and by more than noise explains."""
        if self.draft_model_is_idle or not (self.guessed and self.speedup and other.speedup):
            return False
        if self.trees is not None and self.trees == other.trees:
            return False
        return self.speedup / other.speedup >= 1 + max(EVEN, 2 * hypot(self.noise, other.noise))

    @property
    def gains(self) -> bool:
        """Whether it beats plain decoding."""
        return self.beats(replace(self, speedup=1.0, trees=None))


@dataclass(frozen=True)
class DraftCost:
    """The draft model, as a share of the target model."""

    time: float  # of a plain pass
    size: float  # of the weights

    @property
    def is_overhead(self) -> bool:
        """Whether its pass is costly, and its size explains less than half of that.

        On a fast GPU a pass can be bound by kernel launches, of which a small model has as many.
        """
        return self.time > max(_COSTLY, 2 * self.size)


def explain_speedup(tokens_per_pass: float, speedup: float | None) -> str:
    if not speedup:
        return "The answer was too short to time."
    outcome = "a gain" if speedup >= 1 + EVEN else "a loss" if speedup <= 1 - EVEN else "a tie"
    return (
        f"It averaged {tokens_per_pass:.2f} tokens per pass, and a step cost "
        f"{step_cost(tokens_per_pass, speedup)} plain steps. That makes {times(speedup)} the "
        f"plain speed: {outcome}."
    )


def winner(outcomes: Sequence[Outcome]) -> str | None:
    """One of `WINNERS`, or None if no draft model was timed."""
    free, model = _rivals(outcomes)
    if not (free and free.speedup and model and model.speedup):
        return None
    return "retrieval" if free.beats(model) else "model" if model.beats(free) else "neither"


def explain_order(outcomes: Sequence[Outcome]) -> str:
    """Whether the lane that guesses best is also the fastest, and if not, why."""
    best, fastest = max(outcomes, key=lambda lane: lane.tokens_per_pass), _fastest(outcomes)
    if not (fastest and fastest.speedup and best.speedup):
        return "The answer was too short to time."
    guesses = f"“{best.label}” guessed best, with {best.tokens_per_pass:.2f} tokens per pass"
    if not fastest.beats(best):
        return f"{guesses}, and no drafter was clearly faster."
    return f"{guesses}, but “{fastest.label}” was faster, since its steps cost less."


def explain_ladder(rungs: Sequence[Outcome]) -> str:
    """Which rungs added speed, and which added none. `rungs` go from the lowest up."""
    pairs = [(lower, upper) for lower, upper in pairwise(rungs) if lower.speedup and upper.speedup]
    if not pairs:
        return "Too few rungs were timed to compare them."
    faster = [f"“{upper.label}”" for lower, upper in pairs if upper.beats(lower)]
    flat = [f"“{upper.label}”" for lower, upper in pairs if not upper.beats(lower)]
    if not faster:
        return "In this run no rung was clearly faster than the one below it."
    if not flat:
        return "In this run every rung was clearly faster than the one below it."
    return (
        f"In this run {' and '.join(faster)} clearly beat the rung below, "
        f"and {' and '.join(flat)} did not."
    )


def conclude(outcomes: Sequence[Outcome], cost: DraftCost | None) -> str:
    """How much of the gain needed a draft model."""
    free, model = _rivals(outcomes)
    fastest = _fastest(outcomes)
    if not (fastest and fastest.speedup):
        return "The answer was too short to time. Ask for a longer one."
    if not (free and free.speedup):
        ran = f"{fastest.label} ran at {times(fastest.speedup)}"
        return f"{ran}. Every drafter in this race used a draft model."
    is_best = fastest.gains and fastest.beats(free) and (not model or fastest.beats(model))
    if is_best:  # only a lane with both can beat the best of each kind
        share = max(free.speedup - 1, 0) / (fastest.speedup - 1)
        alone = f", and the draft model alone at {times(model.speedup)}" if model else ""
        return (
            f"Retrieval and the draft model did best together, at {times(fastest.speedup)}. "
            f"{free.label} gave {share:.0%} of that gain with no second model: it ran at "
            f"{times(free.speedup)}{alone}."
        )
    ours = f"{free.label} ran at {times(free.speedup)} with no second model"
    if not model or not model.speedup or not cost:
        return f"{ours}."
    price = f"{cost.time:.0%} of a target pass"
    overhead = ""
    if cost.is_overhead:
        size = f"The draft model is only {cost.size:.0%} of the size"
        overhead = f" {size}, so most of that time is overhead."
    if not model.guessed:
        return (
            "The draft model never guessed, so this race cannot show how well it guesses. "
            f"Each guess would cost {price}.{overhead} {ours}."
        )

    both = f"{ours}, and the draft model at {times(model.speedup)}."
    guesses = count(model.guessed, "guess", "guesses")
    cause = f"The draft model made {guesses}, of which {model.kept:,} were kept. "
    cause += f"Each guess cost {price}.{overhead}"
    if not (free.gains or model.gains):
        return f"Neither gained much over plain decoding here. {both} {cause}"
    if not (model.beats(free) or free.beats(model)):
        return f"The two are too close to name a winner. {both} {cause}"
    if free.beats(model):
        if cost.is_overhead:
            return f"This machine holds the draft model back. {both} {cause}"
        return f"None of the gain needed a draft model here. {both} {cause}"
    if not free.gains:
        return f"The gain needed the draft model here. {both}"
    share = (free.speedup - 1) / (model.speedup - 1)
    return f"{free.label} alone gave {share:.0%} of the draft model’s gain. {both}"


def _rivals(outcomes: Sequence[Outcome]) -> tuple[Outcome | None, Outcome | None]:
    """The fastest lane with no second model, and the fastest with one and no datastore."""
    return (
        _fastest(lane for lane in outcomes if not lane.uses_draft_model),
        _fastest(lane for lane in outcomes if lane.uses_draft_model and not lane.uses_datastores),
    )


def _fastest(outcomes: Iterable[Outcome]) -> Outcome | None:
    """A lane whose draft model was idle ran as another drafter would, so it comes last."""
    return max(
        outcomes,
        key=lambda outcome: (not outcome.draft_model_is_idle, outcome.speedup or 0),
        default=None,
    )
