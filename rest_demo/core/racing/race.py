"""The way into the core: a loaded model, open datastores and a request go in, and records out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from rest_demo.base.errors import UserError
from rest_demo.base.settings import Request
from rest_demo.core.datastore.lazy import already_open
from rest_demo.core.datastore.store import Datastore
from rest_demo.core.decoding.text import Text
from rest_demo.core.drafting.drafter import Resources
from rest_demo.core.drafting.registry import methods
from rest_demo.core.racing.lanes import Failures, make_drafters, run_lanes
from rest_demo.core.racing.warm_up import warm_up_lanes
from rest_demo.core.records import DatastoreInfo, Header, Method, Record, Status
from rest_demo.core.tracing.passages import EARLIER, Passages
from rest_demo.model import calibration, hardware
from rest_demo.model.model import Model
from rest_demo.model.rows import shared_start
from rest_demo.model.tokenizer import detokenize, encode_prompt

_CHARACTER_BYTES = 4  # at most, in UTF-8


def run_race(
    model: Model, stores: Sequence[Datastore], draft_model: Model | None, request: Request
) -> Iterator[Record]:
    """Yield any `Status`, the `Header`, every lane's `Step`s as they happen, and the `Result`."""
    begun, settings = _whole_characters(model, request.begun_ids), request.settings
    request = replace(request, begun_ids=begun, settings=model.with_own_defaults(settings))
    prompt = encode_request(model, request)
    yield from make_ready(model)
    if draft_model:
        yield from make_ready(draft_model)
    costs = calibration.calibrate(model).costs
    resources = Resources.for_model(model, request.settings, costs, stores, draft_model)
    with hardware.enough_memory(model.name):
        warm_up_lanes(model, request.drafters, resources, prompt)
    failures: Failures = {} if request.lanes_fail_alone else None
    drafters = make_drafters(request.drafters, resources, failures)
    start = Text(model, prompt, request.settings, len(begun))
    stores = already_open(stores)
    yield Header(
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        prompt=request.prompt,
        prompt_ids=tuple(prompt),
        settings=request.settings,
        drafters=request.drafters,
        model=replace(model.info, draft_model=draft_model.info.name if draft_model else None),
        hardware=hardware.describe(model.device),
        datastores=tuple(map(_describe, stores)),
        methods=_methods(request),
        messages=request.messages if request.history else (),
        begun_ids=request.begun_ids,
        begun_text=start.begun_text,
        begun_thinking=start.begun_thinking,
    )
    passages = Passages(
        model.tokenizer,
        stores,
        len(prompt),
        request.details,
        _earlier_tokens(model, request, prompt),
    )
    with hardware.enough_memory(model.name):
        yield from run_lanes(
            model, drafters, prompt, passages, request.cache_owner, failures, len(begun)
        )


def _describe(store: Datastore) -> DatastoreInfo:
    return DatastoreInfo(store.name, store.fingerprint, store.tokens, not store.public)


def encode_request(model: Model, request: Request) -> list[int]:
    """The prompt's tokens, and then those of an answer that is to go on."""
    prompt = model.encode_prompt(request.prompt, request.settings, request.history)
    tokens = [*prompt, *request.begun_ids]
    if len(tokens) >= model.context_limit:
        raise UserError(
            f"The answer cannot go on: {model.info.name} reads at most {model.context_limit:,} "
            "tokens. Start afresh."
        )
    if max(tokens) >= model.vocabulary:
        raise UserError("The answer to go on from is not this model's. Generate it again.")
    return tokens


def _whole_characters(model: Model, tokens: tuple[int, ...]) -> tuple[int, ...]:
    """If an answer was cut off in the middle of a character, drop the unfinished character."""
    if tokens and max(tokens) < model.vocabulary:
        for end in range(len(tokens), max(len(tokens) - _CHARACTER_BYTES, -1), -1):
            if not detokenize(model.tokenizer, list(tokens[:end])).endswith("\ufffd"):
                return tokens[:end]
    return tokens


def _earlier_tokens(model: Model, request: Request, prompt: list[int]) -> int:
    """How many of the prompt's tokens come before the user's latest message."""
    if all(message.role == "system" for message in request.history):
        return 0
    # To find where the message begins, encode a different one and see where the tokens differ.
    other = "b" if request.prompt.lstrip().startswith("a") else "a"
    tokens = encode_prompt(model.tokenizer, other, request.settings, request.history)
    return shared_start(tokens, prompt)


def _methods(request: Request) -> dict[str, Method]:
    described = methods(request.drafters)
    for method in described.values():
        if request.history and "context" in method.sources:
            method.sources[EARLIER] = "earlier turn"
    return described


def make_ready(model: Model) -> Iterator[Status]:
    if not calibration.is_calibrated(model):
        yield Status(f"Checking {model.info.name} and timing its passes, once for this device")
        calibration.calibrate(model)
    calibration.warm_up(model)
