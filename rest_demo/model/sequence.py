"""One text on its way through the model: plain passes, tree passes, and the KV cache they share."""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np
import torch
from torch import Tensor

from rest_demo.base import interrupt
from rest_demo.model import hardware
from rest_demo.model.rows import ancestry, row
from rest_demo.model.runner import Cache, Runner

# A long prompt is read in chunks. That keeps the mask small, and Stop can act between chunks.
_CPU_CHUNK, _GPU_CHUNK = 240, 1024


class TokenSequence:
    def __init__(self, runner: Runner, device: torch.device, cache: Cache | None = None) -> None:
        self._runner, self._device = runner, device
        self._cache = cache or runner.new_cache()
        self._root = 0  # the last tree's root: its index in the cache, which is also its position

    @property
    def length(self) -> int:
        return self._cache.length

    @property
    def nbytes(self) -> int:
        return self._cache.nbytes

    @torch.inference_mode()
    def fork(self) -> Self:
        """Another sequence with the same text, and a cache of its own."""
        other = copy(self)
        other._cache = self._cache.copy()
        return other

    @torch.inference_mode()
    def extend(self, tokens: Sequence[int]) -> Tensor:
        """Append tokens. Returns the logits after the last: [1, vocabulary]."""
        chunk = _CPU_CHUNK if self._device.type == "cpu" else _GPU_CHUNK
        with hardware.steady_attention(self._device):
            for start in range(0, len(tokens), chunk):
                interrupt.check()
                logits = self._chain_pass(tokens[start : start + chunk])
        return logits

    @torch.inference_mode()
    def verify(
        self, unread: Sequence[int], tokens: Sequence[int], parents: Sequence[int]
    ) -> Tensor:
        """One pass over a tree. `unread` is the text that the cache lacks, and ends in the root.

        Returns the logits after the root and after each node: [1 + nodes, vocabulary].
        """
        self._root = self.length + len(unread) - 1
        if not tokens:
            return self.extend(unread)
        if len(unread) > 1:
            self.extend(unread[:-1])
        with hardware.steady_attention(self._device):
            return self._tree_pass([unread[-1], *tokens], parents)

    @torch.inference_mode()
    def keep(self, path: Sequence[int]) -> None:
        """Drop the last tree from the KV cache, except for its root and the nodes of `path`."""
        self._cache.keep(self._root + 1, [self._root + row(node) for node in path])

    @torch.inference_mode()
    def rewind(self, length: int) -> None:
        self._cache.keep(length, [])

    def _chain_pass(self, tokens: Sequence[int], last: int = 1) -> Tensor:
        inputs = self._tensor([tokens, range(self.length, self.length + len(tokens))])
        return self._runner(inputs[:1], inputs[1:], None, self._cache, last)[0]

    def _tree_pass(self, tokens: Sequence[int], parents: Sequence[int]) -> Tensor:
        """`tokens` begins with the root."""
        sees = ancestry(parents)
        positions = self.length + sees.sum(1) - 1  # a node's position follows from its depth
        visible = np.concatenate([np.ones((len(sees), self.length), dtype=bool), sees], axis=1)
        inputs = self._tensor([tokens, positions.tolist()])
        mask = torch.from_numpy(visible).to(self._device, non_blocking=self._device.type == "cuda")
        return self._runner(inputs[:1], inputs[1:], mask[None], self._cache, len(sees))[0]

    def _tensor(self, rows: list[Sequence[int]]) -> Tensor:
        on_host = torch.tensor([list(values) for values in rows])
        return on_host.to(self._device, non_blocking=self._device.type == "cuda")
