"""Why a file could not be read, and which setting would let the user settle it."""

from rest_demo.base.errors import UserError

FAILED = "a request that failed"
_FLAGS = {
    "fields": "Name the column with --field. For a log, give --field ASKED --field SAID.",
    "encoding": "Or name its encoding with --encoding, such as cp1251, gbk or shift_jis.",
    "header_line": "Or give the header's line with --header-line, or 0 for no header.",
    "as_text": "Or read tables as text, with --as-text.",
}


class ReadError(UserError):
    """`problem` names no flag, so that a page can add its own way to change `setting`.

    `setting` is a field of `Reading`, or None if only mending the file helps. For "fields",
    `choices` are the columns to choose from.
    """

    def __init__(
        self, problem: str, setting: str | None = None, choices: tuple[str, ...] = ()
    ) -> None:
        super().__init__(f"{problem} {_FLAGS[setting]}" if setting else problem)
        self.problem, self.setting, self.choices = problem, setting, choices


class NotTextError(ReadError):
    """The file is binary."""


class NoTextError(ReadError):
    """The file is a table, and the text is not in it."""


class MalformedRowError(ReadError):
    """One row cannot be read. It is skipped and counted, unless half of the rows are so."""


class LeftOutError(Exception):
    """A sound row holds nothing to take. The message names it, as in "a request that failed"."""
