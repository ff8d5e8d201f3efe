"""Rows that belong together: a batch's requests and results, and a thread of responses."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from rest_demo.inputs.cells import is_structure
from rest_demo.inputs.documents import Chat, Document, Turn
from rest_demo.inputs.errors import ReadError

MAX_CHARACTERS = 400_000_000  # of the rows that wait to be joined
_LINKS = ("custom_id", "response_id", "previous_response_id")

_Linked = list[tuple[Document, Chat]]


def joined(documents: Iterable[Document]) -> Iterator[Document]:
    """A row's other part may be in any file, so rows with ids wait until all are read."""
    linked: _Linked = []
    characters = 0
    for document in documents:
        chat = document.content
        if not (isinstance(chat, Chat) and any(map(document.row.get, _LINKS))):
            yield document
            continue
        # The request and the response, as they were logged, are far larger than their text.
        row = {
            name: value
            for name, value in document.row.items()
            if name == "metadata" or not is_structure(value)
        }
        linked.append((replace(document, row=row), chat))
        characters += sum(len(text) for _, text in chat.messages)
        if characters > MAX_CHARACTERS:
            raise ReadError(
                f"Batches and threads may have {MAX_CHARACTERS:,} characters in all. That limit "
                f"was passed at {document.where}. Give fewer files at once."
            )
    yield from _threads(list(_batches(linked)))


def _batches(linked: _Linked) -> Iterator[tuple[Document, Chat]]:
    """Several batches may use the same ids, so the halves of each id are paired in order."""
    requests: dict[str, deque[tuple[Document, Chat]]] = defaultdict(deque)
    others: _Linked = []
    for document, chat in linked:
        if document.row.get("custom_id") and chat.messages[-1][0] != "assistant":
            requests[str(document.row["custom_id"])].append((document, chat))
        else:
            others.append((document, chat))
    for document, chat in others:
        if document.row.get("custom_id") and chat.messages[0][0] == "assistant":
            if waiting := requests[str(document.row["custom_id"])]:
                request, asked = waiting.popleft()
                document = replace(document, row=request.row | document.row)
                chat = _after(asked.messages, chat)
            else:
                document.note("Found no request for a batch's result")
        yield document, chat
    for document, chat in chain.from_iterable(requests.values()):
        document.note("Found no result for a batch's request")
        yield document, replace(chat, written_from=len(chat.messages))


def _threads(linked: _Linked) -> Iterator[Document]:
    """With `previous_response_id`, a request leaves out the turns before it."""
    by_id = {str(id): pair for pair in linked if (id := pair[0].row.get("response_id"))}
    for document, chat in linked:
        earlier: dict[str, Chat] = {}  # the latest first
        previous = str(document.row.get("previous_response_id") or "")
        while previous in by_id and previous not in earlier:
            parent, earlier[previous] = by_id[previous]
            previous = str(parent.row.get("previous_response_id") or "")
        if previous:
            document.note("Found no row for the earlier turns of a response")
        turns = (turn for before in reversed(earlier.values()) for turn in before.messages)
        history = tuple(turn for turn in turns if turn[0] != "system")  # as the API drops those
        yield replace(document, content=_after(history, chat))


def _after(history: tuple[Turn, ...], chat: Chat) -> Chat:
    system = chat.messages[:1] if chat.messages[0][0] == "system" else ()
    messages = system + history + chat.messages[len(system) :]
    return replace(chat, messages=messages, written_from=len(history) + chat.written_from)
