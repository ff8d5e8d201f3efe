"""Where a draft came from, for the inspector: suffix-array rows and passages. Off the clock."""

from collections.abc import Sequence
from typing import Any

from rest_demo.core.datastore.store import Datastore, Occurrence
from rest_demo.core.drafting.tree import DraftNode, DraftTree, Suffix
from rest_demo.core.records import Match, Passage, Row
from rest_demo.model.spelling import spell_passage
from rest_demo.model.tokenizer import token_label

EARLIER = "earlier"  # the source of a guess from the context that lies in an earlier turn

# What fits the page's panels, chosen by hand.
_BEFORE, _AFTER = 10, 10  # tokens around a match
_ROWS, _NODE_PASSAGES = 8, 2
_MOST = 20_000  # passages in one run, which bounds a trace's size


def _starts(text: list[int], phrase: list[int]) -> list[int]:
    return [
        start
        for start, token in enumerate(text)
        if token == phrase[0] and text[start : start + len(phrase)] == phrase
    ]


def _phrase(text: list[int], branch: Sequence[int], node: DraftNode) -> list[int]:
    """The suffix that a node was matched on, and then its token."""
    return [*text[-node.match - 1 :], *branch][-node.match - 1 :]


def _exact(text: list[int], known: Suffix, max_suffix: int) -> Suffix:
    """The longest suffix that occurs earlier in the text. A drafter may report a shorter one."""
    for length in range(known.length, max_suffix + 1):
        count = len(_starts(text[:-1], text[-length:]))
        if not count:
            break
        known = Suffix(None, length, count)
    return known


class Passages:
    """Shared by a run's lanes, so that each passage is stored once."""

    def __init__(
        self,
        tokenizer: Any,
        stores: Sequence[Datastore],
        prompt_length: int,
        wanted: bool,
        earlier_length: int = 0,
    ) -> None:
        """The prompt's first `earlier_length` tokens are earlier turns."""
        self._earlier_length = earlier_length
        self.wanted = wanted
        self._tokenizer, self._prompt_length = tokenizer, prompt_length
        self._stores = {store.name: store for store in stores}
        self._ids: dict[tuple[Any, ...], int] = {}
        self._new: list[Passage] = []

    def take_new(self) -> tuple[Passage, ...]:
        new, self._new = tuple(self._new), []
        return new

    def matches(self, text: list[int], tree: DraftTree, max_suffix: int) -> tuple[Match, ...]:
        found = []
        suffixes = [
            suffix if suffix.datastore else _exact(text, suffix, max_suffix)
            for suffix in tree.suffixes
        ]
        for name, length, count in sorted(suffixes, key=lambda suffix: -suffix.length):
            suffix, rows = text[-length:], list[Occurrence]()
            if self._gathering and name is None:
                rows = self._in_context(text[:-1], suffix, _ROWS, text)
            elif self._gathering and name in self._stores:
                store = self._stores[name]
                rows = store.rows_around(store.find(suffix), _ROWS, _BEFORE, _AFTER)
            labels = tuple(token_label(self._tokenizer, token) for token in suffix)
            listed = tuple(Row(row.rank, row.hit, self._id(name, row)) for row in rows)
            found.append(Match(labels, name or "context", count, listed))
        return tuple(found)

    def source(self, text: list[int], branch: Sequence[int], node: DraftNode) -> str:
        """The node's source, or `EARLIER` if only earlier turns hold what it was matched on."""
        if node.source == "context" and self._earlier_length:
            starts = _starts(text, _phrase(text, branch, node))
            if starts and starts[-1] + node.match < self._earlier_length:
                return EARLIER
        return node.source

    def of_node(self, text: list[int], branch: Sequence[int], node: DraftNode) -> tuple[int, ...]:
        """Passages in which the node's token follows the suffix that it was matched on."""
        if not self._gathering:
            return ()
        phrase = _phrase(text, branch, node)
        if node.source == "context":
            found = self._in_context(text, phrase, _NODE_PASSAGES, text)
        elif node.datastore in self._stores:
            store = self._stores[node.datastore]
            found = store.occurrences(store.find(phrase), _NODE_PASSAGES, _BEFORE, _AFTER)
        else:
            found = []
        return tuple(self._id(node.datastore, occurrence) for occurrence in found)

    @property
    def _gathering(self) -> bool:
        return self.wanted and len(self._ids) < _MOST

    def _in_context(
        self, searched: list[int], phrase: list[int], limit: int, text: list[int]
    ) -> list[Occurrence]:
        """The latest occurrences, by a scan."""
        return [
            Occurrence(
                rank=start,
                position=start,
                hit=True,
                document=self._document(start),
                before=tuple(text[max(0, start - _BEFORE) : start]),
                match=tuple(phrase),
                after=tuple(text[start + len(phrase) :][:_AFTER]),
            )
            for start in _starts(searched, phrase)[-limit:]
        ]

    def _document(self, position: int) -> str:
        if position < self._earlier_length:
            return "an earlier turn"
        return "the prompt" if position < self._prompt_length else "the answer so far"

    def _id(self, datastore: str | None, found: Occurrence) -> int:
        key = (datastore, found.document, found.before, found.match, found.after)
        if key not in self._ids:
            self._ids[key] = len(self._ids)
            parts = spell_passage(self._tokenizer, found.before, found.match, found.after)
            self._new.append(
                Passage(self._ids[key], datastore or "context", found.document, *parts)
            )
        return self._ids[key]
