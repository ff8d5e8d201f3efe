"""Loading a model. Nothing here computes on a GPU, which a ZeroGPU Space lacks at start-up."""

import threading
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

import psutil
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from rest_demo.errors import UserError
from rest_demo.model import hardware, selfcheck
from rest_demo.model.calibration import calibrate
from rest_demo.model.defaults import DRAFT_MODEL, model_name
from rest_demo.model.hub import fetch
from rest_demo.model.model import Model
from rest_demo.model.tokenizer import load_tokenizer
from rest_demo.settings import ModelChoice

_LOADING = threading.RLock()


def load_model(choice: ModelChoice) -> Model:
    """The chosen model, loaded once."""
    with _LOADING:
        return _load(replace(choice, name=model_name(choice), draft_model=None))


def load_draft_model(choice: ModelChoice) -> Model:
    """The smaller model that drafts for the chosen one, on the same device."""
    return draft_model_for(load_model(choice), choice)


def draft_model_for(target: Model, choice: ModelChoice) -> Model:
    with _LOADING:
        if choice.draft_model not in target.draft_models:
            target.draft_models[choice.draft_model] = _load_draft(target, choice)
    return target.draft_models[choice.draft_model]


def _load_draft(target: Model, choice: ModelChoice) -> Model:
    name = choice.draft_model or DRAFT_MODEL
    draft = replace(choice, name=name, device=str(target.device), dtype=target.info.dtype)
    check_shared_tokenizer(name, load_tokenizer(draft), target)
    if not choice.draft_model and _parameters(_config(draft), draft) >= target.info.parameters:
        raise UserError(
            f"{target.name} is no larger than the default draft model, {name}. "
            "Name a smaller one with --draft-model."
        )
    return load_model(draft)


def check_shared_tokenizer(name: str, tokenizer: Any, target: Model) -> None:
    if tokenizer.get_vocab() != target.tokenizer.get_vocab():
        raise UserError(
            f"{name} cannot draft for {target.name}: their tokenizers differ. "
            "Name a smaller model of the same family with --draft-model."
        )


@lru_cache(maxsize=3)
def _load(choice: ModelChoice) -> Model:
    device = hardware.find_device(choice.device)
    model = _build(choice, device)
    if choice.device == "auto" and device.type == "cpu" and torch.backends.mps.is_available():
        with suppress(UserError, RuntimeError, TypeError):  # MPS lacks some operators
            rival = _build(choice, torch.device("mps"))
            # Calibrating runs the self-check too. A pass over eight tokens is a typical step.
            return min(model, rival, key=lambda one: calibrate(one).costs.seconds[7])
    return model


def _build(choice: ModelChoice, device: torch.device) -> Model:
    network = load_network(choice, device)
    with hardware.enough_memory(str(choice.name)):
        return Model(str(choice.name), network, load_tokenizer(choice), device)


def load_network(choice: ModelChoice, device: torch.device) -> Any:
    """The transformers model as it is shipped, still on the CPU."""
    name, config = model_name(choice), _config(choice)
    selfcheck.refuse_by_design(name, config.get_text_config())
    dtype = choose_dtype(choice.dtype, device, config)
    check_room(name, _parameters(config, choice) * dtype.itemsize)

    def load(*args: Any, **options: Any) -> Any:
        loaded: Any = AutoModelForCausalLM.from_pretrained(*args, **options)
        network, report = loaded
        if missing := report["missing_keys"]:  # transformers would make them up at random
            raise UserError(f"{name} lacks weights, such as {min(missing)}. Fetch it again.")
        return network.eval().requires_grad_(False)

    with hardware.enough_memory(name):
        return fetch(load, name, choice.trust_remote_code, dtype=dtype, output_loading_info=True)


def choose_dtype(name: str, device: torch.device, config: Any) -> torch.dtype:
    if name == "auto" and device.type != "cuda":
        return torch.float32
    if name == "auto":  # float16 rounds less, but some families overflow it
        narrow = config.model_type == "llama" or config.dtype != torch.bfloat16
        return torch.float16 if narrow else torch.bfloat16
    if name not in selfcheck.TOLERANCE:
        raise UserError(f"There is no dtype {name!r}. Choose float32, float16 or bfloat16.")
    return getattr(torch, name)


def check_room(name: str, needed: int) -> None:
    """A system that runs out of memory kills the process without a word, so refuse first."""
    total = psutil.virtual_memory().total + psutil.swap_memory().total
    if needed > total:
        raise UserError(
            f"{name} needs {needed / 1e9:.0f} GB of memory, and this machine has "
            f"{total / 1e9:.0f} GB. {hardware.LESS_MEMORY}"
        )


def _config(choice: ModelChoice) -> Any:
    return fetch(AutoConfig.from_pretrained, model_name(choice), choice.trust_remote_code)


def _parameters(config: Any, choice: ModelChoice) -> int:
    def count(name: str, trust_remote_code: bool, **_: Any) -> int:
        with torch.device("meta"):
            shell = AutoModelForCausalLM.from_config(config, trust_remote_code=trust_remote_code)
        return shell.num_parameters()

    return fetch(count, model_name(choice), choice.trust_remote_code)
