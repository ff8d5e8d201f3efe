"""Race what a user would run instead, prompt by prompt, and print tokens per second.

    python scripts/benchmarks/bench_llama_cpp.py --prompts FILE... \\
        --server llama-server --gguf F16.gguf Q8_0.gguf --draft DRAFT.gguf --transformers

The GGUF files must be made from `--model`. Build the server on this machine, with
`-DGGML_NATIVE=ON`: a generic build is several times slower, and no fair peer. Each file runs plain,
in each n-gram mode and with the draft model. We run plain and `blend`. `--transformers` adds its
`generate`, plain, with prompt lookup and with `speculate`. All get the same tokens and threads.

A rival that does not guess takes as long for any token. To save time, `--plain-every N` gives those
rivals only every Nth prompt.
"""

import argparse
import json
import socket
import subprocess
import time
import urllib.request
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

from rest_demo.base import process

process.before_torch()

import torch  # noqa: E402
from rich.console import Console  # noqa: E402
from rich.progress import track  # noqa: E402

import rest_demo  # noqa: E402
from rest_demo import Settings  # noqa: E402
from rest_demo.core.tracing.run import Run  # noqa: E402
from rest_demo.evaluation.bench.peers import Peers  # noqa: E402
from rest_demo.inputs.prompts import read_prompts  # noqa: E402
from rest_demo.model import hardware  # noqa: E402

_SIZED = "--spec-type {0} --spec-{0}-size-n 4 --spec-{0}-size-m 8"
# llama.cpp's default drafts are sized for a GPU, and lose on a CPU.
MODES = {
    "plain": "",
    "ngram-simple": _SIZED.format("ngram-simple"),
    "ngram-map-k": _SIZED.format("ngram-map-k"),
    "ngram-map-k4v": _SIZED.format("ngram-map-k4v"),
    "ngram-mod": "--spec-type ngram-mod --spec-ngram-mod-n-match 4 "
    "--spec-ngram-mod-n-min 1 --spec-ngram-mod-n-max 8",
    "ngram-cache": "--spec-type ngram-cache",
}
DRAFT_MODE = "--spec-type draft-simple --spec-draft-n-max 3 --spec-draft-model"
WAYS = ("plain", "lookup", "speculate", "speculate-no-kernel")
_START_SECONDS = 120
_LOCAL = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class TimedAnswer(NamedTuple):
    """`seconds` is for every token but the first, which the prefill gives."""

    tokens: tuple[int, ...]
    seconds: float
    prefill_seconds: float


Answers = dict[str, dict[int, TimedAnswer]]  # by the row of the table, and the prompt's number
Rival = Callable[[list[int], Settings], TimedAnswer]


@contextmanager
def serving(server: str, gguf: Path, flags: list[str]) -> Iterator[str]:
    """Run a server on a free local port, and give its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [server, "--model", str(gguf), "--host", "127.0.0.1", "--port", str(port), *flags]
    command += ["--threads", str(torch.get_num_threads()), "--ctx-size", "2048", "--parallel", "1"]
    address, began = f"http://127.0.0.1:{port}", time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        try:
            while not _is_up(address):
                if child.poll() is not None or time.monotonic() - began > _START_SECONDS:
                    raise SystemExit(f"This did not start. Run it to see why: {' '.join(command)}")
                time.sleep(0.2)
            yield address
        finally:
            child.kill()


def _is_up(address: str) -> bool:
    with suppress(OSError), _LOCAL.open(f"{address}/health", timeout=5):
        return True
    return False


def ask_server(address: str, prompt: list[int], settings: Settings) -> TimedAnswer:
    count = settings.max_new_tokens
    body = {"prompt": prompt, "n_predict": count, "temperature": 0, "samplers": ["top_k"]}
    body |= {"top_k": 1, "cache_prompt": True, "return_tokens": True}
    with _LOCAL.open(f"{address}/completion", json.dumps(body).encode(), timeout=600) as response:
        reply = json.load(response)
    times = reply["timings"]
    return TimedAnswer(
        tuple(reply["tokens"]), times["predicted_ms"] / 1000, times["prompt_ms"] / 1000
    )


def ask_ours(model: rest_demo.Model, prompt: str, settings: Settings) -> dict[str, TimedAnswer]:
    lanes = Run.of(rest_demo.race(model, prompt, settings=settings)).lanes
    return {
        name: TimedAnswer(lane.token_ids, lane.seconds.total, lane.first_token_seconds)
        for name, lane in reversed(lanes.items())
    }


def ask_transformers(peers: Peers, way: str, prompt: list[int], settings: Settings) -> TimedAnswer:
    """The clock covers the whole call, from `speculate` to the last token."""
    began, extra = time.perf_counter(), {}
    if way.startswith("speculate"):
        kernel = way == "speculate"
        extra["custom_generate"] = rest_demo.speculate(peers.model.tokenizer, cpu_kernel=kernel)
    name = "transformers-lookup" if way == "lookup" else "transformers"
    tokens, timeline = peers.run(name, prompt, settings, **extra)
    decoding = sum(seconds for _, seconds in timeline[1:])
    return TimedAnswer(tuple(tokens), decoding, time.perf_counter() - began - decoding)


def race_file(
    prompts: list[str],
    models: list[rest_demo.Model],
    rivals: dict[str, Rival],
    settings: Settings,
    plain_every: int = 1,
) -> Answers:
    answers: Answers = defaultdict(dict)
    console = Console(stderr=True)
    for number, prompt in enumerate(track(prompts, "Racing", console=console, auto_refresh=False)):
        for model in models:
            for name, answer in ask_ours(model, prompt, settings).items():
                answers[f"Ours, {model.info.weight_bits} bits, {name}"][number] = answer
        tokens = models[0].encode_prompt(prompt, settings)
        for label, ask in rivals.items():
            if number % plain_every == 0 or not label.endswith(", plain"):
                answers[label][number] = ask(tokens, settings)
    return answers


def print_table(task: str, answers: Answers) -> None:
    """An answer is the same if it equals that of the first row, token for token."""
    print(f"\n| {task} | Tokens/s | Whole call | Prefill s | Same text |\n|---|---|---|---|---|")
    first_row = next(iter(answers.values()))
    for label, row in answers.items():
        tokens = sum(len(answer.tokens) for answer in row.values())
        seconds = sum(answer.seconds for answer in row.values())
        prefill = sum(answer.prefill_seconds for answer in row.values())
        same = sum(answer.tokens == first_row[number].tokens for number, answer in row.items())
        print(
            f"| {label} | {(tokens - len(row)) / seconds:.1f} | {tokens / (seconds + prefill):.1f} "
            f"| {prefill:.2f} | {same} of {len(row)} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--server", help="the path of llama-server")
    parser.add_argument("--gguf", nargs="+", type=Path, default=[])
    parser.add_argument("--transformers", nargs="*", choices=WAYS, help="default: all of them")
    parser.add_argument("--plain-every", type=int, default=1, metavar="N", help="prompts")
    parser.add_argument("--weight-bits", nargs="+", default=["auto", "8"], help="of our lanes")
    parser.add_argument("--prompts", nargs="+", type=Path, required=True, metavar="FILE")
    parser.add_argument("--model", help="default: the CPU's default model")
    parser.add_argument("--count", type=int, default=8, help="prompts, spread over each file")
    parser.add_argument("--max-new-tokens", type=int, default=128)
    parser.add_argument("--draft", type=Path, help="the GGUF file of a draft model")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    args = parser.parse_args()

    process.after_torch()
    models = [
        rest_demo.load_model(args.model, "cpu", weight_bits=bits) for bits in args.weight_bits
    ]
    modes = {mode: MODES[mode].split() for mode in args.modes}
    if args.draft:
        modes["draft model"] = [*DRAFT_MODE.split(), str(args.draft)]
    with ExitStack() as stack:
        rivals: dict[str, Rival] = {}
        for gguf, (mode, flags) in product(args.gguf, modes.items()):
            address = stack.enter_context(serving(args.server, gguf, flags))
            rivals[f"llama.cpp {gguf.stem}, {mode}"] = partial(ask_server, address)
        if args.transformers is not None:
            peers = Peers(models[0].choice, models[0])
            for way in args.transformers or WAYS:
                rivals[f"transformers, {way}"] = partial(ask_transformers, peers, way)
        race_file(["Count to ten."], models, rivals, Settings(max_new_tokens=16))  # warm-up
        settings = Settings(max_new_tokens=args.max_new_tokens)
        print(f"{models[0].info.name} on {hardware.describe(models[0].device)}")
        for path in args.prompts:
            prompts = [prompt.for_model(chat=True) for prompt in read_prompts(path)]
            prompts = prompts[:: max(1, len(prompts) // args.count)][: args.count]
            answers = race_file(prompts, models, rivals, settings, args.plain_every)
            print_table(path.stem, answers)


if __name__ == "__main__":
    main()
