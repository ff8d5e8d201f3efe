"""The callable that `generate` takes as `custom_generate`."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from warnings import warn

import torch
from torch import Tensor

from rest_demo.base.errors import UserError
from rest_demo.base.settings import Settings
from rest_demo.core.datastore.store import Datastore
from rest_demo.core.decoding.loop import run_passes
from rest_demo.core.drafting.drafter import Drafter, Resources
from rest_demo.model.borrowing import borrow
from rest_demo.model.calibration import calibrate
from rest_demo.model.model import Model
from rest_demo.model.sampling import Sampler
from rest_demo.speculation import ordinary
from rest_demo.speculation.call import GenerateCall

_HOTTEST = 10  # the highest temperature that `Settings` takes, and so that a drafter is told


class Speculator:
    """Made by `rest_demo.speculate`. `tokens` and `passes` count the calls that it has sped up."""

    def __init__(
        self,
        tokenizer: Any,
        drafter: type[Drafter],
        stores: Sequence[Datastore],
        settings: Settings,
        draft_model: Model | None,
        cpu_kernel: bool,
    ) -> None:
        self._tokenizer, self._drafter, self._stores = tokenizer, drafter, stores
        self._settings, self._draft_model, self._cpu_kernel = settings, draft_model, cpu_kernel
        self.tokens = self.passes = 0  # without each call's prefill and its token
        self.extra_bytes = 0  # the packed copy of the weights

    @property
    def tokens_per_pass(self) -> float:
        return self.tokens / self.passes if self.passes else 1.0

    def __call__(
        self,
        model: Any,
        input_ids: Tensor,
        logits_processor: Any,
        stopping_criteria: Any,
        generation_config: Any,
        **inputs: Any,
    ) -> Any:
        # `generate` sends its streamer the prompt, but does not pass it on to a custom function.
        streamer = inputs.pop("streamer", sys._getframe(1).f_locals.get("streamer"))
        obstacle = ordinary.obstacle(model, input_ids, generation_config, inputs)
        borrowed = obstacle or self._borrow(model, generation_config.max_length)
        if isinstance(borrowed, str):
            warn(f"speculate runs the ordinary generate for {borrowed}.", stacklevel=1)
            inputs |= {"streamer": streamer} if streamer else {}
            inputs |= {"logits_processor": logits_processor, "stopping_criteria": stopping_criteria}
            return ordinary.generate(model, input_ids, generation_config, **inputs)
        call = GenerateCall(
            input_ids, logits_processor, stopping_criteria, generation_config, streamer
        )
        self._write(borrowed, call, generation_config)
        return call.finish()

    def _borrow(self, network: Any, max_length: int) -> Model | str:
        """The model as the core takes it, or else the obstacle."""
        try:
            model = borrow(network, self._tokenizer, self._cpu_kernel)
        except UserError as error:
            return f"this model. {str(error).rstrip('.')}"
        if max_length > model.context_limit:
            return f"a text that may pass the model's {model.context_limit:,} tokens"
        self.extra_bytes = model.nbytes
        return model

    def _write(self, model: Model, call: GenerateCall, config: Any) -> None:
        # The processors have applied the temperature, so the sampler draws from their scores.
        sampling = Settings()
        settings = self._settings
        if config.do_sample:
            sampling = Settings(temperature=1.0, seed=int(torch.randint(2**53, ())))
            temperature = min(config.temperature or 1.0, _HOTTEST)
            settings = replace(settings, temperature=temperature, seed=sampling.seed)
        costs = calibrate(model).costs
        resources = Resources.for_model(model, settings, costs, self._stores, self._draft_model)
        drafter = self._drafter(resources)
        sampler = Sampler(sampling, call.process)
        passes = run_passes(model, model.new_sequence(), drafter, call, sampler)
        next(passes)  # the prefill
        for done in passes:
            self.tokens += len(done.pieces)
            self.passes += 1
