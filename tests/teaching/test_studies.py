import gc
import json
import pickle
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

import rest_demo
from rest_demo.base.errors import UserError
from rest_demo.base.paths import CORPORA
from rest_demo.base.settings import ModelChoice, Request, Settings
from rest_demo.core.datastore.store import Datastore
from rest_demo.core.decoding import acceptance
from rest_demo.core.drafting import registry
from rest_demo.core.records import Step
from rest_demo.core.tracing.run import Run
from rest_demo.model.calibration import calibrate
from rest_demo.model.loading import load_draft_model, load_model
from rest_demo.supply import engine
from rest_demo.supply.drafters.files import FILES, register_file
from rest_demo.supply.traces import read_trace
from rest_demo.teaching.studies import answers, compare, draws, experiments, prompts, toy
from rest_demo.teaching.studies.conclusion import DraftCost, Outcome, conclude
from rest_demo.teaching.studies.finding import Setup, read_recording, step_cost
from rest_demo.teaching.studies.registry import STUDIES, run_study
from tests import tiny


@pytest.fixture
def setup(tiny_folder, small_store, monkeypatch):
    monkeypatch.setattr(answers, "_recorded", {})
    monkeypatch.setattr(answers, "MOST_TOKENS", 12)
    model = ModelChoice(name=tiny_folder, device="cpu", draft_model=tiny_folder)
    return Setup(model, (small_store,), token_limit=6)


class Worker:
    """Stands in for ZeroGPU: all is pickled, and neither a replay nor indexing is let in."""

    def __init__(self, monkeypatch):
        self.asked, self.passes, self._inside = [], 0, False
        monkeypatch.setattr(experiments, "replay_all", self._outside(experiments.replay_all))
        monkeypatch.setattr(
            Datastore, "from_token_lists", self._outside(Datastore.from_token_lists)
        )
        run_on = engine.run_race

        def counted(*arguments):
            assert self._inside
            for record in run_on(*arguments):
                self.passes += isinstance(record, Step)
                yield record

        monkeypatch.setattr(engine, "run_race", counted)

    def _outside(self, work):
        def checked(*arguments):
            assert not self._inside
            return work(*arguments)

        return checked

    def __call__(self, job, argument, passes):
        self.asked.append(passes)
        self._inside = True
        job, argument = pickle.loads(pickle.dumps((job, argument)))
        yield from (pickle.loads(pickle.dumps(item)) for item in job(argument))
        self._inside = False


def last(name, setup):
    return list(run_study(name, setup))[-1]


@pytest.mark.parametrize("name", sorted(STUDIES.keys() - {"walks"}))  # test_moments.py has that
def test_a_fresh_recording_can_replace_the_shipped_one(name, setup, tmp_path, monkeypatch):
    monkeypatch.setattr(draws, "DRAWS", 250)
    worker = Worker(monkeypatch)
    *earlier, found = run_study(name, setup, worker)
    assert len(worker.asked) == STUDIES[name].needs_model
    assert worker.passes <= sum(worker.asked)
    assert earlier and all(finding.message for finding in earlier) and not found.message
    fresh, shipped = found, read_recording(name)
    for part in ("facts", "data", "origin"):
        assert getattr(fresh, part).keys() >= getattr(shipped, part).keys()
    assert bool(fresh.data.get("views")) == STUDIES[name].has_trace
    for view in [*(fresh.data.get("views") or ()), *(shipped.data.get("views") or ())]:
        (tmp_path / "trace.json").write_text(json.dumps(view["trace"]), encoding="utf-8")
        header, *steps, result = read_trace(tmp_path / "trace.json")
        assert any(s.lane == header.drafters[0] and s.index == view["step"] for s in steps)
        assert all(
            lane.verdict.kind != "mismatch" for lane in result.lanes.values() if lane.verdict
        )


@pytest.mark.parametrize("name", ["eight", "losses", "compare", "texts", "suffix", "temperature"])
def test_an_answer_of_one_token_has_nothing_to_time(name, setup):
    found = last(name, replace(setup, token_limit=1))
    json.dumps(found.data, allow_nan=False)
    assert {value for fact, value in found.facts.items() if "speedup" in fact} <= {"–"}


def test_compare_runs_the_ladder_or_says_why_not(setup):
    data = last("compare", replace(setup, prompt="Count to ten.")).data
    names = [lane["name"] for lane in data["lanes"]]
    assert sorted(names) == sorted(registry.DRAFTERS)
    assert names[:5] == ["plain", *data["ladder"]] and names[1:4] == ["rest", "backoff", "blend"]
    results = data["views"][0]["trace"]["lanes"]
    for lane in data["lanes"]:
        for measure in ("speedup", "tokens_per_pass", "extra_bytes"):
            assert lane[measure] == pytest.approx(results[lane["name"]][measure])
        rate = results[lane["name"]]["tokens_per_second"]
        assert lane["draft"] + lane["verify"] == pytest.approx(1000 / rate, rel=1e-4)
    assert (data["prompt"], data["left_out"]) == ("Count to ten.", "")

    alone = last("compare", replace(setup, model=replace(setup.model, draft_model=None)))
    free = [name for name in names if not registry.DRAFTERS[name].uses_draft_model]
    assert [lane["name"] for lane in alone.data["lanes"]] == free
    assert "no larger than the default draft model" in alone.data["left_out"]
    assert (
        "no draft model" in alone.facts["model_speedup"] and "no draft model" in alone.facts["step"]
    )
    assert "x" not in alone.facts.values()


def test_compare_races_a_registered_drafter(setup, monkeypatch):
    class Parrot(rest_demo.Drafter):
        label = "A parrot"

        def draft(self, tokens):
            return rest_demo.DraftTree.chain(tokens[-1:])

    monkeypatch.setitem(registry.DRAFTERS, "parrot", Parrot)
    found = last("compare", setup)
    lanes = {lane["name"]: lane for lane in found.data["lanes"]}
    assert lanes["parrot"]["guessed"] and "parrot_speedup" in found.facts
    assert found.data["views"][0]["trace"]["methods"]["parrot"]["label"] == "A parrot"
    assert found.data["calibrated"] == (not lanes["model"]["guessed"])


@pytest.mark.parametrize("method", ["__init__", "start", "draft", "observe"])
def test_a_file_that_raises_fails_alone_and_no_lesson_races_it(
    setup, tmp_path, monkeypatch, method
):
    lines = ["from rest_demo import Drafter, DraftTree", "class Mine(Drafter):"]
    lines += [
        "    def draft(self, tokens): return DraftTree()",
        f"    def {method}(self, *_): 1 / 0",
    ]
    (tmp_path / "mine.py").write_text("\n".join(lines), encoding="utf-8")
    for known in (registry.DRAFTERS, FILES):
        monkeypatch.setitem(known, "mine", None)  # so that it is removed afterwards
        del known["mine"]
    register_file(tmp_path / "mine.py", print)

    data = last("compare", replace(setup, drafters=("mine", "lookup"))).data
    assert [lane["name"] for lane in data["lanes"]] == ["plain", "lookup"]
    assert data["failures"] == {"mine": "mine.py, line 4: ZeroDivisionError: division by zero"}
    monkeypatch.setattr(compare, "FILES", {"mine", "lookup"})  # so that the failing file is first
    (view,) = last("compare", replace(setup, drafters=("mine", "lookup"))).data["views"]
    assert view["trace"]["drafters"] == ["lookup", "plain", "mine"]
    assert view["trace"]["methods"]["mine"]["label"].endswith(" (failed)")
    monkeypatch.setattr(compare, "FILES", FILES)
    with pytest.raises(UserError, match=r"mine\.py, line 4"):
        last("compare", replace(setup, drafters=("mine",)))
    assert last("compare", replace(setup, token_limit=2)).data["failures"] == {}


def test_a_steps_cost_divides_as_it_is_shown():
    assert [step_cost(*pair) for pair in ((3, 2), (1.316, 1.263), (5.5, 4.93))] == [
        "1.50",
        "1.05",
        "1.116",
    ]


def test_a_guess_is_priced_from_the_race_itself(tmp_path):
    data = read_recording("compare").data
    (tmp_path / "trace.json").write_text(json.dumps(data["views"][0]["trace"]), encoding="utf-8")
    run = Run.of(read_trace(tmp_path / "trace.json"))
    lanes = {lane["name"]: lane for lane in data["lanes"]}
    plain, model = lanes["plain"], lanes["model"]
    tokens = sum(len(step.tokens) for step in run.steps("model")[1:])
    expected = {
        "draft": model["draft"] * tokens / model["guessed"] / 1000,
        "target": (plain["draft"] + plain["verify"]) / 1000,
    }
    assert compare.raced_seconds(run) == pytest.approx(expected, rel=1e-3)
    assert data["pass_seconds"] == pytest.approx(expected, rel=1e-3)


def test_compare_says_that_a_costly_draft_model_never_guessed(setup, monkeypatch):
    for model in (load_draft_model(setup.model), load_model(setup.model)):
        monkeypatch.setattr(model, "calibration", replace(calibrate(model), costs=tiny.costs()))
    found = last("compare", setup)
    assert [lane["guessed"] for lane in found.data["lanes"] if lane["name"] == "model"] == [0]
    assert re.match("The draft model never guessed.*100% of a target pass", found.facts["answer"])


CHEAP, LAUNCH_BOUND = DraftCost(time=0.15, size=0.08), DraftCost(time=0.6, size=0.08)


@pytest.mark.parametrize(
    ("blend", "model", "guessed", "cost", "words"),
    [
        (2.0, 1.2, 50, CHEAP, "^None of the gain needed.*50 guesses, of which 20 were.*15% of a"),
        (2.0, 1.2, 50, DraftCost(time=0.6, size=0.5), "^None of the gain needed.*target pass.$"),
        (2.0, 1.2, 50, LAUNCH_BOUND, "^This machine holds.*60% of a target.*8% of the size"),
        (2.0, 1.0, 0, LAUNCH_BOUND, "^The draft model never guessed.*overhead.*ran at 2.00×"),
        (1.0, 1.2, 0, CHEAP, "^The draft model never guessed"),  # so its gain is noise
        (1.5, 3.0, 50, CHEAP, "^Blend alone gave 25% of"),
        (1.0, 2.0, 50, CHEAP, "^The gain needed the draft model"),
        (0.9, 0.7, 50, CHEAP, "^Neither gained"),
        (2.0, None, 0, None, "^Blend ran at 2.00× with no second model.$"),
    ],
)
def test_the_conclusion_follows_the_numbers(blend, model, guessed, cost, words):
    outcomes = [
        Outcome("Paper", False, 0.5, 90, 3),
        Outcome("Blend", False, blend, 90, 30),
        Outcome("Draft model", True, model, guessed, min(guessed, 20)),
    ]
    assert re.search(words, conclude(outcomes, cost))


def test_our_answers_are_kept_for_the_next_experiment_and_a_visitors_are_not(setup, monkeypatch):
    worker = Worker(monkeypatch)
    first, second = (list(run_study(name, setup, worker))[-1] for name in ("suffix", "tree-size"))
    assert len(worker.asked) == 1 and second.origin["hardware"] == first.origin["hardware"]

    private = "What does my diagnosis mean?"
    list(run_study("suffix", replace(setup, prompt=private), worker))
    gc.collect()
    held = [one for one in gc.get_objects() if type(one) in (Setup, Request)]
    assert private not in {one.prompt for one in held}
    assert list(answers._recorded) == [setup]


def test_a_replayed_point_is_what_a_real_race_gives(small_store):
    stores = (small_store,)
    setup = Setup(ModelChoice(name=tiny.SMOL, device="cpu"), stores, prompts.CODE, tokens=16)
    series = last("tree-size", setup).data["series"]
    settings = replace(experiments.PAPER, draft_tokens=8, max_new_tokens=16)
    model = rest_demo.load_model(tiny.SMOL, "cpu")
    *_, result = rest_demo.race(model, prompts.CODE, ["blend", "rest", "lookup"], stores, settings)
    assert result.lanes["rest"].tokens_per_pass > 1
    assert len(series) == 3
    for one in series:
        raced = result.lanes[one["name"]].tokens_per_pass
        assert dict(one["points"])[8] == pytest.approx(raced, abs=1e-3)


@pytest.mark.parametrize("rule", [acceptance.rejection, acceptance.coupled, draws.careless])
def test_only_the_careless_rule_is_biased(rule):
    p, biased = [0.5, 0.3, 0.2], [0.35, 0.51, 0.14]  # the guess gets p + (1 - p) p
    tokens = draws.first_tokens(rule, p, guess=1, seed=0, positions=range(1000))

    def fit(shares):
        return chisquare([tokens.count(t) for t in range(3)], [1000 * s for s in shares]).pvalue

    right, wrong = (biased, p) if rule is draws.careless else (p, biased)
    assert fit(right) > 1e-3 and fit(wrong) < 1e-9


WORDS = st.lists(st.sampled_from(["a", "b", "cat", "é", "<i>"]), min_size=1, max_size=8)


@given(st.lists(WORDS, min_size=1, max_size=4), WORDS)
def test_the_toy_index_agrees_with_a_scan(documents, text):
    found = toy.explore("\n".join(map(" ".join, documents)), " ".join(text))
    suffixes = sorted(words[start:] for words in documents for start in range(len(words)))
    assert [row["words"] for row in found["rows"]] == suffixes
    endings = (text[start:] for start in range(len(text)))
    matched = next((e for e in endings if any(s[: len(e)] == e for s in suffixes)), [])
    assert found["matched"] == matched
    hits = [suffix for suffix in suffixes if matched and suffix[: len(matched)] == matched]
    assert [row["words"] for row in found["rows"] if row["hit"]] == hits
    for node in (node for node in found["nodes"] if node["parent"] == -1):
        assert node["count"] == sum(hit[len(matched) :][:1] == [node["text"]] for hit in hits)


def test_the_toy_is_in_dictionary_order_at_its_limit():
    words = [f"w{n * 7 % 200:03}" for n in range(toy.MAX_WORDS)]
    assert [row["words"][0] for row in toy.explore(" ".join(words), "")["rows"]] == sorted(words)


@pytest.mark.parametrize(
    "asked", [(" .\n", "a"), ("a " * 201, "a"), ("a", None), ("a", "a", 0), ("a\ud800", "a")]
)
def test_the_toy_refuses_what_it_cannot_show(asked):
    with pytest.raises(UserError):
        toy.explore(*asked)


def test_no_prompt_is_in_a_shipped_corpus():
    corpus = "".join(path.read_text(encoding="utf-8") for path in CORPORA.glob("*/*.jsonl"))
    assert corpus
    for prompt in (*prompts.SAMPLES, prompts.EDIT):
        assert prompt not in corpus


def test_a_setup_keeps_to_the_servers_limit():
    request = Setup(tokens=500, token_limit=9).request("Hi", ("plain",), Settings())
    assert request.settings.max_new_tokens == 9
