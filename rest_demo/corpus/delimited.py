"""CSV and TSV as spreadsheets save them: any common delimiter, and perhaps a title on top."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

from rest_demo.corpus.fields import WhichTextError, normal
from rest_demo.errors import UserError

_SAMPLE_CHARACTERS = 2**18
_SAMPLE_ROWS = 50
_MAX_LINE_CHARACTERS = 2**26
_NO_DELIMITER = "\x1f"  # a table of one column may hold commas that nobody quoted
_NAME = re.compile(r"(?=.*[^\W\d])[\w#][\w .:/#()%?-]{0,39}")

csv.field_size_limit(max(csv.field_size_limit(), _MAX_LINE_CHARACTERS))


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    line: int  # of the header
    names: list[str]


def read_delimited(
    file: IO[str], path: Path, expected: Collection[str]
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row below the header, with the line it starts on. `expected` are likely columns."""
    sample = file.read(_SAMPLE_CHARACTERS)
    if not sample.strip():
        return
    layout = _layout(sample, expected, path)
    names = layout.names
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise UserError(f"{path}, line {layout.line}: two columns are {name!r}. Rename one.")
    file.seek(0)
    lines = islice(iter(lambda: file.readline(_MAX_LINE_CHARACTERS), ""), layout.line, None)
    literal = layout.delimiter == "\t" and not _quotes_pair_up(sample)
    quoting: Any = csv.QUOTE_NONE if literal else csv.QUOTE_MINIMAL
    spaced = layout.delimiter + " " in sample.split("\n")[layout.line - 1]
    reader = csv.reader(
        lines, delimiter=layout.delimiter, quoting=quoting, strict=True, skipinitialspace=spaced
    )
    line = layout.line + 1
    try:
        for cells in reader:
            if "".join(cells).strip() and _header(cells) != names:
                if len(cells) < len(names) or "".join(cells[len(names) :]).strip():
                    raise UserError(
                        f"{path}, line {line}: the row has {len(cells)} cells, and the header "
                        f"{len(names)}. Put quotes around text that holds {layout.delimiter!r} "
                        "or a line break, or remove the row."
                    )
                yield line, {name: cell for name, cell in zip(names, cells, strict=False) if name}
            line = layout.line + reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{path}, line {line}: the row's quotes do not pair up, or it is too long ({error}). "
            "Mend or remove that row."
        ) from None


def _layout(sample: str, expected: Collection[str], path: Path) -> _Layout:
    found = [_header_for(sample, delimiter, expected) for delimiter in ",;\t|"]
    ranked = [candidate for candidate in found if candidate]
    if not ranked:
        raise WhichTextError(
            f"{path} has no header row. Add a first line that names the columns, such as `text`."
        )
    _, layout = max(ranked, key=lambda candidate: candidate[0])
    first = sample.split("\n")[layout.line - 1]
    if len(layout.names) == 1 and layout.delimiter not in first:
        return _Layout(_NO_DELIMITER, layout.line, layout.names)
    return layout


def _header_for(
    sample: str, delimiter: str, expected: Collection[str]
) -> tuple[tuple[bool, bool, float, int], _Layout] | None:
    """The header if this is the delimiter, and a rank to compare with other delimiters' by."""
    reader = csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True)
    rows = [(reader.line_num, cells) for cells in islice(reader, 1000) if "".join(cells).strip()]
    rows = rows[:_SAMPLE_ROWS]
    best = None
    for index, (line, cells) in enumerate(rows[:20]):
        names = _header(cells)
        known = any(name in expected for name in names)
        if not known and not all(_is_name(name) for name in names if name):
            continue
        widths = [len(_header(later)) for _, later in rows[index + 1 :]]
        fitting = sum(width <= len(names) for width in widths) / len(widths) if widths else 0
        if known and (len(names) > 1 or best is None or not best[0][0]):
            rank = (True, len(names) > 1, fitting, len(names))
        elif best is None or (not best[0][0] and best[0][2] < 0.5 and len(names) > best[0][3]):
            rank = (False, len(names) > 1 and fitting >= 0.5, fitting, len(names))
        else:
            continue
        best = rank, _Layout(delimiter, line, names)
        if rank[1]:
            break  # what is below a header of several columns is data, whatever it says
    if best and not best[0][0] and not best[0][1] and best[1].line != rows[0][0]:
        return None  # a short line in the middle of a table with no header
    return best


def _header(cells: list[str]) -> list[str]:
    names = [normal(cell) for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def _is_name(cell: str) -> bool:
    return bool(_NAME.fullmatch(cell)) and len(cell.split()) <= 4 and not cell.endswith(".")


def _quotes_pair_up(sample: str) -> bool:
    """Many TSV writers quote nothing, so a cell may simply start with a quotation mark."""
    try:
        for _ in csv.reader(io.StringIO(sample), delimiter="\t", strict=True):
            pass
    except csv.Error as error:
        return "end of data" in str(error)  # the sample's end, or a fault that the reader reports
    return True
