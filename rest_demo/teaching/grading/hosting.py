"""Running a student's file in the same way in the grader's worker and in the browser."""

import json
import random
import reprlib
import sys
from pathlib import Path
from typing import Any

import numpy as np

import rest_demo
from rest_demo.core.drafting.errors import DrafterError
from rest_demo.supply.drafters.from_file import DrafterFile, UserFile

_seeds = random.Random(0)  # for the generators that a file makes without giving a seed


def prepare_process() -> None:
    """Call it once, in a process that is there only to run students' files."""
    sys.dont_write_bytecode = True
    # `from rest_demo import *` must leave out the names that need a model, and so torch.
    need_model = [name for name, home in rest_demo._LAZY.items() if not home.startswith("core.")]
    rest_demo.__all__[:] = [name for name in rest_demo.__all__ if name not in need_model]

    # `random.Random()` and `numpy.random.default_rng()` would ask the system for a seed.
    original = random.Random.seed

    def repeatable(self: random.Random, a: int | None = None, version: int = 2) -> None:
        original(self, _seeds.getrandbits(64) if a is None else a, version)

    random.Random.seed = repeatable  # type: ignore[method-assign, assignment]
    random.seed = repeatable.__get__(random.seed.__self__)  # type: ignore[attr-defined]
    np.random.bit_generator.randbits = _seeds.getrandbits  # type: ignore[attr-defined]


def load_drafter(path: Path, encoding: str | None = None) -> DrafterFile:
    _seeds.seed(0)
    seed()
    file = DrafterFile(path, encoding)
    if file.drafter.uses_draft_model:
        raise DrafterError.at(path, file.line, "it needs a draft model, and grading has none.")
    return file


def seed() -> None:
    """Call it before each answer."""
    random.seed(0)
    np.random.seed(0)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(0)


class VerifierFunction:
    """A function of the verifier track. Creating one runs its file."""

    def __init__(self, path: Path, name: str, encoding: str | None = None) -> None:
        _seeds.seed(0)
        seed()
        file = UserFile(path, encoding)
        self._code, self._rng = file.code, np.random.default_rng(0)
        if not callable(getattr(file.module, name, None)):
            raise DrafterError.at(path, None, f"it defines no function {name}.")
        self._function = getattr(file.module, name)

    def __call__(self, calls: list[dict[str, Any]]) -> list[Any]:
        """What it returns for each set of arguments, as JSON would carry it."""
        returned = [self._code.run(self._function, *self._arguments(call)) for call in calls]
        return self._code.run(lambda: json.loads(json.dumps(returned, default=_plain)))

    def _arguments(self, call: dict[str, Any]) -> list[Any]:
        """Lists become new arrays, which the function may change."""
        given = (call | {"rng": self._rng}) if "rng" in call else call
        return [np.array(value) if isinstance(value, list) else value for value in given.values()]


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return list(value) if isinstance(value, range) else reprlib.repr(value)
