"""`rest_demo.speculate`. `docs/speculate.md` is its manual."""

from functools import lru_cache, partial
from os import PathLike, fspath
from typing import Any, Literal
from warnings import warn

from transformers import PreTrainedTokenizerBase

from rest_demo.base.arguments import takes
from rest_demo.base.errors import UserError
from rest_demo.base.settings import Settings
from rest_demo.core.datastore.lazy import LazyStores
from rest_demo.core.datastore.store import Datastore
from rest_demo.core.drafting.drafter import Drafter
from rest_demo.core.drafting.registry import find_drafter
from rest_demo.model.calibration import calibrate
from rest_demo.model.loading import check_shared_tokenizer
from rest_demo.model.model import Model
from rest_demo.model.tokenizer_files import with_own_pipeline
from rest_demo.speculation.speculator import Speculator
from rest_demo.supply.datastores.catalog import (
    Datastores,
    Source,
    listed_datastores,
    open_datastores,
)
from rest_demo.supply.drafters.files import drafter_name


@takes(tokenizer=PreTrainedTokenizerBase, drafter=str | PathLike | type, draft_model=Model | None)
def speculate(
    tokenizer: Any,
    drafter: str | PathLike[str] | type[Drafter] = "blend",
    datastores: Datastores = None,
    *,
    draft_tokens: int | Literal["auto"] = "auto",
    draft_model: Model | None = None,
    cpu_kernel: bool = True,
) -> Speculator:
    """Speed up a transformers model: `model.generate(..., custom_generate=speculate(tokenizer))`.

    `drafter` is a name, a `.py` file or a class. `datastores=None` means the shipped ones.
    """
    kind = _drafter_class(drafter)
    if draft_model:
        check_shared_tokenizer(draft_model.name, draft_model.tokenizer, "this model", tokenizer)
        calibrate(draft_model)
    elif kind.uses_draft_model:
        raise UserError(f"{kind.name} needs a draft model: draft_model=rest_demo.load_model(NAME).")
    sources: Any = listed_datastores("speculate", datastores)
    open_stores = partial(_open, tokenizer, len(tokenizer), sources)
    stores = open_stores() if kind.uses_datastores else LazyStores(open_stores)
    settings = Settings(draft_tokens=draft_tokens)
    return Speculator(tokenizer, kind, stores, settings, draft_model, cpu_kernel)


def _drafter_class(drafter: str | PathLike[str] | type) -> type[Drafter]:
    if isinstance(drafter, type):
        if not issubclass(drafter, Drafter):
            raise UserError(f"{drafter.__name__} is not a subclass of rest_demo.Drafter.")
        return drafter
    return find_drafter(drafter_name(fspath(drafter), warn))


@lru_cache(maxsize=8)
def _open(
    tokenizer: Any, size: int, sources: tuple[Datastore | Source, ...] | None
) -> list[Datastore]:
    """A program may call `speculate` for each answer. `size` changes when it adds tokens."""
    return open_datastores(sources, with_own_pipeline(tokenizer))
