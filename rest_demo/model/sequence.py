"""One text on its way through the model: plain passes, tree passes, and the KV cache they share."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from rest_demo import interrupt
from rest_demo.model.rows import ancestry, row
from rest_demo.model.runner import Runner

_CHUNK = 1024  # a long prompt goes in pieces, since its mask grows with the square


class TokenSequence:
    def __init__(self, runner: Runner, device: torch.device) -> None:
        self._runner, self._device = runner, device
        self._cache = runner.new_cache()
        self._root = 0  # the row, and the position, of the last tree's root

    @property
    def length(self) -> int:
        return self._cache.length

    @torch.inference_mode()
    def extend(self, tokens: Sequence[int]) -> Tensor:
        """Append tokens. Returns the logits after the last: [1, vocabulary]."""
        for start in range(0, len(tokens), _CHUNK):
            interrupt.check()
            chunk = tokens[start : start + _CHUNK]
            inputs = self._tensor([chunk, range(self.length, self.length + len(chunk))])
            logits = self._runner(inputs[:1], inputs[1:], None, self._cache, 1)
        return logits[0]

    @torch.inference_mode()
    def verify(
        self, unread: Sequence[int], tokens: Sequence[int], parents: Sequence[int]
    ) -> Tensor:
        """One pass over a tree whose root is the last unread token.

        Returns the logits after the root and after each node: [1 + nodes, vocabulary].
        """
        self._root = self.length + len(unread) - 1
        if not tokens:
            return self.extend(unread)
        if len(unread) > 1:
            self.extend(unread[:-1])
        sees = ancestry(parents)
        positions = self._root + sees.sum(1) - 1  # a node's position follows from its depth
        visible = np.concatenate([np.ones((len(sees), self._root), dtype=bool), sees], axis=1)
        inputs = self._tensor([[unread[-1], *tokens], positions.tolist()])
        mask = torch.from_numpy(visible).to(self._device)[None]
        return self._runner(inputs[:1], inputs[1:], mask, self._cache, len(sees))[0]

    @torch.inference_mode()
    def keep(self, path: Sequence[int]) -> None:
        """Forget the last tree, but for its root and these nodes."""
        self._cache.keep(self._root + 1, [self._root + row(node) for node in path])

    @torch.inference_mode()
    def rewind(self, length: int) -> None:
        self._cache.keep(length, [])

    def _tensor(self, rows: list[Sequence[int]]) -> Tensor:
        return torch.tensor([list(row) for row in rows], device=self._device)
