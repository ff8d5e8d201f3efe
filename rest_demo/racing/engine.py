"""The one way in: a request that can be pickled, and records that can be pickled."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from rest_demo import process
from rest_demo.datastore.catalog import DEFAULTS, open_datastore
from rest_demo.datastore.store import Datastore
from rest_demo.drafting.drafter import Resources
from rest_demo.drafting.registry import find_drafter, methods
from rest_demo.model import calibration, hardware
from rest_demo.model.defaults import model_name
from rest_demo.model.loading import load_draft_model, load_model
from rest_demo.model.model import Model
from rest_demo.progress import Progress, silent
from rest_demo.racing.lanes import run_lanes
from rest_demo.settings import ModelChoice, Request
from rest_demo.tracing.passages import Passages
from rest_demo.tracing.records import DatastoreInfo, Header, Record, Status


def run(request: Request, progress: Progress = silent) -> Iterator[Record]:
    """Yield any `Status`, the `Header`, every lane's `Step`s as they happen, and the `Result`."""
    process.after_torch()
    kinds = [find_drafter(name) for name in request.drafters]
    model = load_model(request.model)
    model.encode_prompt(request.prompt, request.settings)  # refuse it before anything slow
    stores, draft_model = list[Datastore](), None
    if any(kind.uses_datastores for kind in kinds):
        stores = open_stores(model, request.datastores, progress)
    if any(kind.uses_draft_model for kind in kinds):
        yield Status("Loading the draft model")
        draft_model = load_draft_model(request.model)
    yield from run_on(model, stores, draft_model, request)


def run_on(
    model: Model, stores: Sequence[Datastore], draft_model: Model | None, request: Request
) -> Iterator[Record]:
    """`run`, on what is loaded already."""
    prompt = model.encode_prompt(request.prompt, request.settings)
    for used in filter(None, (model, draft_model)):
        yield from _warm_up(used)
    costs = calibration.calibrate(model).costs
    resources = Resources(request.settings, costs, stores, model.vocabulary, draft_model)
    drafters = {name: find_drafter(name)(resources) for name in request.drafters}
    yield Header(
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        prompt=request.prompt,
        prompt_ids=tuple(prompt),
        settings=request.settings,
        drafters=request.drafters,
        model=replace(model.info, draft_model=draft_model.info.name if draft_model else None),
        hardware=hardware.describe(model.device),
        datastores=tuple(DatastoreInfo(one.name, one.fingerprint, one.tokens) for one in stores),
        methods=methods(request.drafters),
    )
    passages = Passages(model.tokenizer, stores, len(prompt), request.details)
    with hardware.enough_memory(model.name):
        yield from run_lanes(model, drafters, prompt, passages)


def prepare(choice: ModelChoice, datastores: Sequence[str] | None, progress: Progress) -> None:
    """Fetch, build and load what runs will need. It computes nothing on a GPU."""
    process.after_torch()
    progress(f"Loading {model_name(choice)}", 0, None)
    open_stores(load_model(choice), datastores, progress)


def warm_up(choice: ModelChoice) -> Iterator[Status]:
    """Do now what the model's first run would otherwise do."""
    yield from _warm_up(load_model(choice))


def open_stores(model: Model, names: Sequence[str] | None, progress: Progress) -> list[Datastore]:
    listed = DEFAULTS if names is None else names
    return [open_datastore(name, model.tokenizer, progress) for name in listed]


def _warm_up(model: Model) -> Iterator[Status]:
    if not calibration.is_calibrated(model):
        yield Status(f"Checking {model.info.name} and timing its passes, once for this device")
        calibration.calibrate(model)
    calibration.warm_up(model)
