"""One position of a text, drawn thousands of times by the real acceptance rules. No model runs."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rest_demo.base.settings import Settings
from rest_demo.core.drafting.tree import DraftTree
from rest_demo.model import noise
from rest_demo.teaching.studies.device import Device
from rest_demo.teaching.studies.finding import Finding, Findings, Setup, read_recording
from rest_demo.teaching.studies.moments import own_steps

if TYPE_CHECKING:
    from torch import Tensor

    from rest_demo.core.decoding.acceptance import Acceptance
    from rest_demo.model.sampling import Sampler

DRAWS = 3000
_BATCH = 250


def careless(
    tree: DraftTree, logits: "Tensor", tokens: list[int], sampler: "Sampler"
) -> "Acceptance":
    """Plausible, and wrong: after a rejection it draws from p with the guess still in it.

    The guess has two chances, so its probability p becomes p + (1 - p) p.
    """
    from rest_demo.core.decoding.acceptance import Acceptance

    guess, p = tree.tokens[0], sampler.distribution(logits[:1], [tokens])[0]
    key = noise.position_key(sampler.settings.seed, len(tokens), "coin")
    if noise.uniform(key, guess) < p[guess]:
        return Acceptance([0], sampler.choose(logits[1:], [[*tokens, guess]])[0])
    return Acceptance([], sampler.draw(p, len(tokens), "again"))


def first_tokens(rule: Any, p: list[float], guess: int, seed: int, positions: range) -> list[int]:
    """The first token that `rule` writes, at each position: every position has its own noise."""
    import torch

    from rest_demo.model.sampling import Sampler

    tree, sampler = DraftTree.chain([guess]), Sampler(Settings(temperature=1, seed=seed))
    logits = torch.tensor([p, p]).log()  # after the text, and after the guess
    results = (rule(tree, logits, [0] * position, sampler) for position in positions)
    return [guess if result.path else result.bonus for result in results]


def draws(setup: Setup, device: Device) -> Findings:
    """At the telling step of the recorded `coins` race, with each of two tokens as the guess."""
    from rest_demo.core.decoding.acceptance import coupled, rejection

    source = read_recording("coins", setup.recordings)
    assert source.data
    trace, index = (source.data["views"][0][key] for key in ("trace", "step"))
    steps = own_steps(trace)
    choices = steps[index]["choices"][0]
    p = [choice["p"] for choice in choices]
    rules = {"rejection": rejection, "coupled": coupled, "careless": careless}
    drawn = [dict.fromkeys(rules, "") for _ in choices[:2]]  # one digit for each draw
    data = {
        "before": "".join(piece for step in steps[:index] for piece in step["pieces"])[-80:],
        "choices": [{"text": choice["text"], "p": choice["p"]} for choice in choices],
        "draws": DRAWS,
    }
    origin = source.origin | {"odds_only": True}  # that model gave the odds, and does not run now
    for start in range(0, DRAWS, _BATCH):
        for guess, by_rule in enumerate(drawn):
            for name, rule in rules.items():
                seed = (setup.seed * len(drawn) + guess) * DRAWS + start
                tokens = first_tokens(rule, p, guess, seed, range(_BATCH))
                by_rule[name] += "".join(map(str, tokens))
        found = Finding(data | {"drawn": [dict(by_rule) for by_rule in drawn]}, origin=origin)
        yield replace(found, message="Drawing", progress=(start + _BATCH) / DRAWS)
    facts = {name: f"{tokens.count('0') / DRAWS:.1%}" for name, tokens in drawn[0].items()}
    facts |= {"count": f"{DRAWS:,}", "p": f"{p[0]:.1%}", "guess": choices[0]["text"].strip() or "␣"}
    facts["careless_exact"] = f"{p[0] * (2 - p[0]):.1%}"
    yield replace(found, facts=facts)
