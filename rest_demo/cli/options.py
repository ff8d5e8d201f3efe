"""Flags that several commands share. `REST_DEMO_<FLAG>` in the environment sets a default."""

import argparse
import math
import os
import re
from collections.abc import Collection
from dataclasses import fields
from typing import Any

from rest_demo.base import process
from rest_demo.base.errors import UserError
from rest_demo.base.settings import MAX_STOP_STRINGS, ModelChoice, Settings, is_whole
from rest_demo.cli.terminal import note
from rest_demo.core.drafting.registry import DRAFTERS
from rest_demo.supply.drafters.files import drafter_name

SAMPLING = ("max_new_tokens", "temperature", "top_p", "top_k", "repetition_penalty", "seed")
MOST_TOKENS = 10**13  # of a corpus
_COUNT = re.compile(r"([0-9]{1,15}(?:\.[0-9]+)?(?:e\+?[0-9]{1,2})?)([kmbg]?)")
_MULTIPLES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9, "g": 10**9}


def environment(name: str) -> str | None:
    return os.environ.get(f"REST_DEMO_{name.upper()}") or None


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def _given(args: argparse.Namespace, name: str) -> Any:
    value = getattr(args, name, None)
    return environment(name) if value is None and hasattr(args, name) else value


def _switch(value: object) -> bool:
    return str(value).lower() in ("1", "true", "yes", "on")


def add_model_options(parser: argparse.ArgumentParser, tokenizer_only: bool = False) -> None:
    group = parser.add_argument_group("model")
    group.add_argument(
        "--model", help="Hub name or folder (default: SmolLM2-360M-Instruct; 1.7B on CUDA)"
    )
    group.add_argument(
        "--trust-remote-code", action="store_true", default=None, help="let the model run its code"
    )
    if not tokenizer_only:
        group.add_argument("--device", help="cpu, cuda, cuda:N or mps (default: detected)")
        group.add_argument(
            "--dtype", help="the arithmetic: float32, float16 or bfloat16 (default: by device)"
        )
        group.add_argument(
            "--weight-bits",
            metavar="BITS",
            help="32, 16, 8 or auto (default: auto, the fewest bits that keep the weights exact). "
            "8 is faster on a CPU, but rounds the weights, so the text can change",
        )
        group.add_argument(
            "--cuda-graphs", metavar="WHEN", help="auto (default: if they are faster) or off"
        )
        group.add_argument(
            "--cpu-kernel", metavar="WHEN", help="auto (default: if it works) or off (use torch)"
        )
        group.add_argument(
            "--generation-config",
            metavar="WHEN",
            help="auto (default) applies the model's generation_config.json; off ignores it",
        )
        group.add_argument("--draft-model", help="the smaller model that drafter `model` uses")


def model_choice(args: argparse.Namespace) -> ModelChoice:
    return ModelChoice(
        name=_given(args, "model"),
        device=_given(args, "device") or "auto",
        dtype=_given(args, "dtype") or "auto",
        weight_bits=_given(args, "weight_bits") or "auto",
        cuda_graphs=_is_allowed(args, "cuda_graphs"),
        cpu_kernel=_is_allowed(args, "cpu_kernel"),
        generation_config=_is_allowed(args, "generation_config"),
        billed=process.ZERO_GPU,
        draft_model=_given(args, "draft_model"),
        trust_remote_code=_switch(_given(args, "trust_remote_code")),
    )


def _is_allowed(args: argparse.Namespace, name: str) -> bool:
    when = _given(args, name) or "auto"
    if when.lower() in ("off", "0", "false", "no"):
        return False
    if when.lower() == "auto" or _switch(when):
        return True
    raise UserError(f"{flag_of(name)} takes auto or off, not {when!r}.")


def add_drafter_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--drafter",
        "--drafters",
        metavar="A,B",
        help=f"{', '.join(DRAFTERS)}, or a FILE.py with a Drafter subclass (default: blend)",
    )


def drafters(args: argparse.Namespace) -> list[str]:
    """The names for `add_drafter_option`, of which the first leads. Files are run, so ask once."""
    return drafter_names(_given(args, "drafter") or "") or ["blend"]


def drafter_names(listed: str) -> list[str]:
    """Names and FILE.py paths with commas between them, as names. Each file is registered.

    A name is passed on unchecked. Never call this with what a visitor sent.
    """

    one_file = os.path.isfile(listed)  # noqa: PTH113 (`Path.is_file` raises for a long list)
    values = [listed] if one_file else filter(None, map(str.strip, listed.split(",")))
    return list(dict.fromkeys(drafter_name(value, note) for value in dict.fromkeys(values)))


def add_datastore_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--datastore",
        action="append",
        help="name, folder or Hub repository; repeatable (default: smollm2-answers and stdlib)",
    )


def datastores(args: argparse.Namespace) -> tuple[str, ...] | None:
    """The chosen datastores, or None for the defaults. The environment separates them by commas."""
    listed = args.datastore or (environment("datastore") or "").split(",")
    return tuple(dict.fromkeys(name.strip() for name in listed if name.strip())) or None


def add_settings_options(
    parser: argparse.ArgumentParser, only: Collection[str] | None = None
) -> None:
    group = parser.add_argument_group("decoding")
    for setting in fields(Settings):
        if only is not None and setting.name not in only:
            continue
        flag, text = flag_of(setting.name), setting.metadata["help"]
        if setting.name == "raw":
            group.add_argument(flag, action="store_true", default=None, help=text)
        elif setting.name == "stop":
            text += f" Up to {MAX_STOP_STRINGS} times."
            group.add_argument(flag, action="append", metavar="TEXT", help=text)
        elif setting.name == "system":
            group.add_argument(flag, metavar="TEXT", help=text)
        else:
            metavar = {"acceptance": "RULE", "thinking": "WHEN"}.get(setting.name, "N")
            if setting.metadata["low"] is not None:
                text += " From {low:,} to {high:,}.".format_map(setting.metadata)
            default = "the model's own" if setting.default is None else setting.default
            group.add_argument(flag, metavar=metavar, help=f"{text} Default: {default}.")


def settings(args: argparse.Namespace) -> Settings:
    values = {}
    for setting in fields(Settings):
        value = _given(args, setting.name)
        if value is None:
            continue
        if setting.name == "raw":
            value = _switch(value)
        elif setting.metadata["low"] is not None and value != "auto":
            try:
                value = int(value) if is_whole(setting) else float(value)
            except ValueError:
                kind = "a whole number" if is_whole(setting) else "a number"
                raise UserError(f"{flag_of(setting.name)} takes {kind}, not {value!r}.") from None
        values[setting.name] = value
    return Settings(**values)


def add_limit_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--limit", type=int, metavar="N", help="use only the first N prompts")


def check_range(args: argparse.Namespace, name: str, low: int, high: float = math.inf) -> None:
    """Refuse a numeric flag that is out of range. It may be left out."""
    value = getattr(args, name)
    if value is not None and not low <= value <= high:
        allowed = f"at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
        raise UserError(f"{flag_of(name)} must be {allowed}, not {value}.")


def count(args: argparse.Namespace, name: str, most: int) -> int | None:
    """The value of a flag that counts, which may be written as 3000000, 3,000,000, 3e6 or 3M."""
    if (text := getattr(args, name)) is None:
        return None
    found = _COUNT.fullmatch(re.sub(r"[_,\s]", "", text.lower()))
    number = round(float(found[1]) * _MULTIPLES[found[2]]) if found else 0
    if not 1 <= number <= most:
        raise UserError(f"{flag_of(name)} takes a count from 1 to {most:,}, not {text!r}.")
    return number
