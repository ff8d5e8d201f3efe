"""From rows to documents: which field holds the text, and what a chat looks like."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from rest_demo.corpus.documents import Chat, Document
from rest_demo.corpus.text import clean, split_text
from rest_demo.errors import UserError

_CHAT_FIELDS = ("messages", "conversations", "conversation")
_TEXT_FIELDS = ("text", "content", "body", "document", "code")
KNOWN_FIELDS = frozenset(_CHAT_FIELDS + _TEXT_FIELDS)
CHOOSE_A_FIELD = "Choose one with --field, or repeat --field to join several."
_SAMPLE_ROWS = 100
_ROLES = {
    **dict.fromkeys(("human", "prompter"), "user"),
    **dict.fromkeys(("gpt", "chatgpt", "bot", "bing", "bard", "model", "ai"), "assistant"),
}


class NoTextError(UserError):
    """No field of the table holds text."""


class WhichTextError(UserError):
    """The table holds text, and only the user can say where."""


def normal(name: str) -> str:
    return name.strip().strip("\ufeff").lower()


def is_chat(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and _turn(value[0]) is not None


def documents_of(
    rows: Iterable[tuple[int, dict[str, Any]]],
    source: str,
    name: str,
    fields: Sequence[str],
    skipped: Counter[str],
) -> Iterator[Document]:
    """A document called `name` for each row. `source` is the table as a message should name it."""
    rows = iter(rows)
    sample = list(islice(rows, _SAMPLE_ROWS))
    if not sample:
        return
    chosen = _choose([row for _, row in sample], [normal(field) for field in fields], source)
    for line, row in chain(sample, rows):
        try:
            content = _content(row, chosen)
        except ValueError as error:
            raise UserError(f"{source}, line {line}: {error}. Mend or remove that row.") from None
        pieces: Sequence[str | Chat]
        pieces = [content] if isinstance(content, Chat) else list(split_text([content]))
        if not pieces:
            skipped["empty rows"] += 1
        for index, piece in enumerate(pieces):
            yield Document(name, piece, line, continues=index > 0)


def _choose(sample: Sequence[dict[str, Any]], asked: list[str], source: str) -> list[str]:
    values: dict[str, list[Any]] = {}
    for row in sample:
        for name, value in row.items():
            values.setdefault(name, []).append(value)
    listed = ", ".join(islice(values, 30)) or "none"
    for name in asked:
        if name not in values:
            raise NoTextError(f"{source} has no field {name!r}, only: {listed}. {CHOOSE_A_FIELD}")
    if asked:
        return asked
    prose = [name for name in values if any(map(_is_prose, values[name]))]
    textual = [name for name in values if any(map(_has_letters, values[name]))]
    candidates = (
        [name for name in _CHAT_FIELDS if name in prose]
        or [name for name in _TEXT_FIELDS if name in prose]
        or [name for name in _TEXT_FIELDS[:2] if name in values]
        or prose
        or textual
    )
    if len(candidates) == 1:
        return candidates
    if not candidates:
        raise NoTextError(f"{source} has no field of text. Its fields are: {listed}.")
    raise (WhichTextError if prose else NoTextError)(
        f"{source} has several fields that could be the text: {', '.join(candidates[:30])}. "
        + CHOOSE_A_FIELD
    )


def _is_prose(value: Any) -> bool:
    """Unlike an identifier, a date or a label, prose has words: several, or in another script."""
    if isinstance(value, list):
        return is_chat(value) or any(isinstance(item, str) and _is_prose(item) for item in value)
    if not isinstance(value, str):
        return False
    start = value[:200].strip()
    return (len(start.split()) > 1 or not start.isascii()) and _has_letters(start)


def _has_letters(value: Any) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, str) and _has_letters(item) for item in value)
    return isinstance(value, str) and any(map(str.isalpha, value[:200]))


def _content(row: dict[str, Any], fields: Sequence[str]) -> str | Chat:
    texts = []
    for field in fields:
        if field not in row:
            raise ValueError(f"the row has no field {field!r}")
        value = row[field]
        if field in _CHAT_FIELDS and isinstance(value, str) and value.lstrip().startswith("["):
            with suppress(ValueError, RecursionError):  # a CSV cell holds a chat as JSON
                value = json.loads(value)
        if isinstance(value, list) and len(fields) == 1:
            return _chat(value, field, truncated=row.get("truncated") is True)
        if isinstance(value, list | dict | bytes):
            raise ValueError(f"its field {field!r} is not text")
        if value is not None and value != "":
            texts.append(str(value))
    return "\n\n".join(texts)


def _chat(items: list[Any], field: str, truncated: bool) -> Chat | str:
    """Turns as `role` and `content`, as ShareGPT's `from` and `value`, or as bare strings."""
    messages = []
    for index, item in enumerate(items):
        turn = (("user", "assistant")[index % 2], item) if isinstance(item, str) else _turn(item)
        if turn is None:
            raise ValueError(f"turn {index + 1} of {field!r} lacks a role or its text")
        messages.append((clean(turn[0]), clean(turn[1])))
    return Chat(tuple(messages), truncated) if any(text.strip() for _, text in messages) else ""


def _turn(item: Any) -> tuple[str, str] | None:
    if not isinstance(item, dict):
        return None
    turn = {normal(name): value for name, value in item.items()}
    role = turn.get("role") or turn.get("from")
    if not isinstance(role, str) or not turn.keys() & {"content", "value", "text", "tool_calls"}:
        return None
    text = turn.get("content") or turn.get("value") or turn.get("text") or ""
    if isinstance(text, list):  # parts, of which only text can be indexed
        parts = [part.get("text") if isinstance(part, dict) else part for part in text]
        text = "".join(part for part in parts if isinstance(part, str))
    return (_ROLES.get(normal(role), normal(role)), text) if isinstance(text, str) else None
