"""A loaded model: its runner, its tokenizer and its limits."""

from pathlib import Path
from typing import Any

import torch

from rest_demo.costs import Calibration
from rest_demo.errors import UserError
from rest_demo.model import llama, prepack
from rest_demo.model.info import ModelInfo
from rest_demo.model.runner import GeneralRunner
from rest_demo.model.sequence import TokenSequence
from rest_demo.model.tokenizer import encode_prompt
from rest_demo.settings import Settings


class Model:
    """Made by `load_model`. It takes over `network`, a transformers model."""

    def __init__(
        self,
        name: str,
        network: Any,
        tokenizer: Any,
        device: torch.device,
        fuse: bool = True,
        pack: bool = True,
    ) -> None:
        self.name, self.tokenizer, self.device = name, tokenizer, device
        self.config = network.config.get_text_config()
        self.vocabulary: int = network.get_input_embeddings().num_embeddings
        self.context_limit = _context_limit(self.config)
        self.end_tokens = _end_tokens(network, tokenizer)
        added = tokenizer.added_tokens_decoder.items()
        self.special_tokens = self.end_tokens | {token for token, kind in added if kind.special}
        parameters, dtype = network.num_parameters(), network.dtype
        self.nbytes: int = parameters * dtype.itemsize
        fuse = fuse and llama.supports(network)
        runner = llama.LlamaRunner(network) if fuse else GeneralRunner(network)
        kind = "fused Llama" if fuse else "transformers"
        if pack and device.type == "cpu" and (library := prepack.fastest(runner)):
            prepack.pack(runner, library)
            kind += f", prepacked for {library}"
        self.runner = runner.to(device)
        precision = str(dtype).removeprefix("torch.")
        shown = Path(name).resolve().name if Path(name).is_dir() else name  # traces get shared
        self.info = ModelInfo(shown, parameters, str(device), precision, kind)
        self.calibration: Calibration | None = None  # `calibration.py` sets these two
        self.warm = False
        self.draft_models: dict[str | None, Model] = {}  # those loaded so far, by chosen name

    def new_sequence(self) -> TokenSequence:
        return TokenSequence(self.runner, self.device)

    def encode_prompt(self, prompt: str, settings: Settings) -> list[int]:
        tokens = encode_prompt(self.tokenizer, prompt, settings)
        if not tokens:
            raise UserError("The prompt has no tokens. Type something for the model to answer.")
        if len(tokens) >= self.context_limit:
            raise UserError(
                f"The prompt has {len(tokens):,} tokens, and {self.name} reads at most "
                f"{self.context_limit:,}, its answer included. Shorten the prompt."
            )
        if max(tokens) >= self.vocabulary:
            unknown = self.tokenizer.convert_ids_to_tokens(max(tokens))
            raise UserError(f"{self.name} has no weights for the token {unknown!r}. Leave it out.")
        return tokens


def _end_tokens(network: Any, tokenizer: Any) -> frozenset[int]:
    """Those at which `generate` stops, and the tokenizer's own if it ends a chat turn."""
    listed = network.generation_config.eos_token_id
    tokens = {listed} if isinstance(listed, int) else set(listed or ())
    if tokenizer.chat_template and tokenizer.eos_token_id is not None:
        tokens.add(tokenizer.eos_token_id)
    return frozenset(tokens)


def _context_limit(config: Any) -> int:
    """The most tokens for which a tree pass equals plain passes."""
    limit = getattr(config, "max_position_embeddings", None) or 2048
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":  # beyond this, a deep node would change every angle
        return min(limit, rope["original_max_position_embeddings"])
    if "local" in getattr(config, "attention_layers", ()):  # GPT-Neo's window counts rows
        return min(limit, config.window_size)
    return limit
