"""A model's weights, by name: read from its files one at a time, or held by transformers."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

EMBEDDING, HEAD = "model.embed_tokens.weight", "lm_head.weight"
_SINGLE, _INDEX = "model.safetensors", "model.safetensors.index.json"


@dataclass(frozen=True)
class Checkpoint:
    network: Any  # a transformers model; only a shell on the meta device, if `read` reads files
    read: Callable[[str], Tensor]
    tied: bool  # whether the head is the embedding

    def matrices(self) -> Iterator[Tensor]:
        """The weight of every linear layer."""
        for name, _ in linear_layers(self.network):
            yield self.read(
                EMBEDDING if self.tied and f"{name}.weight" == HEAD else f"{name}.weight"
            )


def linear_layers(network: nn.Module) -> Iterator[tuple[str, Any]]:
    """The plain ones, by name. GPT-2's Conv1D is one, with its weight transposed."""
    for name, layer in network.named_modules():
        if type(layer) is nn.Linear or type(layer).__name__ == "Conv1D":
            yield name, layer


def in_memory(network: Any) -> Checkpoint:
    tensors = dict(network.named_parameters(remove_duplicate=False))
    tied = EMBEDDING in tensors and tensors[EMBEDDING] is tensors.get(HEAD)
    return Checkpoint(network, lambda name: network.get_parameter(name).detach(), tied)


def in_files(shell: Any, find: Callable[[str], str | None]) -> Checkpoint | None:
    """None unless safetensors files hold just what `shell` needs. `find` gives a file's path."""
    files: dict[str, str] = {}
    shapes: dict[str, list[int]] = {}
    with suppress(OSError, ValueError, LookupError, TypeError, SafetensorError):
        for path in _paths(find):
            with safe_open(path, "pt") as file:
                for name in file.keys():  # noqa: SIM118
                    files[name], shapes[name] = path, file.get_slice(name).get_shape()
    tied = shell.config.tie_word_embeddings and HEAD not in files
    needed = {name: list(tensor.shape) for name, tensor in shell.state_dict().items()}
    if any(shapes.get(name) != needed[name] for name in needed if not (tied and name == HEAD)):
        return None

    def read(name: str) -> Tensor:
        # The file is mapped anew for each tensor, so its pages are let go with the tensor.
        with safe_open(files[name], "pt") as file:
            return file.get_tensor(name)

    return Checkpoint(shell, read, tied)


def _paths(find: Callable[[str], str | None]) -> list[str]:
    if single := find(_SINGLE):
        return [single]
    if index := find(_INDEX):
        names = set(json.loads(Path(index).read_bytes())["weight_map"].values())
        return [path for name in sorted(names) if (path := find(name))]
    return []
