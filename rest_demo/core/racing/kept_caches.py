"""KV caches that are kept from one turn of a conversation for the next.

A cache only saves time, so any may be dropped at any moment. An owner has at most one cache.
"""

import threading
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from rest_demo.base.errors import UserError
from rest_demo.base.settings import Settings
from rest_demo.model.rows import shared_start

if TYPE_CHECKING:
    from rest_demo.model.model import Model
    from rest_demo.model.sequence import TokenSequence

MOST_BYTES, MOST_CACHES = 512 * 2**20, 64  # for each model; the least recently used is dropped


@dataclass(frozen=True)
class _Kept:
    tokens: Sequence[int]  # the tokens that the cache holds
    sequence: "TokenSequence"


_kept: "WeakKeyDictionary[Model, dict[Hashable, _Kept]]" = WeakKeyDictionary()
_template_starts: "WeakKeyDictionary[Model, _Kept | None]" = WeakKeyDictionary()
_lock = threading.Lock()


def take(model: "Model", owner: Hashable, prompt: Sequence[int]) -> "TokenSequence":
    """A sequence that has read the cached part of the prompt, but never the prompt's last token.

    A chat template need not render an earlier turn as it was written, so tokens are compared.
    """
    with _lock:
        kept = _kept.get(model, {}).pop(owner, None)
    if kept is None:
        kept = _template_start(model)
        kept = _Kept(kept.tokens, kept.sequence.fork()) if kept else _Kept((), model.new_sequence())
    kept.sequence.rewind(shared_start(kept.tokens, prompt[:-1]))
    return kept.sequence


def _template_start(model: "Model") -> _Kept | None:
    """The cache of what the chat template puts before every question, such as a system prompt.

    It holds no visitor's text. A GPU reads so short a text in no time, so only a CPU keeps it.
    """
    if model not in _template_starts:
        _template_starts[model] = None
        if model.device.type == "cpu" and not model.uses_graphs:
            with suppress(UserError):
                first, second = (model.encode_prompt(text, Settings()) for text in "ab")
                if tokens := first[: shared_start(first, second)]:
                    sequence = model.new_sequence()
                    sequence.extend(tokens)
                    _template_starts[model] = _Kept(tokens, sequence)
    return _template_starts[model]


def keep(model: "Model", owner: Hashable, tokens: Sequence[int], sequence: "TokenSequence") -> None:
    """Keep `sequence`, which has read a prefix of `tokens`, for the owner's next turn."""
    with _lock:
        caches = _kept.setdefault(model, {})
        caches.pop(owner, None)
        if sequence.nbytes <= MOST_BYTES:
            caches[owner] = _Kept(tuple(tokens[: sequence.length]), sequence)
        while (
            len(caches) > MOST_CACHES
            or sum(kept.sequence.nbytes for kept in caches.values()) > MOST_BYTES
        ):
            del caches[next(iter(caches))]


def drop(owner: Hashable) -> None:
    with _lock:
        for caches in _kept.values():
            caches.pop(owner, None)
