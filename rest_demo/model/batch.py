"""Plain decoding of many prompts at once, for making a corpus. No race uses it."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from rest_demo.model import hardware
from rest_demo.model.sampling import Sampler

if TYPE_CHECKING:
    from rest_demo.model.runner import Runner


@torch.inference_mode()
def generate_batch(
    runner: "Runner",
    device: torch.device,
    prompts: Sequence[Sequence[int]],
    sampler: Sampler,
    end_tokens: frozenset[int],
) -> Iterator[tuple[int, list[int]]]:
    """Yield (index of a prompt, its answer) as each ends. An ended answer leaves the batch.

    A row is laid out as [start that all share][padding][rest of the prompt][answer].
    """
    cache = runner.new_cache()

    def run(tokens: Tensor, positions: Tensor, visible: Tensor | None) -> Tensor:
        with hardware.steady_attention(device):
            return runner(tokens, positions, visible, cache, 1)[:, 0]

    starts = zip(*(prompt[:-1] for prompt in prompts), strict=False)
    shared = len(list(takewhile(lambda column: len(set(column)) == 1, starts)))
    if shared:  # usually the system prompt, which is then computed only once
        start = torch.tensor([prompts[0][:shared]], device=device)
        run(start, torch.arange(shared, device=device)[None], None)
    cache.select([0] * len(prompts))
    longest = max(map(len, prompts))
    gaps = [longest - len(prompt) for prompt in prompts]
    rows = [[0] * gap + list(prompt[shared:]) for gap, prompt in zip(gaps, prompts, strict=True)]
    tokens = torch.tensor(rows, device=device)
    padding = torch.tensor(gaps, device=device)[:, None]
    indices, texts = list(range(len(prompts))), [list(prompt) for prompt in prompts]
    ended: set[int] = set()
    while len(ended) < len(prompts):
        columns = torch.arange(cache.length + tokens.shape[1], device=device)
        new = columns[cache.length :]
        real = (columns < shared) | (columns >= shared + padding)
        visible = (columns <= new[:, None]) & real[:, None] | (columns == new[:, None])
        logits = run(tokens, (new - padding).clamp(min=0), visible)
        chosen = sampler.choose(logits, [texts[index] for index in indices])
        tokens = torch.tensor(chosen, device=device)[:, None]
        for index, token in zip(indices, chosen, strict=True):
            texts[index].append(token)
            answer = texts[index][len(prompts[index]) :]
            done = token in end_tokens or len(answer) == sampler.settings.max_new_tokens
            if done and index not in ended:
                ended.add(index)
                yield index, answer
        going = [row for row, index in enumerate(indices) if index not in ended]
        if 0 < len(going) < 0.92 * len(indices):  # dropping rows copies the cache, so do it seldom
            cache.select(going)
            tokens, padding = tokens[going], padding[going]
            indices = [indices[row] for row in going]
