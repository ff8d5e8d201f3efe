"""Reading lessons from Markdown files. docs/teaching.md describes the format."""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from itertools import cycle
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.dollarmath import dollarmath_plugin

from rest_demo.base.errors import UserError
from rest_demo.base.paths import ASSETS
from rest_demo.inputs.encoding import open_text
from rest_demo.teaching import dialect, near_misses
from rest_demo.teaching.attachments import Attachments
from rest_demo.teaching.formulas import mathml
from rest_demo.teaching.studies import toy
from rest_demo.teaching.studies.registry import STUDIES

LESSONS = ASSETS / "lessons"
MAX_CHARACTERS = 200_000
PANELS = ("match", "draft", "verify", "commit", "lanes")
TOYS = ("suffix-array", "trie")  # the figures that take a text and a corpus
TRACES = [name for name, study in STUDIES.items() if study.has_trace]
# Each figure of assets/teaching/figures.js, and the study that it draws, if any.
FIGURES: dict[str, str | None] = {
    **{name: name for name, study in STUDIES.items() if not study.has_trace},
    **{"writing": "predictions", "checking": "predictions", "kv-cache": "walks"},
    **{"calculator": "cost", "mask": "walks", "rescaling": "draws", "general-rule": "draws"},
    **{"whose-text": "analyses", "how-much": "analyses", "ladder": "compare"},
    **{"losses": "losses", "compare": "compare", "step-costs": "compare", "walks": "walks"},
    **dict.fromkeys((*TOYS, "expected-tokens", "formula", "roofline")),
    **dict.fromkeys(("methods", "engines", "published", "claims", "choose")),
}

Facts = Mapping[str, Mapping[str, str]]  # by study, then by name
_FACT = re.compile(r"\{\{\s*([^{}]*?)\s*\}\}")
_BROKEN_FACT = re.compile(r"\{\{\s*(\w[^\s}]*|$)|\{\s*(?P<a>[\w-]+)\.\w+|(?P<b>[\w-]+)\.\w+\s*\}")
# Some editors escape the brackets. `[x](...)` is a link.
_CHOICE = re.compile(r"\\?\[ *(?:(?P<tick>[xX]?)|\{\{ *(?P<fact>[^{}]*?) *\}\}) *\\?\](?![(\[])\s*")
_PART = re.compile(r"\s*\{part=([0-9]{1,3})\}$")
_OWN_TRACE = re.compile(r"""\s*\S+\s+["']?(?P<file>.+\.json)["']?(?P<view>(\s+\w+)*)\s*""", re.I)
_ELSEWHERE = re.compile(r"(https?:)?//", re.IGNORECASE)


@dataclass(frozen=True)
class Part:
    """One screen. A block is `{"kind": "text" | "question" | "figure" | "player", ...}`.

    A figure or a player that is `covered` waits for the question before it to be answered.
    """

    number: int  # in its address, which can so stay the same when an earlier screen is cut
    name: str
    name_html: str  # with its facts marked
    blocks: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class Lesson:
    number: int
    slug: str  # its name in a URL
    title: str
    title_html: str
    parts: list[Part]
    files: dict[str, bytes]  # its images and traces, by their addresses

    def to_json(self) -> dict[str, Any]:
        """What the page is given. It fetches the files when it shows them."""
        return {name: value for name, value in asdict(self).items() if name != "files"}


def read_lessons(folder: Path, facts: Facts) -> list[Lesson]:
    """In the order of their file names, with 2 before 10."""

    def order(path: Path) -> list[Any]:
        return [int(s) if s.isdecimal() else s for s in re.split(r"(\d+)", path.name.lower())]

    if misnamed := next(folder.glob("[!._~]*.md.txt"), None):  # as Notepad names it
        raise UserError(f"{misnamed} would not be read as a lesson. Remove .txt from its name.")
    paths = [
        path
        for path in sorted(folder.glob("[!._~]*"), key=order)
        if path.suffix.lower() in (".md", ".markdown") and path.stem.lower() != "readme"
        if not path.is_dir()
    ]
    if not paths:
        raise UserError(f"{folder} has no lessons. Copy the .md files of {LESSONS} into it.")
    lessons: dict[str, Lesson] = {}
    number = 0
    for path in paths:
        lesson = _LessonParser(path, facts, number + 1).read()
        if lessons and lesson.number <= number:
            raise UserError(f"{path} comes after lesson {number}. Raise its lesson-number.")
        number = lesson.number
        if lessons.setdefault(lesson.slug, lesson) is not lesson:
            raise UserError(f"Two lessons would have the address {lesson.slug}. Rename {path}.")
    return list(lessons.values())


class _LessonParser:
    def __init__(self, path: Path, facts: Facts, number: int) -> None:
        """The lesson has this `number` unless its front matter gives another."""
        self._path, self._facts, self._number = path, facts, number
        self._lines: list[str] = []
        self._span = (0, 0)  # the lines of the block that is being read
        self._attachments = Attachments(path.parent)
        # With no HTML, a lesson can run no script, and asks no other host for anything.
        self._markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
        # With no space or digit beside its dollars, "$5 or $10" is no formula.
        self._markdown.use(
            dollarmath_plugin,
            allow_labels=False,
            allow_space=False,
            allow_digits=False,
            allow_blank_lines=False,
            double_inline=True,
        )
        for kind in ("text", "image", "math_inline", "math_inline_double", "math_block"):
            self._markdown.add_render_rule(kind, lambda _, all, at, *__: self._render(all[at]))

    def read(self) -> Lesson:
        root = self._parse()
        self._refuse_any(near_misses.in_fences(root, self._lines, {*FIGURES, *TRACES}))
        name = re.sub(r"^\d+[\W_]+(?=\w)", "", unicodedata.normalize("NFC", self._path.stem))
        title, parts = None, [Part(1, "Start", "Start")]
        for node in root.children:
            self._span = node.map or (0, 0)
            if node.tag == "h1" and not title:
                title = self._heading(node)
            elif node.tag == "h2":
                parts.append(self._part(node, parts[-1].number + bool(parts[-1].blocks)))
            else:
                self._add(node, parts[-1].blocks)
        if not (parts := [part for part in parts if part.blocks]):
            raise UserError(f"{self._path} has no text. Write some, or remove the file.")
        plain, marked = title or (name, html.escape(name))
        slug = re.sub(r"[\W_]+", "-", name.lower())
        return Lesson(self._number, slug, plain, marked, parts, self._attachments.files)

    def _parse(self) -> SyntaxTreeNode:
        with open_text(self._path) as file:
            text = file.read(MAX_CHARACTERS + 1)
        if len(text) > MAX_CHARACTERS:
            raise UserError(f"{self._path} is over {MAX_CHARACTERS:,} characters. Split it.")
        text = text.replace("\N{NO-BREAK SPACE}", " ")  # easily typed, and it breaks a heading
        self._refuse_any(dialect.mistakes(text))
        if given := dialect.lesson_number(text):
            self._number = int(given[1])
        text = dialect.as_markdown(text)
        self._lines = text.split("\n")
        tokens = self._markdown.parse(text)
        for token in tokens:
            if token.type == "fence" and token.info.strip() == "math":  # as GitHub has it
                token.type = "math_block"
        return SyntaxTreeNode(tokens)

    def _part(self, node: SyntaxTreeNode, least: int) -> Part:
        plain, marked = self._heading(node)
        number = int(given[1]) if (given := _PART.search(plain)) else least
        if number < least:
            self._refuse(f"this screen's part must be {least} or more.")
        return Part(number, _PART.sub("", plain), _PART.sub("", marked))

    def _heading(self, node: SyntaxTreeNode) -> tuple[str, str]:
        """As plain text, and as HTML in which only the facts and the formulas are marked."""
        pieces = [
            self._render(child.token)
            for child in node.walk()
            if child.token and child.type in ("text", "math_inline", "code_inline", "softbreak")
        ]
        if not (marked := "".join(pieces).strip()):
            self._refuse("this heading is empty. Give it a name.")
        return html.unescape(re.sub(r"<[^>]*>", "", marked)), marked

    def _add(self, node: SyntaxTreeNode, blocks: list[dict[str, Any]]) -> None:
        last = next((block for block in reversed(blocks) if not block.get("covered")), None)
        question = last if last and last["kind"] == "question" else None
        if near_misses.is_exhibit(node):
            blocks.append(self._exhibit(node))
        elif choices := self._choices(node):
            if question and not question["answer"]:  # another kind of bullet starts another list
                question["choices"] += choices
            else:
                blocks.append({"kind": "question", "choices": choices, "answer": ""})
        elif question and node.type == "blockquote":
            prose = [child for child in node.children if not near_misses.is_exhibit(child)]
            question["answer"] += self._prose(prose)
            for covered in filter(near_misses.is_exhibit, node.children):
                self._span = covered.map or self._span
                blocks.append(self._exhibit(covered) | {"covered": True})
        elif any(map(near_misses.is_exhibit, node.children)):
            self._refuse("a figure in a quotation waits for an answer. Put choices before it.")
        else:
            blocks.append({"kind": "text", "html": self._prose([node])})

    def _choices(self, node: SyntaxTreeNode) -> list[dict[str, Any]]:
        """Of a list whose items start with [ ], or with [x] if they are right."""
        if node.type not in ("bullet_list", "ordered_list"):
            return []
        texts = [
            "\n".join(child.content for child in item.walk() if child.type == "inline")
            for item in node.children
        ]
        marks = [_CHOICE.match(text) for text in texts]
        if not any(marks):
            return []
        choices = []
        for item, mark in zip(node.children, marks, strict=True):
            self._span = item.map or self._span
            if not mark:
                self._refuse("start this choice with [ ] or [x], like the others of its list.")
            if not (text := mark.string[mark.end() :]):
                self._refuse("this choice is empty. Write it after the brackets.")
            for inner in item.children:
                if inner.type != "paragraph" and inner.map:
                    self._refuse("this is inside a choice. Remove its indent.", inner.map[0])
            later_lines = (
                found for found in near_misses.in_prose(item) if found[0] > self._span[0]
            )
            self._refuse_any(later_lines)
            choices.append({"html": self._markdown.renderInline(text), **self._box(mark)})
        return choices

    def _box(self, mark: re.Match[str]) -> dict[str, Any]:
        """A box is ticked by hand, or by a fact, so that a measurement decides what is right."""
        if mark["fact"] is None:
            return {"right": bool(mark["tick"])}
        path = mark["fact"].replace("\\", "")
        if (value := self._value(path)) not in ("x", ""):
            self._refuse(f'{path} cannot tick a box. Use a fact whose value is "x" or "".')
        return {"right": bool(value), "fact": path}

    def _exhibit(self, node: SyntaxTreeNode) -> dict[str, Any]:
        """A fenced block that opens with `figure NAME` or with `player RECORDING PANEL`."""
        kind, name, *rest = [*node.info.split(), ""]
        kind, name = kind.lower(), name.lower()
        more, body = " ".join(rest).strip(), node.content.strip()
        if kind == "player":
            if body:
                self._refuse("a player shows no text. Close its block on the next line.")
            if own := _OWN_TRACE.fullmatch(node.info):
                return self._own_player(own["file"], own["view"].lower().split())
            panel = more.lower() or "lanes"
            self._choose("recording", name, [*TRACES, "a trace's FILE.json"])
            self._choose("panel", panel, PANELS)
            return {"kind": kind, "study": name, "panel": panel}
        self._choose("figure", name, list(FIGURES))
        if name not in TOYS and (more or body):
            self._refuse(f"only {' and '.join(TOYS)} take a text. Write it outside the block.")
        more, body = (_FACT.sub(lambda fact: self._value(fact[1]), text) for text in (more, body))
        with self._naming_the_line():
            toy.check_size(body, more)
        return {"kind": kind, "name": name, "study": FIGURES[name], "text": more, "corpus": body}

    def _own_player(self, file: str, view: list[str]) -> dict[str, Any]:
        """`view` may name a panel, and then a step. With no step, the player picks one."""
        step = int(view.pop()) if view and re.fullmatch("[0-9]{1,9}", view[-1]) else None
        panel = " ".join(view) or "lanes"
        self._choose("panel", panel, PANELS)
        with self._naming_the_line():
            address, trace = self._attachments.trace(file)
        steps = sum(taken["lane"] == trace["drafters"][0] for taken in trace["steps"])
        if (step or 0) >= steps:
            self._refuse(f"{file} has {steps} steps, counted from 0, and so no step {step or 0}.")
        return {"kind": "player", "study": None, "panel": panel, "trace": address, "step": step}

    def _prose(self, nodes: Sequence[SyntaxTreeNode]) -> str:
        for node in nodes:
            self._refuse_any(near_misses.in_prose(node))
        tokens = [token for node in nodes for token in node.to_tokens()]
        return self._markdown.renderer.render(tokens, self._markdown.options, {})

    def _render(self, token: Token) -> str:
        if token.type == "text":
            return self._text(token.content)
        if token.type == "image":
            return self._image(str(token.attrs["src"]), token.content)
        if token.type.startswith("math"):
            with self._naming_the_line(token.content.strip()):
                return mathml(token.content, is_block=token.type != "math_inline")
        return html.escape(token.content or " ")

    def _image(self, source: str, description: str) -> str:
        """An image on another host becomes a link, since the page loads nothing from there."""
        if _ELSEWHERE.match(source):
            return f'<a href="{html.escape(source)}">{html.escape(description or source)}</a>'
        with self._naming_the_line(unquote(source)):
            address = self._attachments.image(unquote(source))
        return f'<img src="{address}" alt="{html.escape(description)}">'

    def _text(self, text: str) -> str:
        """A fact becomes a marked span, so that a live run can put its own number there."""
        pieces = zip(cycle((self._between_facts, self._fact)), _FACT.split(text))
        return "".join(render(piece) for render, piece in pieces)

    def _fact(self, path: str) -> str:
        return f'<span data-fact="{html.escape(path)}">{html.escape(self._value(path))}</span>'

    def _value(self, path: str) -> str:
        study, _, name = path.partition(".")
        line = self._line_with(path)
        self._choose(
            "recording", study, [known for known in self._facts if self._facts[known]], line
        )
        self._choose(f"fact of {study} called", name, list(self._facts[study]), line)
        return self._facts[study][name]

    def _between_facts(self, text: str) -> str:
        for found in _BROKEN_FACT.finditer(text):
            if found[0].startswith("{{") or (found["a"] or found["b"]) in self._facts:
                problem = "write a fact as {{recording.fact}}, with two braces on each side."
                self._refuse(problem, self._line_with(found[0]))
        return html.escape(text)

    def _line_with(self, text: str) -> int:
        """The block's first line that has `text`, since the parser numbers only whole blocks."""
        whole = re.compile(r"(?<!\w)" + re.escape(text.replace("\\", "")) + r"(?!\w)")
        lines = range(*self._span)
        return next(
            (n for n in lines if whole.search(self._lines[n].replace("\\", ""))), lines.start
        )

    def _choose(self, what: str, name: str, known: Sequence[str], line: int | None = None) -> None:
        if name not in known:
            self._refuse(f"there is no {what} {name!r:.60}. Choose from {', '.join(known)}.", line)

    @contextmanager
    def _naming_the_line(self, text: str = "") -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self._refuse(str(error), self._line_with(text) if text else None)

    def _refuse_any(self, mistakes: Iterable[near_misses.Mistake]) -> None:
        if mistake := next(iter(mistakes), None):
            self._refuse(mistake[1], mistake[0])

    def _refuse(self, problem: str, line: int | None = None) -> NoReturn:
        """`line` counts from 0, and is the block's first unless given."""
        raise UserError(
            f"{self._path}, line {1 + (self._span[0] if line is None else line)}: {problem}"
        )
