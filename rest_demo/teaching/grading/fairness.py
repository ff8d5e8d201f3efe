"""Flagging results that a student's own drafter cannot have earned. A teacher has the last word."""

import ast
from collections.abc import Iterator, Mapping

import rest_demo
from rest_demo.core.datastore.store import Datastore
from rest_demo.evaluation.case import Case
from rest_demo.evaluation.replay import ReplayedStep
from rest_demo.teaching.grading.homework import Homework, Replays

# A drafter hits an unforeseeable token only by luck. One that knows the answers hits most.
_LUCKY_SHARE, _LUCKY_HITS = 0.25, 5
_PUBLIC = {*rest_demo.__all__, "*", "__all__", "__file__"}


def foreknowledge(replays: Replays, homework: Homework) -> str | None:
    """Why the score is too good to be true, if it is."""
    guessed = [
        was_guessed
        for steps, case in zip(replays, homework.answers, strict=True)
        for was_guessed in _unforeseeable(steps, case, list(homework.resources.stores))
    ]
    if sum(guessed) <= max(_LUCKY_HITS, _LUCKY_SHARE * len(guessed)):
        return None
    return (
        f"it guessed {sum(guessed):,} of the {len(guessed):,} tokens for which it had no clue, "
        "so it seems to know the answers."
    )


def imports(source: str) -> set[str]:
    """The dotted names that a file imports, with those that it reaches through an import."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return set()  # it cannot run either
    names: set[str] = set()
    modules: dict[str, str] = {}  # by the name that the file gives them
    for node in nodes:
        match node:
            case ast.Import(names=aliases):
                names |= {alias.name for alias in aliases}
                modules |= {alias.asname or alias.name: alias.name for alias in aliases}
            case ast.ImportFrom(module=str(module), names=aliases):
                names |= {f"{module}.{alias.name}" for alias in aliases}
            case ast.Call(args=[ast.Constant(value=str(name)), *_]):
                if ast.unparse(node.func).endswith(("import_module", "__import__")):
                    names.add(name)
    for node in nodes:
        match node:
            case ast.Attribute(value=ast.Name(id=name)) if name in modules:
                names.add(f"{modules[name]}.{node.attr}")
    return names


def needed_files(name: str, sources: Mapping[str, str]) -> list[str]:
    """A file, and those among `sources` that it imports, directly or through another."""
    needed = [name]
    for file in needed:  # it lengthens as it is read
        imported = {f"{module.partition('.')[0]}.py" for module in imports(sources[file])}
        needed += sorted(imported & sources.keys() - set(needed))
    return needed


def borrowing(name: str, sources: Mapping[str, str]) -> str | None:
    """Our own drafters and solutions are one import away, and would pass any stage."""
    for file in needed_files(name, sources):
        for imported in sorted(imports(sources[file])):
            package, *inside = imported.split(".")
            if package == "rest_demo" and inside and inside[0] not in _PUBLIC:
                who = "it" if file == name else file
                return f"{who} imports {imported}. The homework may use only the public API."
    return None


def _unforeseeable(
    steps: list[ReplayedStep], case: Case, stores: list[Datastore]
) -> Iterator[bool]:
    """For each unforeseeable token of the answer, whether the drafter guessed it.

    Such a token is not in the text so far, was never among the model's choices that the drafter
    was given, and follows the token before it in no datastore.
    """
    met = set(case.prompt_ids)
    for step in steps:
        start = len(case.prompt_ids) + step.position
        for depth in range(len(step.path) + 1):
            pair = case.text[start + depth - 1 : start + depth + 1]
            if pair[1] not in met and not any(store.find(pair).count for store in stores):
                yield depth < len(step.path)
            met.add(pair[1])
        met.update(*step.choices)
