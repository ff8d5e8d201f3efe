"""Reading a file of prompts: HumanEval's form, MT-Bench's, any table, or one prompt a line."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rest_demo.corpus.encoding import open_text
from rest_demo.corpus.records import Row, read_records, record_format
from rest_demo.errors import UserError
from rest_demo.settings import MAX_PROMPT_CHARACTERS, check_text

DEFAULT_PROMPTS = Path(__file__).with_name("prompts.jsonl")
MAX_PROMPTS = 1_000_000
_FIELDS = ("prompt", "turns", "question", "instruction", "text")


@dataclass(frozen=True)
class Prompt:
    text: str
    category: str
    where: str  # its file and line
    is_function: bool = False

    def for_model(self, chat: bool) -> str:
        if self.is_function and chat:
            code = self.text if self.text.endswith("\n") else self.text + "\n"
            return f"Complete this Python function.\n\n```python\n{code}```"
        return self.text


def read_prompts(path: Path) -> list[Prompt]:
    prompts: list[Prompt] = []
    for line, row in read_records(path, _FIELDS) if record_format(path) else _lines(path):
        if len(prompts) == MAX_PROMPTS:
            raise UserError(f"{path} has over {MAX_PROMPTS:,} prompts. Split it.")
        prompts.append(_prompt(row, f"{path}, line {line}"))
    if not prompts:
        raise UserError(f"{path} holds no prompts. Put one on each line.")
    return prompts


def _lines(path: Path) -> Iterator[Row]:
    with open_text(path) as file:
        for line, text in enumerate(iter(lambda: file.readline(MAX_PROMPT_CHARACTERS + 2), ""), 1):
            if text := text.strip().lstrip("\ufeff"):
                yield line, {"prompt": text}


def _prompt(row: dict[str, Any], where: str) -> Prompt:
    field = next((name for name in _FIELDS if name in row), None)
    if field is None:
        raise UserError(
            f"{where}: there is no prompt among {', '.join(row) or 'no fields'}. "
            f"Name its field one of {', '.join(_FIELDS)}."
        )
    text = row[field][0] if isinstance(row[field], list) and row[field] else row[field]
    if not isinstance(text, str) or not text.strip():
        raise UserError(f"{where}: its {field} is empty or is not text. Mend or remove that row.")
    check_text(f"prompt at {where}", text)
    is_function = "entry_point" in row or str(row.get("task_id")).startswith("HumanEval")
    category = str(row.get("category") or ("code" if is_function else "all")).strip()
    return Prompt(text.replace("\r\n", "\n"), category, where, is_function)
