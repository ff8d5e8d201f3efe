"""Whether a lane wrote what plain decoding wrote, and if not, why.

A pass over many tokens rounds differently from a pass over one, so two nearly equal logits can
swap. Rounding is measured with plain passes only, so a bug in the tree pass cannot pass for it.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from rest_demo.core.decoding.acceptance import draws_differently
from rest_demo.core.records import Verdict
from rest_demo.model.model import Model
from rest_demo.model.sampling import Sampler
from rest_demo.model.sequence import TokenSequence

# All chosen by hand. `tests/core/decoding/test_verdict.py` checks them on real rounding.
_REREAD = 8  # how many of the last tokens are read again, to see what rounding does
_PASS_SIZES = (1, 3, 8)  # the sizes of the passes that read them
_RIVALS = 16  # the likeliest tokens, whose logits are watched
_MARGIN = 2  # a safety factor, since a few readings may miss the worst case
_NEGLIGIBLE = 1e-4  # a logit gap that changes a token's odds by 0.01%


def judge(
    model: Model, sampler: Sampler, prompt: list[int], answer: Sequence[int], plain: Sequence[int]
) -> Verdict:
    """Compare two answers. After a near-tie, the rest of `answer` is checked token by token."""
    if list(answer) == list(plain):
        return Verdict("identical", f"Identical to plain decoding, all {len(plain):,} tokens.")
    shared = min(len(answer), len(plain))
    split = next((at for at in range(shared) if answer[at] != plain[at]), shared)
    if draws_differently(sampler):
        message = (
            f"The same distribution, but a different draw from token {split + 1} on, as rejection "
            "sampling should give. Speeds are compared at equal token counts."
        )
        return Verdict("different_draw", message, split)
    if split == shared:
        return _mismatch(split, None)

    sequence, dtype = model.new_sequence(), getattr(torch, model.info.dtype)
    gaps = []
    for at in range(split, len(answer)):
        history = [*prompt, *answer[:at]]
        logits = sequence.extend(history[sequence.length :]).to(torch.float32, copy=True)
        (expected,) = sampler.choose(logits, [history])
        other = plain[at] if at == split else expected
        if answer[at] == other:
            continue
        gaps.append(abs(float(logits[0, answer[at]] - logits[0, other])))
        bound = rounding_bound(sequence, history, logits, dtype)
        for token in (answer[at], other):
            if not _within_reach(token, expected, logits, bound, sampler, history):
                return _mismatch(at, gaps[-1])
    message = (
        f"Split by {model.info.dtype} rounding at token {split + 1}, a near-tie (logit gap "
        f"{gaps[0]:.2g}). The rest was checked against the model. Speeds are compared at equal "
        "token counts."
    )
    return Verdict("near_tie", message, split, gaps[0])


def rounding_bound(
    sequence: TokenSequence, history: list[int], logits: Tensor, dtype: torch.dtype
) -> float:
    """How far rounding can move the gap between two of `logits`, which follow `history`.

    It is measured at this position, since some are far more sensitive than others. `sequence`
    holds `history`, before and after.
    """
    rivals = logits[0].topk(min(_RIVALS, logits.shape[1])).indices
    # No measurement is finer than the spacing of the dtype's numbers.
    moves = [torch.finfo(dtype).eps * abs(float(logits.max()))]
    for size in _PASS_SIZES:
        sequence.rewind(max(0, len(history) - _REREAD))
        while sequence.length < len(history):
            again = sequence.extend(history[sequence.length :][:size])
        errors = (again - logits)[0, rivals]
        moves.append(float(errors.max() - errors.min()))
    return max(_MARGIN * max(moves), _NEGLIGIBLE)


def _within_reach(
    token: int, winner: int, logits: Tensor, bound: float, sampler: Sampler, history: list[int]
) -> bool:
    """Whether `token` would be chosen instead of `winner` if some logits were `bound` higher."""
    ids = torch.arange(logits.shape[1], device=logits.device)
    ways = (
        ids == token,  # it overtakes the winner
        logits <= logits[0, token],  # it gets inside top-p
        ids != winner,  # the winner drops out of top-k
        (ids == token) | (logits > logits[0, winner]),  # the winner drops out of top-p
    )
    return token == winner or any(
        sampler.choose(logits + bound * raised, [history]) == [token] for raised in ways
    )


def _mismatch(position: int, gap: float | None) -> Verdict:
    message = f"Mismatch at token {position + 1}, which rounding does not explain. This is a bug."
    return Verdict("mismatch", message, position, gap)
