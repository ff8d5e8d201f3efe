"""Reading lessons from Markdown files. docs/teaching.md describes the format."""

import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from rest_demo.corpus.encoding import open_text
from rest_demo.errors import UserError
from rest_demo.paths import ASSETS
from rest_demo.teaching.studies import STUDIES

LESSONS = ASSETS / "lessons"
MAX_CHARACTERS = 200_000
PANELS = ("match", "draft", "verify", "commit", "lanes")
# Each figure of assets/teaching/figures.js, and the study that it draws, if any.
FIGURES: dict[str, str | None] = {
    **{name: name for name, study in STUDIES.items() if not study.has_trace},
    **{"losses": "losses", "compare": "compare", "calculator": "cost", "mask": "paper"},
    **dict.fromkeys(("suffix-array", "trie", "published")),
}

Facts = Mapping[str, Mapping[str, str]]  # by study, then by name
_FACT = re.compile(r"\{\{\s*([^{}]*?)\s*\}\}")
_CHOICE = re.compile(r"\\?\[([ xX]?)\\?\]\s+")  # some editors escape the brackets
_FRONT_MATTER = re.compile(r"\A---\n\w[^\n]*:.*?\n---\n", re.DOTALL)


@dataclass(frozen=True)
class Part:
    """One screen. A block is `{"kind": "text" | "question" | "figure" | "player", ...}`."""

    name: str
    blocks: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class Lesson:
    slug: str  # its name in a URL
    title: str
    parts: list[Part]


def read_lessons(folder: Path, facts: Facts) -> list[Lesson]:
    """In the order of their file names, with 2 before 10."""

    def order(path: Path) -> list[Any]:
        return [int(s) if s.isdecimal() else s for s in re.split(r"(\d+)", path.name.lower())]

    paths = [
        path
        for path in sorted(folder.glob("[!._~]*"), key=order)
        if path.suffix.lower() in (".md", ".markdown") and path.stem.lower() != "readme"
        if not path.is_dir()
    ]
    if not paths:
        raise UserError(f"{folder} has no lessons. Copy the .md files of {LESSONS} into it.")
    lessons: dict[str, Lesson] = {}
    for path in paths:
        lesson = _Reader(path, facts).read()
        if lessons.setdefault(lesson.slug, lesson) is not lesson:
            raise UserError(f"Two lessons would have the address {lesson.slug}. Rename {path}.")
    return list(lessons.values())


class _Reader:
    def __init__(self, path: Path, facts: Facts) -> None:
        self._path, self._facts, self._line = path, facts, 0
        # No HTML and no images: a lesson can run no script, and asks no other host for anything.
        self._markdown = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
        self._markdown.add_render_rule("text", lambda _, all, at, *__: self._text(all[at].content))

    def read(self) -> Lesson:
        with open_text(self._path) as file:
            text = file.read(MAX_CHARACTERS + 1)
        if len(text) > MAX_CHARACTERS:
            raise UserError(f"{self._path} is over {MAX_CHARACTERS:,} characters. Split it.")
        text = text.replace("\N{NO-BREAK SPACE}", " ")  # easily typed, and it breaks a heading
        text = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text)
        name = re.sub(r"^\d+[\W_]+(?=\w)", "", self._path.stem)
        title, parts = "", [Part("Start")]
        for node in SyntaxTreeNode(self._markdown.parse(text)).children:
            self._line = node.map[0] + 1 if node.map else 0
            blocks = parts[-1].blocks
            if node.tag == "h1" and not title:
                title = _plain(node)
            elif node.tag == "h2":
                parts.append(Part(_plain(node)))
            elif node.tag == "blockquote" and blocks and blocks[-1].get("answer") == "":
                blocks[-1]["answer"] = self._html(node.children)
            else:
                blocks.append(self._exhibit(node) or self._question(node) or self._prose(node))
        if not (parts := [part for part in parts if part.blocks]):
            raise UserError(f"{self._path} has no text. Write some, or remove the file.")
        return Lesson(re.sub(r"[\W_]+", "-", name.lower()), title or name, parts)

    def _prose(self, node: SyntaxTreeNode) -> dict[str, Any]:
        return {"kind": "text", "html": self._html([node])}

    def _question(self, node: SyntaxTreeNode) -> dict[str, Any] | None:
        """A list in which every item starts with [ ], or with [x] if it is right."""
        if node.type != "bullet_list":
            return None
        lines = ([n.content for n in item.walk() if n.type == "inline"] for item in node.children)
        texts = list(map("\n".join, lines))
        marks = [mark for text in texts if (mark := _CHOICE.match(text))]
        if len(marks) < len(texts):
            return None
        choices = [
            {"html": self._markdown.renderInline(m.string[m.end() :]), "right": bool(m[1].strip())}
            for m in marks
        ]
        return {"kind": "question", "choices": choices, "answer": ""}

    def _exhibit(self, node: SyntaxTreeNode) -> dict[str, Any] | None:
        """A fenced block that opens with `figure NAME` or with `player RECORDING PANEL`."""
        if node.type != "fence":
            return None
        kind, name, *rest = [*node.info.split(), "", ""]
        more = " ".join(rest).strip()
        if kind == "figure":
            self._choose("figure", name, list(FIGURES))
            given = {"text": more, "corpus": node.content.strip()}
            return {"kind": kind, "name": name, "study": FIGURES[name], **given}
        if kind == "player":
            self._choose("recording", name, [one for one in STUDIES if STUDIES[one].has_trace])
            self._choose("panel", more or "lanes", PANELS)
            return {"kind": kind, "study": name, "panel": more or "lanes"}
        return None

    def _html(self, nodes: Sequence[SyntaxTreeNode]) -> str:
        tokens = [token for node in nodes for token in node.to_tokens()]
        return self._markdown.renderer.render(tokens, self._markdown.options, {})

    def _text(self, text: str) -> str:
        """A fact becomes a marked span, so that a live run can put its own number there."""
        pieces = _FACT.split(text)
        for place, piece in enumerate(pieces):
            if place % 2 == 0:
                pieces[place] = html.escape(piece)
                continue
            study, _, name = piece.partition(".")
            self._choose("recording", study, [one for one in self._facts if self._facts[one]])
            self._choose(f"fact of {study} called", name, list(self._facts[study]))
            value = html.escape(self._facts[study][name])
            pieces[place] = f'<span data-fact="{study}.{name}">{value}</span>'
        return "".join(pieces)

    def _choose(self, what: str, name: str, known: Sequence[str]) -> None:
        if name not in known:
            raise UserError(
                f"{self._path}, line {self._line}: there is no {what} {name!r:.60}. "
                f"Choose from {', '.join(known)}."
            )


def _plain(heading: SyntaxTreeNode) -> str:
    return "".join(n.content for n in heading.walk() if n.type in ("text", "code_inline"))
