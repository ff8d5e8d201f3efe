"""What each part of the runner contributes, and how long drafting takes in a long context.

    python scripts/bench_runner.py [MODEL]

It holds three copies of the model. All take turns, so the ratios are from one run.
"""

import inspect
import sys
import textwrap
from statistics import median

from rest_demo.bench.memory import weights_read_seconds
from rest_demo.datastore.catalog import DEFAULTS, open_datastore
from rest_demo.decoding.loop import decode
from rest_demo.decoding.text import Text
from rest_demo.drafting.blend import BlendDrafter
from rest_demo.drafting.drafter import Resources
from rest_demo.model import hardware
from rest_demo.model.calibration import CACHED_TOKENS, calibrate
from rest_demo.model.defaults import model_name
from rest_demo.model.loading import load_network
from rest_demo.model.model import Model
from rest_demo.model.sampling import Sampler
from rest_demo.model.tokenizer import load_tokenizer
from rest_demo.settings import ModelChoice, Settings

RUNNERS = {
    "transformers as shipped": (False, False),
    "+ prepacked weights": (False, True),
    "+ fused projections, preallocated cache": (True, True),
}
TOKENS, ROUNDS, LONG_CONTEXT = (1, 4, 8, 16, 32, 64), 9, 4000


def passes(models: dict[str, Model]) -> None:
    sequences = {name: model.new_sequence() for name, model in models.items()}
    times: dict[tuple[str, int], list[float]] = {}
    for sequence in sequences.values():
        sequence.extend(range(CACHED_TOKENS))
    for _ in range(ROUNDS):
        for size in TOKENS:
            for name, sequence in sequences.items():
                start = hardware.now(models[name].device)
                sequence.verify([0], range(size - 1), [node // 2 - 1 for node in range(size - 1)])
                sequence.rewind(CACHED_TOKENS)
                times.setdefault((name, size), []).append(hardware.now(models[name].device) - start)
    print("| Milliseconds for a pass over |", " | ".join(map(str, TOKENS)), "tokens |")
    print("|---" * (len(TOKENS) + 1) + "|")
    for name in models:
        print(
            f"| {name} |", " | ".join(f"{1000 * median(times[name, n]):.1f}" for n in TOKENS), "|"
        )


def drafting(model: Model) -> None:
    settings = Settings(max_new_tokens=128, repetition_penalty=1.1)  # so that it does not loop
    code = model.tokenizer.encode(inspect.getsource(textwrap))[:LONG_CONTEXT]
    question = f"{model.tokenizer.decode(code)}\n\nExplain at length how this code works."
    prompt = model.encode_prompt(question, settings)
    stores = [open_datastore(name, model.tokenizer) for name in DEFAULTS]
    drafter = BlendDrafter(Resources(settings, calibrate(model).costs, stores))
    steps = decode(model, drafter, Text(model, prompt, settings), Sampler(settings))
    first, *later = [1000 * step.seconds.draft for step in steps]
    print(
        f"blend with {len(prompt):,} tokens of context: {first:.0f} ms to index the prompt, then "
        f"{sum(later) / len(later):.2f} ms a step on average over {len(later)} steps."
    )


def main() -> None:
    choice = ModelChoice(name=sys.argv[1] if sys.argv[1:] else None)
    device, tokenizer = hardware.find_device(choice.device), load_tokenizer(choice)
    models = {
        name: Model(model_name(choice), load_network(choice, device), tokenizer, device, *how)
        for name, how in RUNNERS.items()
    }
    *_, tuned = models.values()
    print(f"{tuned.info} on {hardware.describe(device)}\n")
    passes(models)
    print(f"\nReading the weights once: {1000 * (weights_read_seconds(tuned) or 0):.1f} ms.")
    drafting(tuned)


if __name__ == "__main__":
    main()
