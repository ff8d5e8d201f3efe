"""What a lesson's Markdown has beyond CommonMark: front matter, comments and formulas."""

import re
from collections.abc import Iterator

from rest_demo.teaching.near_misses import Mistake

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n\w[^\n]*:.*?\n---[ \t]*\n", re.DOTALL)
_NUMBER = re.compile(r"^lesson-number:(.*)", re.MULTILINE)
# What the Markdown parser does not know. Code is matched too, so that it is left as it is.
_NOT_MARKDOWN = re.compile(
    r"""(?P<fence>```++|~~~++).*?(?:(?P=fence)|\Z) | `[^`\n]+`
    | (?P<comment><!--.*?(?:-->|\Z))
    | \\\((?P<inline>[^\n]{1,500}?)\\\)
    | ^\\\[(?P<block>(?:(?!\\[\]\[]).)+)\\\][ \t]*$""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)


def lesson_number(text: str) -> re.Match[str] | None:
    return _NUMBER.search(front[0]) if (front := _FRONT_MATTER.match(text)) else None


def mistakes(text: str) -> Iterator[Mistake]:
    if (given := lesson_number(text)) and not re.fullmatch("[0-9]{1,3}", given[1].strip()):
        line = text.count("\n", 0, given.start())
        yield line, "lesson-number must be a whole number from 0 to 999."
    for found in _NOT_MARKDOWN.finditer(text):
        if found["comment"] and not found[0].endswith("-->"):
            line = text.count("\n", 0, found.start())
            yield line, "this comment is never closed. End it with -->."


def as_markdown(text: str) -> str:
    """A formula gets dollars. What is hidden leaves its line ends, so lines keep their numbers."""
    return _NOT_MARKDOWN.sub(_translated, _FRONT_MATTER.sub(_line_ends, text))


def _translated(found: re.Match[str]) -> str:
    if found["inline"]:
        return f"${found['inline'].strip()}$"
    if found["block"]:
        return f"$${found['block']}$$"
    return _line_ends(found) if found["comment"] else found[0]


def _line_ends(found: re.Match[str]) -> str:
    return "\n" * found[0].count("\n")
