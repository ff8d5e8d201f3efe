"""Cutting the conversations in two: the earlier are indexed, and the later are replayed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from rest_demo.base.errors import UserError
from rest_demo.base.progress import Progress, silent
from rest_demo.evaluation.estimate.conversations import Answer, Conversation
from rest_demo.evaluation.estimate.repeats import Likeness, RepeatFinder

FEWEST_CONVERSATIONS = 5
MOST_CONVERSATIONS = 50_000
_FEWEST_LATER = 2
# With fewer new conversations than this number or share, the answers follow templates.
_TEMPLATES, _TEMPLATE_SHARE, _MOST_TEMPLATES = 10, 0.08, 100
_REPORT_EVERY = 200

Asked = tuple[Conversation, Answer]


@dataclass
class Split:
    earlier: list[Conversation]
    new: list[Asked] = field(default_factory=list)  # the later answers that repeat none before
    repeated: list[Asked] = field(default_factory=list)  # and the other later answers
    later: Counter[Likeness] = field(default_factory=Counter)  # conversations of each kind
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def split(found: Sequence[Conversation], holdout: float, progress: Progress = silent) -> Split:
    """`holdout` is the share of the new conversations to replay or, from 1 up, their number.

    Repeats do not count towards it, so a log that was saved twice is cut where one copy would be.
    """
    notes, warnings = [], []
    if len(found) > MOST_CONVERSATIONS:
        notes.append(f"Only the latest {MOST_CONVERSATIONS:,} conversations were used.")
        found = found[-MOST_CONVERSATIONS:]
    likeness = _compare(found, progress)
    kinds = list(map(_kind, found, likeness))
    new, near = kinds.count(Likeness.NEW), kinds.count(Likeness.NEAR)
    if near > new and new < max(_TEMPLATES, min(_MOST_TEMPLATES, _TEMPLATE_SHARE * (new + near))):
        warnings.append(
            "Nearly all answers follow a few templates, so near repeats were counted as new. The "
            "figures hold only if live traffic is as uniform."
        )
        likeness = [[Likeness.NEW if k is Likeness.NEAR else k for k in each] for each in likeness]
        kinds = list(map(_kind, found, likeness))

    cut = _cut([at for at, kind in enumerate(kinds) if kind is Likeness.NEW], holdout, len(found))
    result = Split(list(found[:cut]), later=Counter(kinds[cut:]), notes=notes, warnings=warnings)
    for conversation, kind, each in zip(found[cut:], kinds[cut:], likeness[cut:], strict=True):
        for answer, answer_kind in zip(conversation.answers, each, strict=True):
            is_new = kind is Likeness.NEW and answer_kind is Likeness.NEW
            (result.new if is_new else result.repeated).append((conversation, answer))
    return result


def _compare(found: Sequence[Conversation], progress: Progress) -> list[list[Likeness]]:
    finder, likeness = RepeatFinder(), []
    for done, conversation in enumerate(found, 1):
        likeness.append([finder.add(answer) for answer in conversation.answers])
        if done % _REPORT_EVERY == 0 or done == len(found):
            progress("Looking for repeats", done, len(found))
    return likeness


def _kind(conversation: Conversation, likeness: list[Likeness]) -> Likeness:
    """A conversation is a repeat if hardly any of its answers' text is new."""
    if set(likeness) == {Likeness.EXACT}:
        return Likeness.EXACT
    sizes = [len(answer.text) for answer in conversation.answers]
    new = sum(size for size, kind in zip(sizes, likeness, strict=True) if kind is Likeness.NEW)
    return Likeness.NEW if new > sum(sizes) / 10 else Likeness.NEAR


def _cut(new: list[int], holdout: float, total: int) -> int:
    """`new` are the places of the conversations that are no repeats."""
    if len(new) < FEWEST_CONVERSATIONS:
        repeats = f", not counting {total - len(new):,} repeats" if total > len(new) else ""
        raise UserError(
            f"Too few conversations: the logs hold {len(new)}{repeats}. An estimate needs "
            f"{FEWEST_CONVERSATIONS} to run at all, and a few hundred to be trusted. Rows that "
            "share a conversation or session id count as one conversation."
        )
    later = int(holdout) if holdout >= 1 else max(_FEWEST_LATER, round(holdout * len(new)))
    if later >= len(new):
        raise UserError(f"--holdout leaves none of the {len(new):,} conversations to index.")
    return new[-later]
