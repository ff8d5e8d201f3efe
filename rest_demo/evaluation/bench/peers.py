"""The rivals from outside: transformers' own `generate`, plain and with prompt lookup."""

from typing import Any

import torch

from rest_demo.base.settings import ModelChoice, Settings
from rest_demo.model import hardware
from rest_demo.model.model import Model
from rest_demo.model.networks import load_network
from rest_demo.model.sampling import Sampler

PEERS: dict[str, dict[str, int]] = {
    "transformers": {},
    "transformers-lookup": {"prompt_lookup_num_tokens": 10},
}


class _Stopwatch:
    """A streamer. `generate` hands it the prompt, and then the tokens of each pass."""

    def __init__(self, device: torch.device) -> None:
        self._device, self._last = device, hardware.now(device)
        self._prompt_seen = False
        self.timeline: list[tuple[int, float]] = []

    def put(self, tokens: torch.Tensor) -> None:
        if self._prompt_seen:
            now = hardware.now(self._device)
            self.timeline.append((tokens.numel(), now - self._last))
            self._last = now
        self._prompt_seen = True

    def end(self) -> None:
        pass


class Peers:
    """They run on a second copy of the weights, untouched by this project."""

    def __init__(self, choice: ModelChoice, model: Model) -> None:
        self.model = model
        self._network = load_network(choice, getattr(torch, model.info.dtype)).to(model.device)
        for name in PEERS:  # warm-up
            self.run(name, [0, 0, 0, 0], Settings(max_new_tokens=4))

    def run(
        self, name: str, prompt: list[int], settings: Settings, **extra: Any
    ) -> tuple[list[int], list[tuple[int, float]]]:
        """The answer, and its timeline. `extra` goes to `generate`."""
        model = self.model
        settings = model.with_own_defaults(settings)
        options: dict[str, Any] = {"do_sample": not Sampler(settings).greedy} | PEERS[name] | extra
        if options["do_sample"]:
            torch.manual_seed(settings.seed)
            options |= {key: getattr(settings, key) for key in ("temperature", "top_p", "top_k")}
        if settings.stop:
            options |= {"stop_strings": list(settings.stop), "tokenizer": model.tokenizer}
        room = min(settings.max_new_tokens, model.context_limit - len(prompt))
        inputs = torch.tensor([prompt], device=model.device)
        stopwatch = _Stopwatch(model.device)
        with hardware.steady_attention(model.device):
            output = self._network.generate(
                inputs,
                attention_mask=torch.ones_like(inputs),
                max_new_tokens=room,
                repetition_penalty=float(settings.repetition_penalty or 1),
                eos_token_id=sorted(model.end_tokens) or None,
                pad_token_id=min(model.end_tokens, default=0),
                streamer=stopwatch,
                **options,
            )
        return output[0, len(prompt) :].tolist(), stopwatch.timeline
