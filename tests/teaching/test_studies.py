import json
import pickle
import re
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

import rest_demo
from rest_demo.decoding import acceptance
from rest_demo.drafting import registry
from rest_demo.errors import UserError
from rest_demo.paths import CORPORA
from rest_demo.settings import ModelChoice, Settings
from rest_demo.teaching import compare, draws, experiments, prompts, toy
from rest_demo.teaching.finding import Setup, read_recording, write_recording
from rest_demo.teaching.studies import STUDIES, run_study
from rest_demo.tracing.trace import read_trace
from tests import tiny

ROOT = Path(__file__).parents[2]
STORES = ("smollm2-answers",)


@pytest.fixture
def setup(tiny_folder):
    model = ModelChoice(name=tiny_folder, device="cpu", draft_model=tiny_folder)
    return Setup(model, STORES, token_limit=6)


def last(name, setup):
    return list(run_study((name, setup)))[-1]


@pytest.mark.parametrize("name", STUDIES)
def test_a_fresh_recording_can_replace_the_shipped_one(name, setup, tmp_path, monkeypatch):
    monkeypatch.setattr(draws, "DRAWS", 250)
    *earlier, found = pickle.loads(pickle.dumps(list(run_study((name, setup)))))
    assert earlier and all(finding.message for finding in earlier) and not found.message
    write_recording(name, found, tmp_path)
    fresh, shipped = read_recording(name, tmp_path), read_recording(name)
    for part in ("facts", "data", "origin"):
        assert getattr(fresh, part).keys() == getattr(shipped, part).keys()
    assert bool(fresh.data.get("views")) == STUDIES[name].has_trace
    for view in [*(fresh.data.get("views") or ()), *(shipped.data.get("views") or ())]:
        (tmp_path / "trace.json").write_text(json.dumps(view["trace"]), encoding="utf-8")
        header, *steps, result = read_trace(tmp_path / "trace.json")
        assert any(s.lane == header.drafters[0] and s.index == view["step"] for s in steps)
        assert all(
            lane.verdict.kind != "mismatch" for lane in result.lanes.values() if lane.verdict
        )


@pytest.mark.parametrize("name", ["eight", "losses", "compare", "suffix", "temperature"])
def test_an_answer_of_one_token_has_nothing_to_time(name, setup):
    found = last(name, replace(setup, token_limit=1))
    json.dumps(found.data, allow_nan=False)
    assert {value for fact, value in found.facts.items() if "speedup" in fact} <= {"–"}


def test_compare_runs_five_lanes_or_says_why_not(setup):
    data = last("compare", replace(setup, prompt="Count to ten.")).data
    assert [lane["name"] for lane in data["lanes"]] == ["plain", "lookup", "rest", "blend", "model"]
    results = data["views"][0]["trace"]["lanes"]
    for lane in data["lanes"]:
        for measure in ("speedup", "tokens_per_pass", "extra_bytes"):
            assert lane[measure] == pytest.approx(results[lane["name"]][measure])
        rate = results[lane["name"]]["tokens_per_second"]
        assert lane["draft"] + lane["verify"] == pytest.approx(1000 / rate, rel=1e-4)
    assert (data["prompt"], data["left_out"]) == ("Count to ten.", "")

    alone = last("compare", replace(setup, model=replace(setup.model, draft_model=None)))
    assert len(alone.data["lanes"]) == 4
    assert "no larger than the default draft model" in alone.data["left_out"]


@pytest.mark.parametrize(
    ("blend", "model", "words"),
    [
        (2.0, 1.2, "None of the gain needed"),
        (1.5, 3.0, "gave 25% of"),
        (1.0, 2.0, "The gain needed the draft model"),
        (0.9, 0.7, "Neither gained"),
        (2.0, None, "REST + context ran at 2.00× with no second model."),
    ],
)
def test_the_answer_follows_the_numbers(blend, model, words):
    assert words in compare.answer({"rest": 0.5, "blend": blend, "model": model})


def test_a_replayed_point_is_what_a_real_race_gives():
    setup = Setup(ModelChoice(name=tiny.SMOL, device="cpu"), STORES, prompts.CODE, tokens=16)
    series = last("tree-size", setup).data["series"]
    settings = replace(experiments.PAPER, draft_tokens=8, max_new_tokens=16)
    model = rest_demo.load_model(tiny.SMOL, "cpu")
    *_, result = rest_demo.race(model, prompts.CODE, ["rest", "lookup"], STORES, settings)
    assert result.lanes["rest"].tokens_per_pass > 1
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
    for prompt in (*prompts.SAMPLES, prompts.EDIT, prompts.STORY):
        assert prompt not in corpus


def test_the_guides_drafter_wins_tokens_and_changes_nothing(monkeypatch, capsys):
    guide = (ROOT / "docs" / "teaching.md").read_text(encoding="utf-8")
    example = re.search(r"```python\n(.*?)```", guide, re.DOTALL)[1]
    model = rest_demo.load_model(tiny.SMOL, "cpu")
    monkeypatch.setattr(rest_demo, "load_model", lambda: model)
    monkeypatch.setattr("rest_demo.datastore.catalog.DEFAULTS", STORES)
    monkeypatch.setitem(registry.DRAFTERS, "echo", None)  # so that it is removed afterwards
    names = {}
    exec(example, names)
    assert names["result"].lanes["echo"].tokens_per_pass > 1.2
    assert capsys.readouterr().out.count("Identical to plain decoding") == 2
    assert len(example.splitlines()) <= 22


def test_a_setup_keeps_to_the_servers_limit():
    request = Setup(tokens=500, token_limit=9).request("Hi", ("plain",), Settings())
    assert request.settings.max_new_tokens == 9
