"""How a study uses the model and the datastores. Torch is imported only once one runs."""

import random
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from rest_demo.base.errors import UserError
from rest_demo.base.progress import silent
from rest_demo.base.settings import Request
from rest_demo.core.datastore.store import Datastore
from rest_demo.core.records import Record, Status, Step
from rest_demo.core.tracing.run import Run
from rest_demo.model.tokenizer import token_label
from rest_demo.teaching.studies.finding import Finding, Setup

if TYPE_CHECKING:
    from rest_demo.model.model import Model

_MOST_TOKENS = 4_000_000  # read out of one datastore, to index a part of it again


def watch_race(
    request: Request,
    message: str,
    part: tuple[int, int] = (0, 1),
    stores: Sequence[Datastore] | None = None,
    so_far: Callable[[Run], dict[str, Any] | None] = lambda run: None,
) -> Generator[Finding, None, Run]:
    """Report progress as this `part` (index, of how many) of a study, and return the run."""
    from rest_demo.supply import engine

    if stores is None:
        stream = engine.run(request)
    else:
        stream = engine.run_race(model_of(request), stores, None, request)
    records, written = list[Record](), 0
    for record in stream:
        if isinstance(record, Status):
            yield Finding(message=record.message)
            continue
        records.append(record)
        if isinstance(record, Step):
            written += len(record.tokens)
            share = written / (request.settings.max_new_tokens * len(request.drafters))
            progress = (part[0] + share) / part[1]
            yield Finding(so_far(Run.of(records)), message=message, progress=progress)
    return Run.of(records)


def model_of(setup: Setup | Request) -> "Model":
    from rest_demo.model.loading import load_model

    return load_model(setup.model)


def labels(model: "Model", tokens: Iterable[int]) -> list[str]:
    return [token_label(model.tokenizer, token) for token in tokens]


def stores_of(setup: Setup) -> list[Datastore]:
    from rest_demo.supply.engine import open_stores

    stores = open_stores(model_of(setup), setup.datastores, silent)
    if not stores:
        raise UserError("This needs a datastore. Start the server with --datastore.")
    return stores


def documents_of(store: Datastore) -> list[list[int]]:
    """Its documents in a fixed random order; of a large datastore, only the first ones."""
    if store.tokens > store.documents * _MOST_TOKENS:  # an imported index has no document ends
        return [list(store.opening(_MOST_TOKENS))]
    documents, tokens = [], 0
    for document in store.iter_documents():
        documents.append(document)
        if (tokens := tokens + len(document)) > _MOST_TOKENS:
            break
    random.Random(0).shuffle(documents)
    return documents


def take_tokens(documents: Iterator[list[int]], tokens: int) -> Iterator[list[int]]:
    """The next documents, with the last one cut so that they hold this many tokens in all."""
    while tokens > 0 and (document := next(documents, None)) is not None:
        yield document[:tokens]
        tokens -= len(document)
