import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rest_demo import Datastore, DraftNode, DraftTree, Settings
from rest_demo.base.costs import CostCurve
from rest_demo.core.drafting.best_first import BestFirstDrafter
from rest_demo.core.drafting.drafter import Resources
from rest_demo.core.drafting.registry import DRAFTERS
from rest_demo.core.drafting.sizing import Sizer
from rest_demo.evaluation.case import Case
from rest_demo.evaluation.choices import with_choices
from rest_demo.evaluation.machine import Machine
from rest_demo.model import noise
from tests import tiny
from tests.replaying import replay

NOTE_TIME = BestFirstDrafter._note_time  # before `tests/steady.py` makes drafting free


def drafter(name="blend", documents=(), node=0.002, **settings):
    stores = [Datastore.from_token_lists("mine", documents, 1000)] if documents else []
    return DRAFTERS[name](Resources(Settings(**settings), tiny.costs(node=node), stores))


def test_a_branch_can_leave_the_datastore_and_go_on_in_the_context():
    tree = drafter(documents=[[1, 2, 3, 4, 5]], draft_tokens=4).draft([4, 5, 6, 7, 99, 1, 2, 3])
    assert tree.paths()[-1] == (4, 5, 6, 7)
    assert [node.datastore for node in tree.nodes[::3]] == ["mine", None]
    assert [node.source for node in tree.nodes[::3]] == ["datastore", "context"]


def test_shorter_suffixes_count_too():
    documents = [[1, 2, 3, 10], *[[3, 20]] * 5]
    assert {10, 20} <= set(drafter(documents=documents, draft_tokens=4).draft([1, 2, 3]).tokens)
    assert drafter("rest", documents, draft_tokens=4).draft([1, 2, 3]).tokens == [10]


def test_lookup_ignores_datastores():
    assert not drafter("lookup", [[1, 2, 3, 4]], draft_tokens=4).draft([1, 2, 3]).nodes


def test_what_the_model_said_after_a_rejected_node_is_recycled():
    blend = drafter(draft_tokens=1)
    blend.observe_choices([1, 2], DraftTree([DraftNode(-1, 5)]), [{8: 1000}, {77: 1000}], [])
    (node,) = blend.draft([1, 2, 8, 9, 5]).nodes
    assert (node.token, node.source) == (77, "recycled")


def test_what_followed_a_rejected_guess_is_guessed_after_the_token_that_took_its_place():
    blend = drafter(draft_tokens=1)
    blend.observe_choices([1, 2], DraftTree([DraftNode(-1, 5)]), [{8: 1000}, {77: 1000}], [])
    (node,) = blend.draft([1, 2, 8]).nodes
    assert (node.token, node.source) == (77, "recycled")


@pytest.mark.parametrize("in_mind", [10, 20])
def test_a_token_that_the_model_had_in_mind_wins_a_tie(in_mind):
    blend = drafter(documents=[[3, 10], [3, 20]], draft_tokens=1)
    blend.observe_choices([1, 2], DraftTree(), [{3: 900, in_mind: 100}], [])
    assert blend.draft([1, 2, 3]).tokens == [in_mind]


def test_known_noise_lifts_a_token_from_far_down():
    documents = [[3, token] for token in range(10, 30)]
    for seed in range(10):
        blend = drafter(documents=documents, draft_tokens=1, temperature=1.0, seed=seed)
        key = noise.position_key(seed, 1)
        assert blend.draft([3]).tokens == [max(range(10, 30), key=lambda t: noise.gumbel(key, t))]


@pytest.mark.parametrize("useful", [0, 19])
def test_of_many_datastores_few_are_read_and_the_useful_one_is_among_them(useful, monkeypatch):
    rng = random.Random(0)
    texts = [[rng.randrange(60) for _ in range(400)] for _ in range(20)]
    stores = [Datastore.from_token_lists(str(n), [text], 60) for n, text in enumerate(texts)]
    read, next_tokens = [], Datastore.next_tokens
    monkeypatch.setattr(
        Datastore, "next_tokens", lambda *given: read.append(given[0]) or next_tokens(*given)
    )

    def replayed(stores):
        read.clear()
        blend = DRAFTERS["blend"](Resources(Settings(draft_tokens=7), tiny.costs(), stores))
        return replay(blend, Case([0], texts[useful])).passes, len(read)

    (alone, read_alone), (among, read_among) = replayed([stores[useful]]), replayed(stores)
    assert among <= alone + 3 < 100
    assert read_among < 1.5 * read_alone


def test_the_tree_is_large_for_a_strong_match_or_a_flat_cost_and_else_small():
    copy, weak = [*range(100), *range(20)], [*range(100), 500, 7]
    assert len(drafter().draft(copy).nodes) > 2 * len(drafter().draft(weak).nodes) > 0
    assert len(drafter(node=1e-5).draft(weak).nodes) > 2 * len(drafter().draft(weak).nodes)
    assert not drafter(node=0.05).draft(weak).nodes


def test_a_misleading_datastore_fades():
    answer = random.Random(0).sample(range(500), 200)
    wrong = [[token, 900 + token % 50] for token in answer] * 3
    estimates = [
        estimate
        for estimate, _ in replay(
            drafter(documents=wrong, draft_tokens=1), Case([999], answer)
        ).guesses
    ]
    assert estimates[-1] < estimates[0] / 3


def test_it_stops_guessing_where_nothing_is_accepted():
    rng = random.Random(0)
    documents = [[rng.randrange(500) for _ in range(20_000)]]
    found = replay(drafter(documents=documents), Case([999], rng.sample(range(500), 250)))
    assert found.guesses
    [projected] = Machine("", tiny.costs(), draft_seconds=0).project([found])
    assert projected.row()["speedup"] > 1 / 1.015


def test_estimates_rise_in_a_text_that_keeps_to_the_guesses():
    answer = random.Random(0).sample(range(500), 200)
    pairs = [answer[at : at + 2] for at in range(199)]
    guesses = replay(drafter(documents=pairs, draft_tokens=1), Case([999], answer)).guesses
    assert all(accepted for _, accepted in guesses)
    assert guesses[0][0] < 0.3 < 0.8 < guesses[-1][0]


@given(st.lists(st.integers(0, 5), min_size=1, max_size=40), st.integers(1, 20))
def test_estimates_are_chances(text, max_suffix):
    chosen = {"draft_tokens": 24, "max_suffix": max_suffix, "min_suffix": 1, "temperature": 0.7}
    tree = drafter(documents=[text[::-1]], **chosen).draft(text)
    assert len(set(tree.paths())) == len(tree.nodes) + 1
    for parent, reach in [(-1, 1), *enumerate(node.estimate for node in tree.nodes)]:
        assert sum(tree.nodes[child].estimate for child in tree.children(parent)) <= reach


@given(
    st.lists(st.floats(0.001, 1), max_size=40),
    st.lists(st.floats(0.5, 4), min_size=4, max_size=4),
    st.sampled_from([0, 0.05]),
)
def test_stopping_early_finds_the_best_size(estimates, measured, node_seconds):
    costs, estimates = CostCurve((0, 3, 8, 30), tuple(measured)), sorted(estimates, reverse=True)
    sizer = Sizer(costs, "auto", node_seconds)
    for estimate in estimates:
        if not sizer.wants(estimate):
            break
        sizer.add(estimate)

    def rate(size):
        return (1 + sum(estimates[:size])) / (costs.seconds[size] + size * node_seconds)

    assert rate(sizer.size) == pytest.approx(max(map(rate, range(len(estimates) + 1))))


def test_the_time_of_a_node_is_a_running_mean_that_one_stall_cannot_throw_off():
    lookup = drafter("lookup")
    for _ in range(100):
        NOTE_TIME(lookup, 0.008, 8)
    assert lookup._node_seconds == pytest.approx(0.001, rel=0.01)
    NOTE_TIME(lookup, 5.0, 8)
    assert 0.001 < lookup._node_seconds < 0.0012


@pytest.mark.parametrize("name", ["rest", "lookup"])
def test_a_replay_accepts_what_the_run_did(name):
    model, prompt = tiny.model(), [3, 1, 4, 1, 5]
    documents = [[random.Random(n).randrange(32) for n in range(3000)]]
    kind = drafter(name, documents, draft_tokens=6)
    stores = kind.resources.stores
    _, lanes = tiny.lanes(
        model, prompt, {name: type(kind)}, stores, draft_tokens=6, max_new_tokens=150
    )
    case = Case(prompt, list(lanes[name].token_ids))
    assert replay(kind, case).passes == lanes[name].passes < 149


@pytest.mark.parametrize("temperature", [0, 0.3])
def test_with_recorded_choices_blends_replay_is_exact(temperature):
    model, prompt = tiny.model(), [3, 1, 4, 1, 5]
    settings = {"draft_tokens": 6, "temperature": temperature}
    steps, lanes = tiny.lanes(
        model, prompt, {"blend": DRAFTERS["blend"]}, max_new_tokens=100, **settings
    )
    bare = Case(prompt, list(lanes["blend"].token_ids))
    guesses = [(node.estimate, node.fate == "accepted") for step in steps for node in step.nodes]
    # Another size first, so that some rows are already there and the rest are computed.
    small = with_choices(bare, model, [drafter(draft_tokens=2)])
    recorded = with_choices(small, model, [drafter(**settings)])
    assert len(recorded.choices) > len(small.choices)

    again = replay(drafter(**settings), recorded)
    assert (again.guesses, again.missing_choices) == (guesses, 0)
    larger = replay(drafter(draft_tokens=20), recorded)
    assert 0 < larger.missing_choices < larger.wanted_choices
    without = replay(drafter(**settings), bare)
    assert without.guesses != guesses
    assert without.missing_choices == without.wanted_choices


@pytest.mark.parametrize(("seconds", "drafts"), [(0.002, True), (0.06, False)])
@pytest.mark.parametrize("width", [30, 32, 40])
def test_a_draft_model_is_used_when_it_is_cheap_whatever_its_width(seconds, drafts, width):
    draft = tiny.with_costs(tiny.model(seed=1, vocab_size=width), plain=seconds)
    drafters = {name: DRAFTERS[name] for name in ("model", "plain")}
    steps, lanes = tiny.lanes(tiny.model(), [31, 1], drafters, (), draft, max_new_tokens=20)
    assert any(step.nodes for step in steps) == drafts
    assert lanes["model"].verdict.kind == "identical"


@pytest.mark.parametrize("acceptance", ["coupled", "rejection"])
def test_a_draft_model_may_lack_tokens_that_the_text_holds(acceptance):
    settings = {"temperature": 2, "repetition_penalty": 1.2, "acceptance": acceptance}
    drafters = {name: DRAFTERS[name] for name in ("model", "plain")}
    draft = tiny.model(vocab_size=24)
    steps, lanes = tiny.lanes(
        tiny.model(), [1, 31], drafters, (), draft, max_new_tokens=30, draft_tokens=2, **settings
    )
    assert max(lanes["model"].token_ids) >= 24 > max(n.token for s in steps for n in s.nodes)
    assert lanes["model"].verdict.kind in ("identical", "different_draw")
