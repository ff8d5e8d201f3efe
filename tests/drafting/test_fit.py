"""`scripts/fit_blend.py` must fit the very chances that a run uses."""

import random
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from rest_demo import Datastore
from rest_demo.drafting.blend import BlendDrafter
from rest_demo.drafting.drafter import Resources
from rest_demo.drafting.mixture import fitted

fit = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "scripts/fit_blend.py")))


def test_the_fit_sees_a_runs_chances_and_improves_them():
    rng, weights = random.Random(0), fitted("blend")
    texts = [[rng.randrange(14) for _ in range(40)] for _ in range(4)]
    stores = [Datastore.from_token_lists("s", texts[3:], 14)]
    runs = [{"tokens": text, "steps": [(n, []) for n in range(4, 41, 3)]} for text in texts[:3]]
    expected = []
    for number, run in enumerate(runs):  # the third run samples
        drafter = BlendDrafter(Resources(fit.settings_of(number), fit.UNUSED_COSTS, stores))
        for votes, position, written in fit.decisions(run, drafter):
            chances = dict(drafter.mixture.chances(votes, position))
            expected.append(chances.get(written, 1 - sum(chances.values())))

    data = fit.gather(runs, BlendDrafter, weights, stores)

    def chances_with(weights):
        parts = list(weights["kinds"].values()), [weights[name] for name in fit.SCALARS]
        return fit.written_chances(data, *(torch.tensor(p, dtype=torch.float64) for p in parts))

    assert chances_with(weights).tolist() == pytest.approx(expected)
    assert chances_with(fit.improve(data, weights)).log().sum() > chances_with(weights).log().sum()
