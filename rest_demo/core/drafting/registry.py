"""The drafters, by the name that flags and requests use.

Every `Drafter` in this package that sets its own `name` is found here, so a new drafter is one
new file. It then appears on the page, in Compare and in the commands. A file from elsewhere
joins them through `register_file`. A request's name is only ever looked up, and never loaded.
"""

import pkgutil
from collections.abc import Iterable, Mapping
from importlib import import_module

from rest_demo.base.arguments import takes
from rest_demo.base.errors import UserError
from rest_demo.core import drafting
from rest_demo.core.drafting.drafter import Drafter
from rest_demo.core.records import Method

_LISTED_FIRST = ("plain", "rest", "backoff", "lookup", "blend", "model", "hybrid")
DRAFTERS: dict[str, type[Drafter]] = {}


@takes(name=str, drafter=type)
def register_drafter(name: str, drafter: type[Drafter]) -> None:
    """Make a drafter of your own available under `name`, in this process."""
    if name == "plain":
        raise UserError("plain is the baseline of every race. Choose another name.")
    if not issubclass(drafter, Drafter):
        raise UserError(f"{drafter.__name__} is not a subclass of rest_demo.Drafter. Make it one.")
    DRAFTERS[name] = drafter


def find_drafter(name: str) -> type[Drafter]:
    if name not in DRAFTERS:
        raise UserError(f"There is no drafter {name!r}. Choose from {', '.join(DRAFTERS)}.")
    return DRAFTERS[name]


def methods(names: Iterable[str] | None = None) -> dict[str, Method]:
    """The label and sources of each named drafter, or of all drafters if `names` is None."""
    listed = DRAFTERS if names is None else names
    return {name: describe(name, find_drafter(name)) for name in listed}


def describe(name: str, drafter: type[Drafter]) -> Method:
    # A label is not inherited, or every subclass would be called "Plain decoding".
    label, sources = vars(drafter).get("label"), drafter.sources
    # A user's drafter may use `label` or `sources` for something else, so check their types.
    return Method(
        label if isinstance(label, str) and label else name,
        dict(sources) if isinstance(sources, Mapping) else {},
    )


def _discover() -> None:
    found: dict[str, type[Drafter]] = {}
    for file in pkgutil.iter_modules(drafting.__path__, f"{drafting.__name__}."):
        for value in list(vars(import_module(file.name)).values()):
            if not (isinstance(value, type) and issubclass(value, Drafter)):
                continue
            if "name" in vars(value) and found.setdefault(value.name, value) is not value:
                raise UserError(f"Two drafters are named {value.name!r}. Rename one.")
    DRAFTERS.update({name: found[name] for name in (*_LISTED_FIRST, *found)})


_discover()
