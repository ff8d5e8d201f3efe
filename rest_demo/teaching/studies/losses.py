"""One race with the paper's rule, and three more that each spoil one thing about it."""

from dataclasses import replace
from typing import Any

from rest_demo.base.settings import Settings
from rest_demo.core.datastore.store import Datastore
from rest_demo.teaching.studies import prompts
from rest_demo.teaching.studies.conclusion import EVEN, explain_speedup
from rest_demo.teaching.studies.device import Device
from rest_demo.teaching.studies.finding import Finding, Findings, Setup, step_cost, times
from rest_demo.teaching.studies.moments import most_kept, most_wasted, telling, view
from rest_demo.teaching.studies.running import documents_of, model_of, stores_of, watch_race

# With a match of one token allowed, the rule goes on guessing even where its guesses are hopeless.
# Two guesses are few enough to pay even on a slow processor.
_FAIR = Settings(max_new_tokens=48, draft_tokens=2, min_suffix=1)
_LARGE_TREE = 30  # within the sizes that every cost curve measures
_HOT = 2


def losses(setup: Setup, device: Device) -> Findings:
    yield Finding(message="Indexing a datastore without its code")
    model, right = model_of(setup), stores_of(setup)[0]
    signs = {model.tokenizer.encode(s, add_special_tokens=False)[0] for s in ("```", "def", " def")}
    prose = [document for document in documents_of(right) if signs.isdisjoint(document)]
    wrong = Datastore.from_token_lists(f"{right.name} without code", prose, model.vocabulary)
    passes = 4 * 2 * setup.length(_FAIR.max_new_tokens)  # four races of two lanes
    yield from device.run(_race_losses, setup, wrong, passes=passes)


def _race_losses(setup: Setup, wrong: Datastore) -> Findings:
    right = stores_of(setup)[0]
    cases = {
        "fair": ("A fair start", right, _FAIR, most_kept),
        "wrong": ("The wrong datastore", wrong, _FAIR, most_wasted),
        "large": ("Too large a tree", right, replace(_FAIR, draft_tokens=_LARGE_TREE), most_wasted),
        "hot": ("A high temperature", right, replace(_FAIR, temperature=_HOT), most_wasted),
    }
    rows, views, facts = dict[str, dict[str, Any]](), [], dict[str, str]()
    for number, (key, (name, store, settings, rule)) in enumerate(cases.items()):
        request = setup.request(prompts.CODE, ("rest", "plain"), settings)
        request = replace(request, details=key != "large")  # whose details would be megabytes
        run = yield from watch_race(request, name, (number, len(cases)), [store])
        per_pass, speedup = run.own.tokens_per_pass, run.own.speedup
        cost = speedup and per_pass / speedup
        guesses = sum(len(step.nodes) for step in run.steps()) / max(run.own.passes, 1)
        rows[key] = {
            "name": name,
            "setup": f"{store.name}, temperature {settings.temperature:g}, "
            f"{guesses:.1f} guesses in an average tree",
            "tokens_per_pass": per_pass,
            "cost": cost,
            "speedup": speedup,
        }
        views.append(view(name, run, telling(run, rule)))
        facts |= {
            f"{key}_tokens_per_pass": f"{per_pass:.2f}",
            f"{key}_cost": f"{step_cost(per_pass, speedup)}×" if speedup else times(None),
            f"{key}_speedup": times(speedup),
            f"{key}_guesses": str(settings.draft_tokens),
            f"{key}_temperature": f"{settings.temperature:g}",
        }
    spoilt = [key for key in rows if key != "fair"]
    worst = min(spoilt, key=lambda key: rows[key]["speedup"] or 1)
    # One race cannot rank speedups that are this close, so each of them is a right answer.
    limit = (rows[worst]["speedup"] or 1) * (1 + EVEN)
    tied = [key for key in spoilt if (rows[key]["speedup"] or 1) < limit]
    facts |= {f"worst_is_{key}": "x" if key in tied else "" for key in spoilt} | {
        "worst": ", level with ".join(
            rows[key]["name"].lower() for key in dict.fromkeys([worst, *tied])
        ),
        "worst_explained": explain_speedup(rows[worst]["tokens_per_pass"], rows[worst]["speedup"]),
    }
    yield Finding({"cases": list(rows.values()), "views": views}, facts)
