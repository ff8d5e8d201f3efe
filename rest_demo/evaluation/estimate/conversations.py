"""From a log's rows to whole conversations, the oldest first.

A request log holds each conversation many times over, since every request carries all the turns
before it. Split by rows, it would put a conversation's start in the datastore and test on it again.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise

from rest_demo.inputs.documents import Chat, Turn
from rest_demo.inputs.logs import Entry
from rest_demo.inputs.times import read_times

ALL, OTHERS = "all", "(others)"
MOST_CATEGORIES = 8
_TIMED_SHARE = 0.8  # of the rows must have a time for the times to be used
_CLEAR_MAJORITY = 0.8
_FEWEST_LINKS = 3  # fewer continued requests say nothing of a log's direction


@dataclass(frozen=True, slots=True)
class Answer:
    """One turn that the model wrote: `messages[index]`."""

    messages: tuple[Turn, ...]
    index: int
    truncated: bool

    @property
    def text(self) -> str:
        return self.messages[self.index][1]

    @property
    def question(self) -> str:
        return self.messages[self.index - 1][1] if self.index else ""


@dataclass(eq=False)
class Conversation:
    category: str
    position: int = 0  # of its last row, so that all of an earlier conversation is in the past
    chats: list[Chat] = field(default_factory=list)  # its text, with no turn twice
    answers: list[Answer] = field(default_factory=list)


def conversations_of(
    entries: Sequence[Entry], newest_first: bool = False
) -> tuple[list[Conversation], list[str]]:
    """Also returns a sentence for each guess. They quote nothing from the logs."""
    notes: list[str] = []
    timed = _by_time(entries, notes)
    newest_first = newest_first or _runs_backwards(entries)
    rows = timed or list(reversed(entries) if newest_first else entries)
    found, backwards = _threads(_with_turns_joined(rows, notes))
    if not timed and not newest_first and backwards:
        found, _ = _threads(_with_turns_joined(rows[::-1], []))
        notes.append("Follow-ups come before their openings, so the last row was taken as oldest.")
    elif not timed:
        end = "last" if newest_first else "first"
        notes.append(f"With no times to go by, the {end} row was taken as the oldest.")
    if len(found) < len(rows) and any(len(conversation.answers) > 1 for conversation in found):
        notes.append("Rows that continue one conversation were kept together and counted once.")
    if any(entry.thread for entry in rows):
        notes.append("Rows that share a conversation or session id count as one conversation.")
    if not timed and _is_grouped(found):
        found = _interleaved(found)
        notes.append("The logs are grouped by category, so each category was split by itself.")
    _name_categories(found, notes)
    return found, notes


def _by_time(entries: Sequence[Entry], notes: list[str]) -> list[Entry]:
    """The entries sorted by time, or an empty list if the times cannot tell the order."""
    if all(entry.time is None for entry in entries):
        return []
    times = read_times([entry.time for entry in entries])
    known = [time for time in times if time is not None]
    if len(known) < _TIMED_SHARE * len(times) or len(set(known)) < 2:
        notes.append("The times in the logs are mostly missing, unreadable or all alike.")
        return []
    filled, last = [], known[0]
    for time in times:
        last = last if time is None else time
        filled.append(last)
    notes.append("The rows were put in order by their times.")
    if missing := len(times) - len(known):
        notes.append(f"Rows with no readable time ({missing:,}) got the time of the row above.")
    # Rows of one second or one day keep the direction that the rest of the file has.
    places = range(len(entries))[:: -1 if _runs_backwards(entries, filled) else 1]
    return [entries[at] for at in sorted(places, key=filled.__getitem__)]


def _runs_backwards(entries: Sequence[Entry], times: Sequence[float] = ()) -> bool:
    """Whether the newest row is first. Steps between two conversations' turns say nothing."""
    rises = sum(
        (after > before) - (after < before)
        for (entry, other), (before, after) in zip(pairwise(entries), pairwise(times), strict=False)
        if not entry.is_turn or entry.thread == other.thread
    )
    if rises or not entries[0].is_turn:
        return rises < 0
    first, last = entries[0].messages[0][0], entries[-1].messages[0][0]
    return first == "assistant" and last in ("user", "system")


def _with_turns_joined(rows: list[Entry], notes: list[str]) -> list[Entry]:
    """Rows that hold one turn each become one row for each conversation, at its last turn."""
    turns = [entry for entry in rows if entry.is_turn]
    opener = "system" if any(turn.messages[0][0] == "system" for turn in turns) else "user"
    if any(turn.thread is None for turn in turns):
        notes.append(f"With no conversation ids, each {opener} turn starts a new conversation.")
    groups: dict[object, list[Entry]] = {}
    unnamed = 0
    for position, entry in enumerate(rows):
        key: object = ("row", position)
        if entry.is_turn:
            unnamed += entry.thread is None and entry.messages[0][0] == opener
            key = entry.thread or unnamed
        groups[key] = groups.pop(key, [])  # which moves it to the end
        groups[key].append(entry)
    return [
        replace(
            group[-1],
            messages=tuple(turn for entry in group for turn in entry.messages),
            category=next(filter(None, (entry.category for entry in group)), None),
        )
        for group in groups.values()
    ]


def _threads(rows: list[Entry]) -> tuple[list[Conversation], bool]:
    """Also returns whether the rows that continue others mostly stand above them."""
    found: list[Conversation] = []
    by_id: dict[str, Conversation] = {}
    # For each logged history: the rows that end with it, and that no row has continued yet.
    ends: dict[int, list[int]] = {}
    owners: dict[int, Conversation] = {}
    continued: set[int] = set()
    above = 0
    for position in sorted(range(len(rows)), key=lambda at: len(rows[at].messages)):
        entry = rows[position]
        histories = list(_histories(entry))
        start, key = next(((n, k) for n, k in reversed(histories[:-1]) if k in ends), (0, 0))
        owner = by_id.get(entry.thread or "")
        if ends.get(key):
            parent = ends[key].pop()
            continued.add(parent)
            owner, above = owners[parent], above + (position < parent)
        if owner is None:
            found.append(owner := Conversation(entry.category or ""))
        if entry.thread:
            by_id[entry.thread] = owner
        owners[position] = owner
        owner.position = max(owner.position, position)
        owner.answers += _answers(entry, max(start, entry.written_from))
        if histories:
            ends.setdefault(histories[-1][1], []).append(position)
    for position, entry in enumerate(rows):
        if position not in continued:
            owners[position].chats.append(Chat(entry.messages, entry.truncated))
    backwards = above >= max(_FEWEST_LINKS, _CLEAR_MAJORITY * len(continued))
    answered = [conversation for conversation in found if conversation.answers]
    return sorted(answered, key=lambda conversation: conversation.position), backwards


def _histories(entry: Entry) -> Iterator[tuple[int, int]]:
    """After each answer: how many messages there are so far, and a hash of them.

    System turns are left out, since they often carry the date or the state of the moment.
    """
    key = hash(entry.thread)
    for count, (role, text) in enumerate(entry.messages, 1):
        if role != "system":
            key = hash((key, role, text.strip()))
        if role == "assistant":
            yield count, key


def _answers(entry: Entry, start: int) -> list[Answer]:
    """A greeting that opens a chat, before anything was asked, is not the model's."""
    last = len(entry.messages) - 1
    return [
        Answer(entry.messages, index, entry.truncated and index == last)
        for index, (role, text) in enumerate(entry.messages)
        if index >= start and role == "assistant" and text.strip() and (index or not last)
    ]


def _is_grouped(found: list[Conversation]) -> bool:
    """Whether each category is nearly one block, which traffic as it arrives never is."""
    categories = [conversation.category for conversation in found]
    kinds = len(set(categories))
    blocks = sum(1 for _ in groupby(categories))
    return kinds > 1 and blocks <= 2 * kinds and blocks < len(found) / 2


def _interleaved(found: list[Conversation]) -> list[Conversation]:
    sizes, seen = Counter(conversation.category for conversation in found), Counter[str]()
    places = {}
    for conversation in found:
        places[conversation] = (seen[conversation.category] + 0.5) / sizes[conversation.category]
        seen[conversation.category] += 1
    return sorted(found, key=places.__getitem__)


def _name_categories(found: list[Conversation], notes: list[str]) -> None:
    """Keep the largest, and pool the rest."""
    spellings: dict[str, str] = {}
    for conversation in found:
        name = conversation.category
        conversation.category = spellings.setdefault(name.casefold(), name)
    sizes = Counter(conversation.category for conversation in found if conversation.category)
    if len(sizes) > max(MOST_CATEGORIES, len(found) / 2):
        notes.append("Nearly every conversation has a category of its own, so none was used.")
        sizes.clear()
    elif len(sizes) > MOST_CATEGORIES:
        notes.append(f"Of {len(sizes):,} categories, the smaller ones were pooled as {OTHERS}.")
    kept = dict(sizes.most_common(MOST_CATEGORIES))
    for conversation in found:
        if conversation.category not in kept:
            conversation.category = OTHERS if kept else ALL
