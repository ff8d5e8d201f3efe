"""Running a request that only names its model and datastores, by loading them for the core."""

import logging
from collections.abc import Iterable, Iterator, Sequence

from rest_demo.base import process
from rest_demo.base.progress import Progress, silent
from rest_demo.base.settings import ModelChoice, Request
from rest_demo.core.datastore.lazy import LazyStores
from rest_demo.core.datastore.store import Datastore
from rest_demo.core.drafting.registry import find_drafter
from rest_demo.core.racing.race import encode_request, make_ready, run_race
from rest_demo.core.records import Record, Status
from rest_demo.model.defaults import model_name
from rest_demo.model.loading import check_shared_tokenizer, draft_model_for, load_model
from rest_demo.model.model import Model
from rest_demo.supply.datastores.catalog import Source, open_datastores
from rest_demo.supply.datastores.shipped import author_of


def run(request: Request, progress: Progress = silent) -> Iterator[Record]:
    """Yield any `Status`, the `Header`, every lane's `Step`s as they happen, and the `Result`."""
    process.after_torch()
    kinds = [find_drafter(name) for name in request.drafters]
    model = load_model(request.model)
    encode_request(model, request)  # refuse it early
    if any(kind.uses_draft_model for kind in kinds):
        yield Status("Loading the draft model")
    stores, draft_model = resolve(model, request, progress)
    yield from run_race(model, stores, draft_model, request)


def resolve(
    model: Model,
    request: Request,
    progress: Progress = silent,
    *,
    datastores: Iterable[Source | Datastore] | None = None,
    draft_model: Model | None = None,
) -> tuple[Sequence[Datastore], Model | None]:
    """The datastores and the draft model for `run_race`, which can run many requests on them.

    What the request names is opened only if one of its drafters uses it. `datastores` and
    `draft_model` take the place of that, and are always checked and passed on.
    """
    kinds = [find_drafter(name) for name in request.drafters]
    if draft_model:
        check_shared_tokenizer(
            draft_model.name, draft_model.tokenizer, model.info.name, model.tokenizer
        )
    elif any(kind.uses_draft_model for kind in kinds):
        draft_model = draft_model_for(model, request.model)
    if datastores is None:
        if not any(kind.uses_datastores for kind in kinds):
            return LazyStores(lambda: _open_late(model, request)), draft_model
        datastores = request.datastores
    return open_stores(model, datastores, progress), draft_model


def _open_late(model: Model, request: Request) -> list[Datastore]:
    logging.getLogger(__name__).warning(
        "A drafter first read the datastores during the run. Opening them counts as its time, and "
        "the trace may not list them. Give its class `uses_datastores = True`."
    )
    return open_stores(model, request.datastores, silent)


def prepare(choice: ModelChoice, datastores: Sequence[str] | None, progress: Progress) -> None:
    """Fetch, build and load what runs will need. It computes nothing on a GPU."""
    process.after_torch()
    progress(f"Loading {model_name(choice)}", 0, None)
    model = load_model(choice)
    for store in open_stores(model, datastores, progress):
        if (author := author_of(store)) and author != model.info.name.rpartition("/")[2]:
            logging.getLogger(__name__).warning(
                f"{store.name} holds the answers of {author}. For slightly better guesses, add "
                f"those of {model.info.name}: rest-demo datastore distill --model "
                f"{model.name} --tokens 100000 --out own.jsonl"
            )


def warm_up(choice: ModelChoice) -> Iterator[Status]:
    """Do now what the model's first run would otherwise do."""
    yield from make_ready(load_model(choice))


def open_stores(
    model: Model, sources: Iterable[Source | Datastore] | None, progress: Progress
) -> list[Datastore]:
    """None means the default datastores."""
    return open_datastores(sources, model.tokenizer, progress)
