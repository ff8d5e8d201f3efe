"""What a build reads, whatever it comes from."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Chat:
    messages: tuple[tuple[str, str], ...]  # (role, content)
    truncated: bool = False  # the last message was cut short, so its turn never ended


@dataclass(frozen=True)
class Document:
    name: str
    content: str | Chat
    line: int = 0  # of the file that it is a row of
    continues: bool = False  # a long text comes in pieces, and this is not its first
    done: float = 0  # how much of the corpus's `size` has been read by its end


@dataclass(frozen=True)
class Corpus:
    origin: str  # for people; visitors see it, so it holds no path
    key: str  # changes whenever the documents do
    size: float | None
    documents: Callable[[], Iterator[Document]]
    skipped: Counter[str] = field(default_factory=Counter)  # by reason; grows while it is read
