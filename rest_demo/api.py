"""The Python API. `docs/api.md` has examples."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, cast

from rest_demo.base import process
from rest_demo.base.arguments import expect, takes
from rest_demo.base.conversation import read_messages, split_last
from rest_demo.base.settings import ModelChoice, Request, Settings
from rest_demo.core.datastore.store import Datastore
from rest_demo.core.records import Record, Step
from rest_demo.model import loading
from rest_demo.model.model import Model
from rest_demo.saving.notebook import Race
from rest_demo.supply import engine
from rest_demo.supply.datastores import catalog

Prompt = str | Sequence[Mapping[str, Any]]  # text, or {"role", "content"} messages
_RUN: dict[str, Any] = {
    "model": Model,
    "settings": Settings | None,
    "draft_model": Model | None,
}


@takes(name=str | PathLike | None, device=str, dtype=str)
def load_model(
    name: str | PathLike[str] | None = None,
    device: str = "auto",
    dtype: str = "auto",
    *,
    trust_remote_code: bool = False,
    weight_bits: int | Literal["auto"] = "auto",
    cuda_graphs: bool = True,
    cpu_kernel: bool = True,
    generation_config: bool = True,
) -> Model:
    """A causal model by Hub name or folder. With no name, the default for this device."""
    choice = ModelChoice(
        name=None if name is None else str(name),
        device=device,
        dtype=dtype,
        trust_remote_code=trust_remote_code,
        weight_bits=weight_bits,
        cuda_graphs=cuda_graphs,
        cpu_kernel=cpu_kernel,
        generation_config=generation_config,
        billed=process.ZERO_GPU,
    )
    return loading.load_model(choice)


@takes(name=str | PathLike, model=Model)
def open_datastore(name: str | PathLike[str], model: Model) -> Datastore:
    """A shipped datastore by name, a built one by folder, or a Hub repository that holds one."""
    return catalog.open_datastore(str(name), model.tokenizer)


@takes(drafters=Iterable, **_RUN)
def race(
    model: Model,
    prompt: Prompt,
    drafters: Sequence[str] = ("blend", "plain"),
    datastores: catalog.Datastores = None,
    settings: Settings | None = None,
    *,
    draft_model: Model | None = None,
    details: bool = False,
) -> Iterator[Record]:
    """Run a lane for each drafter. Yields any `Status`, a `Header`, the `Step`s and a `Result`.

    With `plain` among the drafters, each lane's result has a speedup and a verdict.
    As the value of a notebook's cell, it shows as the player.
    """
    return Race(_records(model, prompt, drafters, datastores, settings, draft_model, details))


def _records(
    model: Model,
    prompt: Prompt,
    drafters: Sequence[str],
    datastores: catalog.Datastores,
    settings: Settings | None,
    draft_model: Model | None,
    details: bool,
) -> Iterator[Record]:
    names = (drafters,) if isinstance(drafters, str) else tuple(drafters)
    if isinstance(prompt, list | tuple):
        messages = read_messages(prompt)
        history, text = split_last(messages)
        # A conversation is known by its opening, up to the user's first message.
        owner = messages[: [message.role for message in messages].index("user") + 1]
    else:
        history, text, owner = (), cast(str, prompt), None
    request = Request(
        text, settings or Settings(), names, details=details, history=history, cache_owner=owner
    )
    listed = catalog.listed_datastores("race", datastores)
    expect("race", "drafters", names, str)
    stores, draft_model = engine.resolve(model, request, datastores=listed, draft_model=draft_model)
    return engine.run_race(model, stores, draft_model, request)


@takes(drafter=str, **_RUN)
def generate(
    model: Model,
    prompt: Prompt,
    drafter: str = "blend",
    datastores: catalog.Datastores = None,
    settings: Settings | None = None,
    *,
    draft_model: Model | None = None,
) -> Iterator[Step]:
    """The steps of one lane. Their `text`s add up to the answer."""
    records = _records(model, prompt, [drafter], datastores, settings, draft_model, details=False)
    return (record for record in records if isinstance(record, Step))
