"""Fit the weights of `blend` and `lookup` (rest_demo/drafting/weights.json).

    python scripts/fit_blend.py record RUNS.jsonl   # real runs on fit_prompts.jsonl; resumable
    python scripts/fit_blend.py fit RUNS.jsonl      # seconds; needs no model

The prompts are in no corpus and no benchmark. Every third run samples, and the rest are greedy.
"""

import argparse
import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import torch

from rest_demo.costs import CostCurve
from rest_demo.datastore.catalog import open_datastores
from rest_demo.decoding.loop import run_passes
from rest_demo.decoding.text import Text
from rest_demo.drafting import mixture
from rest_demo.drafting.blend import BlendDrafter
from rest_demo.drafting.drafter import Resources
from rest_demo.drafting.evidence import RecycledSource, Tail
from rest_demo.drafting.lookup import LookupDrafter
from rest_demo.model import noise
from rest_demo.model.loading import load_model
from rest_demo.model.sampling import Sampler
from rest_demo.model.tokenizer import load_tokenizer
from rest_demo.settings import ModelChoice, Settings

PROMPTS = Path(__file__).with_name("fit_prompts.jsonl")
UNUSED_COSTS = CostCurve((0, 1), (1.0, 1.0))  # trees here have a fixed size
CHOICE = ModelChoice(device="cpu", dtype="bfloat16")
SCALARS = ("power", "unseen_mass", "gumbel_weight")
ROUNDS = 3  # the trust that a source earns depends on the weights, and they on it


class Logged(RecycledSource):
    rows: list[Any]

    def add(self, tail: Tail, choices: dict[int, float]) -> None:
        self.rows.append((tail, list(choices.items())))
        super().add(tail, choices)


def settings_of(number: int) -> Settings:
    temperature, top_p = {2: (0.7, 0.8), 5: (0.9, 0.95)}.get(number % 6, (0.0, 1.0))
    return Settings(
        max_new_tokens=220, temperature=temperature, top_p=top_p, seed=number, draft_tokens=11
    )


def record(runs: Path) -> None:
    model = load_model(CHOICE)
    stores = open_datastores(None, model.tokenizer)
    done = len(runs.read_bytes().splitlines()) if runs.exists() else 0
    for number, line in list(enumerate(PROMPTS.read_text("utf-8").splitlines()))[done:]:
        settings = settings_of(number)
        prompt = model.encode_prompt(json.loads(line)["prompt"], settings)
        drafter = BlendDrafter(Resources(settings, UNUSED_COSTS, stores))
        drafter.recycled = log = Logged()
        text, steps, log.rows = Text(model, prompt, settings), [], []
        for _ in run_passes(model, model.new_sequence(), drafter, text, Sampler(settings)):
            steps.append((len(text.tokens), log.rows))
            log.rows = []
        with runs.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"prompt": prompt, "tokens": text.tokens, "steps": steps}) + "\n")


def decisions(
    run: dict[str, Any], drafter: BlendDrafter
) -> Iterator[tuple[list[mixture.Vote], int, int]]:
    """(votes, position, the token written) for every token, as the run's drafter met it."""
    tokens, steps = run["tokens"], run["steps"]
    for (start, rows), (end, _) in pairwise(steps):
        for tail, choices in rows:
            drafter.recycled.add(tuple(tail), dict(choices))
        drafter.start(tokens[:start])
        for position in range(start, end):
            yield drafter.votes(drafter.tail(tokens, position)), position, tokens[position]


class Data(NamedTuple):
    """Flat tensors: clues, candidates, and the shares that link them. `gather` has the columns."""

    clues: torch.Tensor
    shares: torch.Tensor
    candidates: torch.Tensor
    temperatures: torch.Tensor


def gather(
    runs: list[dict[str, Any]], kind: type[BlendDrafter], weights: dict[str, Any], stores: list[Any]
) -> Data:
    kinds = list(weights["kinds"])
    clues: list[tuple[float, ...]] = []  # (kind, trust, *features)
    shares: list[tuple[int, int, float]] = []  # (clue, candidate, its share of the followers)
    candidates: list[tuple[int, bool, float]] = []  # (decision, whether written, Gumbel noise)
    temperatures: list[float] = []  # one for each decision
    for number, run in enumerate(runs):
        settings = settings_of(number)
        drafter = kind(Resources(settings, UNUSED_COSTS, stores))
        drafter.mixture = mixture.Mixture(weights, settings)
        for votes, position, written in decisions(run, drafter):
            key, places = noise.position_key(settings.seed, position), {}
            for token, _ in drafter.mixture.chances(votes, position):
                places[token] = len(candidates)
                candidates.append((len(temperatures), token == written, noise.gumbel(key, token)))
            for source, clue, _ in votes:
                shares += [
                    (len(clues), places[token], count / clue.total)
                    for token, count in clue.followers.items()
                    if token in places
                ]
                trust = drafter.mixture.trust.get(source, 1.0)
                clues.append((kinds.index(clue.kind), trust, *mixture.features(clue)))
            temperatures.append(drafter.mixture.temperature)
    return Data(
        *(torch.tensor(t, dtype=torch.float64) for t in (clues, shares, candidates, temperatures))
    )


def written_chances(data: Data, table: torch.Tensor, scalars: torch.Tensor) -> torch.Tensor:
    """The mixture's chance of each written token, or of an unseen one if it was no candidate."""
    power, unseen_coefficient, gumbel_weight = scalars
    kind, trust, *features = data.clues.T
    clue, candidate, share = data.shares.T
    decision, written, gumbel = data.candidates.T
    decision = decision.long()
    weight = trust * mixture.clue_weight(table[kind.long()].T, features)
    votes = torch.zeros_like(gumbel).index_add(0, candidate.long(), weight[clue.long()] * share)
    mass = mixture.token_mass(votes, power, gumbel_weight * data.temperatures[decision] * gumbel)
    unseen = mixture.unseen_mass(unseen_coefficient, data.temperatures)
    right = torch.zeros_like(unseen).index_add(0, decision, mass * written)
    return torch.where(right > 0, right, unseen) / unseen.index_add(0, decision, mass)


def improve(data: Data, weights: dict[str, Any]) -> dict[str, Any]:
    """Maximise the likelihood of what was written, with a penalty on large coefficients."""
    table = torch.tensor(list(weights["kinds"].values()), dtype=torch.float64, requires_grad=True)
    scalars = torch.tensor([weights[n] for n in SCALARS], dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([table, scalars], max_iter=80, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        chances = written_chances(data, table, scalars)
        value = (table.square().sum() - chances.log().sum()) / len(chances)
        value.backward()
        return value

    optimiser.step(loss)
    print(f"{len(data.temperatures):,} tokens, loss {loss().item():.4f}", flush=True)
    rows = [[round(value, 3) for value in row] for row in table.tolist()]
    fitted = {name: round(value, 3) for name, value in zip(SCALARS, scalars.tolist(), strict=True)}
    return fitted | {"kinds": dict(zip(weights["kinds"], rows, strict=True))}


def fit(path: Path) -> None:
    runs = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    stores = open_datastores(None, load_tokenizer(CHOICE))
    fitted = {}
    for kind in (BlendDrafter, LookupDrafter):
        weights = mixture.fitted(kind.weights)
        for _ in range(ROUNDS):
            weights = improve(gather(runs, kind, weights, stores), weights)
        fitted[kind.weights] = weights
    text = json.dumps(fitted).replace('], "', '],\n  "').replace('{"context"', '{\n  "context"')
    mixture.WEIGHTS.write_text(text.replace('}}, "', '}},\n "') + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=("record", "fit"))
    parser.add_argument("runs", type=Path)
    args = parser.parse_args()
    (record if args.action == "record" else fit)(args.runs)
