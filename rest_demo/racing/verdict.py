"""Whether a lane wrote what plain decoding wrote, and if not, why."""

from collections.abc import Sequence

import torch

from rest_demo.model.model import Model
from rest_demo.model.sampling import Sampler
from rest_demo.model.selfcheck import TOLERANCE
from rest_demo.tracing.records import Verdict


def judge(
    model: Model, sampler: Sampler, prompt: list[int], answer: Sequence[int], plain: Sequence[int]
) -> Verdict:
    if list(answer) == list(plain):
        return Verdict("identical", f"Identical to plain decoding, all {len(plain):,} tokens.")
    shared = min(len(answer), len(plain))
    at = next((index for index in range(shared) if answer[index] != plain[index]), shared)
    if sampler.settings.acceptance == "rejection" and not sampler.greedy:
        message = (
            f"The same distribution, but a different draw from token {at + 1} on, as rejection "
            "sampling should give. Speeds are compared at equal token counts."
        )
        return Verdict("different_draw", message, at)
    gap = None
    if at < shared:
        history, pair = [*prompt, *plain[:at]], (answer[at], plain[at])
        logits = model.new_sequence().extend(history).float()
        gap = abs(float(logits[0, pair[0]] - logits[0, pair[1]]))
        slack = TOLERANCE[model.info.dtype] * float(logits.abs().max()) / 4
        if all(_within_reach(token, logits, slack, sampler, history) for token in pair):
            message = (
                f"Split by {model.info.dtype} rounding at token {at + 1}, a near-tie (logit gap "
                f"{gap:.2g}). Speeds are compared at equal token counts."
            )
            return Verdict("near_tie", message, at, gap)
    message = f"Mismatch at token {at + 1}, which rounding does not explain. This is a bug."
    return Verdict("mismatch", message, at, gap)


def _within_reach(
    token: int, logits: torch.Tensor, slack: float, sampler: Sampler, history: list[int]
) -> bool:
    """Whether the sampler would choose `token` if no logit were off by more than `slack`."""
    favoured = logits - slack
    favoured[0, token] += 2 * slack
    # Rounding may also move the edge of top-p past the rival, either way.
    peak = logits == logits.max()
    nudged = [favoured, favoured + 2 * slack * (peak & (favoured < logits))]
    return any(sampler.choose(row, [history])[0] == token for row in nudged)
