"""The decoding loop. Every lane runs it: plain decoding is a drafter that guesses nothing.

After every pass, the last one included, the sequence's KV cache holds all of the text but its
last token. `reference.py` has the same loop with nothing around it.
"""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Protocol

from torch import Tensor

from rest_demo.core.decoding.acceptance import Acceptance, accept
from rest_demo.core.decoding.stopwatch import Stopwatch
from rest_demo.core.drafting.drafter import Drafter
from rest_demo.core.drafting.tree import DraftTree
from rest_demo.core.records import FinishReason, Seconds
from rest_demo.model.model import Model
from rest_demo.model.sampling import Sampler
from rest_demo.model.sequence import TokenSequence


class Output(Protocol):
    """The text that the loop writes to, such as the `Text` of a lane."""

    tokens: list[int]  # the prompt, and all that was written
    finish_reason: FinishReason | None

    @property
    def room(self) -> int:
        """How many more tokens may be written."""

    def extend(self, tokens: list[int]) -> list[str]:
        """Add tokens, stopping if the answer ends. Returns a piece of text for each one added."""


@dataclass(frozen=True)
class Pass:
    """The raw result of one step. `tracing/recorder.py` turns it into a `Step`, off the clock."""

    tree: DraftTree
    logits: Tensor  # [1 + nodes, vocabulary]
    accepted: Acceptance
    pieces: list[str]  # the text of each token that was written
    seconds: Seconds


def run_passes(
    model: Model, sequence: TokenSequence, drafter: Drafter, text: Output, sampler: Sampler
) -> Generator[Pass, None, None]:
    """Run passes until the answer ends. `sequence` is empty, or holds a prefix of the prompt."""
    yield prefill(model, sequence, drafter, text, sampler)
    while not text.finish_reason:
        yield step(model, sequence, drafter, text, sampler)


def prefill(
    model: Model, sequence: TokenSequence, drafter: Drafter, text: Output, sampler: Sampler
) -> Pass:
    """Read the prompt, and write the first token. Nothing is guessed yet."""
    watch, tokens, no_tree = Stopwatch(model.device), text.tokens, DraftTree()
    drafter.start(tokens)
    watch.lap("draft")

    logits = sequence.extend(tokens[sequence.length :])
    watch.lap("verify", wait=True)

    accepted = accept(no_tree, logits, tokens, sampler)
    watch.lap("commit")
    _report(model, drafter, tokens, no_tree, logits, accepted.path)
    watch.lap("draft")
    pieces = text.extend([accepted.bonus])
    watch.lap("commit", wait=True)
    return Pass(no_tree, logits, accepted, pieces, watch.seconds)


def step(
    model: Model, sequence: TokenSequence, drafter: Drafter, text: Output, sampler: Sampler
) -> Pass:
    """One pass of the model, which writes one token and every guess before it that was right."""
    watch, tokens = Stopwatch(model.device), text.tokens

    # 1. Match, and 2. Draft: look the text's suffix up, and grow a tree of what follows it.
    tree = drafter.draft(tokens)
    if model.chains_only:
        tree = tree.best_chain()
    tree = tree.within(
        depth=text.room - 1,  # the bonus token needs a place too
        size=model.context_limit - len(tokens),
        vocabulary=model.vocabulary,
    )
    watch.lap("draft")

    # 3. Verify: one pass gives the model's next-token logits after the text and every node.
    logits = sequence.verify(tokens[-1:], tree.tokens, tree.parents)
    watch.lap("verify", wait=True)

    # 4. Commit: keep the path that the model agrees with, and the bonus token that it adds.
    accepted = accept(tree, logits, tokens, sampler)
    watch.lap("commit")
    _report(model, drafter, tokens, tree, logits, accepted.path)
    watch.lap("draft")
    pieces = text.extend([tree.nodes[node].token for node in accepted.path] + [accepted.bonus])
    sequence.keep(accepted.path[: len(pieces) - 1])  # the answer may have ended inside the path
    watch.lap("commit", wait=True)
    return Pass(tree, logits, accepted, pieces, watch.seconds)


def _report(
    model: Model,
    drafter: Drafter,
    tokens: list[int],
    tree: DraftTree,
    logits: Tensor,
    path: list[int],
) -> None:
    """Tell the drafter how its guesses fared."""
    drafter.observe(tokens, tree, logits, path)
    if drafter.uses_choices:
        drafter.observe_choices(tokens, tree, model.top_choices(logits), path)
