"""Adding the drafter in someone's file to the registry."""

from collections.abc import Callable
from contextlib import redirect_stderr, suppress
from io import StringIO
from itertools import chain, count
from pathlib import Path

from rest_demo.base.costs import CostCurve
from rest_demo.base.settings import Settings
from rest_demo.core.drafting.drafter import Drafter, Resources
from rest_demo.core.drafting.errors import DrafterError
from rest_demo.core.drafting.registry import DRAFTERS, describe, methods
from rest_demo.supply.drafters.from_file import DrafterFile, is_file_name

_REHEARSED_TOKENS = 64
FILES: dict[str, DrafterFile] = {}  # the file of each drafter that came from one


def drafter_name(name_or_file: str, note: Callable[[str], None]) -> str:
    """A name is passed on unchecked, and a `.py` file is run. Never pass what a visitor sent."""
    if is_file_name(name_or_file):
        return register_file(Path(name_or_file).expanduser(), note)
    return name_or_file


def register_file(path: Path, note: Callable[[str], None]) -> str:
    """Run a file, and register its drafter. Returns the name: the class's own, or the file's.

    It never takes the place of another drafter. If its name is taken, `note` is told the new one.
    """
    before = dict(DRAFTERS)
    try:
        file = DrafterFile(path)
    finally:  # the file may have called `register_drafter` itself
        DRAFTERS.clear()
        DRAFTERS.update(before)
    for name in [name for name, earlier in FILES.items() if earlier.path == file.path]:
        DRAFTERS.pop(name, None)
        del FILES[name]

    own = vars(file.drafter).get("name")
    wanted = own if isinstance(own, str) and own.strip() else path.stem
    names = chain([wanted, path.stem], (f"{path.stem}-{number}" for number in count(2)))
    name = next(name for name in names if name not in DRAFTERS)
    if name != wanted:
        cause = f"another drafter is named {wanted!r}, so this one goes by {name!r}."
        note(str(DrafterError.at(path, file.line, cause)))
    label = describe(name, file.drafter).label
    if label in (method.label for method in methods().values()):
        label = f"{label} ({name})"
    DRAFTERS[name], FILES[name] = file.guard(name, label), file
    if not DRAFTERS[name].uses_datastores:
        _rehearse(DRAFTERS[name])
    return name


def _rehearse(kind: type[Drafter]) -> None:
    """Draft once, in silence, so that a drafter that reads the datastores is known to.

    A race can then open them before its clocks start, and name them in its `Header`. Mistakes
    are left for the race to report.
    """
    tokens = list(range(_REHEARSED_TOKENS))
    resources = Resources(Settings(), CostCurve((0, 1), (1.0, 1.0)), (), len(tokens))
    with suppress(DrafterError), redirect_stderr(StringIO()):
        drafter = kind(resources)
        drafter.start(tokens[:-1])
        drafter.draft(tokens)
