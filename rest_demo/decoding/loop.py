"""The decoding loop. Every lane runs it: plain decoding is a drafter that guesses nothing."""

from collections.abc import Iterator
from dataclasses import dataclass

from torch import Tensor

from rest_demo.decoding.acceptance import Acceptance, accept
from rest_demo.decoding.text import Text
from rest_demo.drafting.drafter import Drafter
from rest_demo.drafting.tree import DraftTree
from rest_demo.model.hardware import now
from rest_demo.model.model import Model
from rest_demo.model.sampling import Sampler
from rest_demo.tracing.records import Seconds


@dataclass(frozen=True)
class Pass:
    """What one step did, in tensors. `recorder.py` makes a `Step` of it, off the clock."""

    tree: DraftTree
    logits: Tensor  # [1 + nodes, vocabulary]
    accepted: Acceptance
    pieces: list[str]  # one for each token that the text took
    seconds: Seconds


def decode(model: Model, drafter: Drafter, text: Text, sampler: Sampler) -> Iterator[Pass]:
    """Write `text` to its end, a pass at a time. The first pass reads the prompt."""
    sequence = model.new_sequence()  # its KV cache holds all of the text but the last token
    while not text.finish_reason:
        tokens, started = text.tokens, now(model.device)

        # 1. Match, and 2. Draft: look the text's suffix up, and grow a tree of what follows it.
        if sequence.length:
            space = model.context_limit - len(tokens)
            tree = drafter.draft(tokens).within(text.room - 1, space, model.vocabulary)
        else:
            drafter.start(tokens)
            tree = DraftTree()
        drafted = now(model.device)

        # 3. Verify: one pass gives the model's next-token logits after the text and every node.
        logits = sequence.verify(tokens[sequence.length :], tree.tokens, tree.parents)
        verified = now(model.device)

        # 4. Commit: keep the path that the model agrees with, and one token of its own.
        accepted = accept(tree, logits, tokens, sampler)
        sequence.keep(accepted.path)
        committed = now(model.device)
        drafter.observe(tokens, tree, logits, accepted.path)
        observed = now(model.device)
        pieces = text.extend([tree.nodes[node].token for node in accepted.path] + [accepted.own])

        seconds = Seconds(
            draft=(drafted - started) + (observed - committed),
            verify=verified - drafted,
            commit=(committed - verified) + (now(model.device) - observed),
        )
        yield Pass(tree, logits, accepted, pieces, seconds)
