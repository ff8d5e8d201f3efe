"""A sentence that draws a conclusion, and a prediction's mark, follow the numbers either way."""

from dataclasses import replace

import pytest

from rest_demo.teaching.studies import bits, experiments, texts, whose_text
from rest_demo.teaching.studies.conclusion import (
    DraftCost,
    Outcome,
    conclude,
    explain_ladder,
    explain_order,
    explain_speedup,
    winner,
)


def ticked(facts):
    return [name for name, value in facts.items() if value == "x"]


@pytest.mark.parametrize(
    ("speedup", "ending"),
    [
        (1.6, "1.25 plain steps. That makes 1.60× the plain speed: a gain."),
        (0.97, "a tie."),
        (0.8, "a loss."),
        (None, "to time."),
    ],
)
def test_a_speedup(speedup, ending):
    assert explain_speedup(2, speedup).endswith(ending)


@pytest.mark.parametrize(("eight", "band"), [(0.07, "double"), (0.13, "quadruple"), (0.3, "more")])
def test_the_price_of_eight_tokens(eight, band):
    assert ticked(experiments.eight_tokens(0.04, eight)) == [f"eight_takes_{band}"]


def test_the_shown_times_divide_to_the_shown_cost():
    facts = experiments.eight_tokens(0.01944, 0.05096)
    shown = [facts[name].split()[0] for name in ("eight_time", "one_time", "eight_cost")]
    assert shown == ["51.0", "19.4", "2.63×"]


@pytest.mark.parametrize(
    ("speedup", "won", "order"),
    [
        (1.2, "retrieval", "but “Blend” was faster"),
        (1.45, "neither", "no drafter"),
        (2, "model", "no drafter"),
    ],
)
def test_retrieval_against_a_draft_model(speedup, won, order):
    outcomes = [Outcome("Blend", False, 1.5, 9, 3, 2.0), Outcome("Small", True, speedup, 9, 6, 3.0)]
    assert winner(outcomes) == won and winner(outcomes[:1]) is None
    assert explain_order(outcomes).startswith("“Small” guessed best")
    assert order in explain_order(outcomes)


@pytest.mark.parametrize(
    ("model", "right", "words"),
    [
        ((3, 2.7), ["falls_more_retrieval"], "Retrieval lost more"),
        ((4, 2.3), ["falls_more_retrieval"], "fell 50%, from 4.00 to 2.00"),
        ((3, 1.6), ["falls_more_neither"], "fell 47%, from 3.00 to 1.60. That is too close"),
        ((3, 3.3), ["falls_more_retrieval"], "rose 10%"),
        ((4, 1.2), ["falls_more_model"], "The draft model lost more"),
        (None, [], "no draft model"),
    ],
)
def test_new_text(model, right, words):
    facts = texts.conclude((4, 2), model)
    assert ticked(facts) == right and words in facts["conclusion"]


@pytest.mark.parametrize(
    ("guessing", "change"), [(0.06, "dearer"), (0.045, "same"), (0.033, "cheaper")]
)
def test_smaller_weights(guessing, change):
    wide = {"bits": 32, "plain": 0.1, "guessing": 0.15}
    facts = bits.conclude(wide, {"bits": 8, "plain": 0.03, "guessing": guessing})
    assert ticked(facts) == [f"guesses_are_{change}"]
    assert ("gains less" in facts["conclusion"]) == (change == "dearer")


def test_an_understated_point_is_not_plotted_beside_exact_ones():
    exact, low = experiments.Point(1, 1.5, 0.02), experiments.Point(2, 1.4, 0.4)
    assert experiments.trusted([exact, low]) == [exact]
    assert experiments.trusted([low, low]) == [low, low]


@pytest.mark.parametrize(
    ("together", "answer", "ladder"),
    [
        (3, "together, at 3.00×. Blend gave 50% of that gain", "faster than the one below it."),
        (
            1.8,
            "None of the gain needed",
            "“Blend” clearly beat the rung below, and “Both” did not.",
        ),
    ],
)
def test_a_lane_with_both_is_a_rung_and_no_rival(together, answer, ladder):
    paper, blend = Outcome("Paper", False, 1.2, 9, 3), Outcome("Blend", False, 2, 9, 3)
    both = Outcome("Both", True, together, 9, 6, uses_datastores=True)
    outcomes = [paper, blend, both, Outcome("Small", True, 1.4, 9, 6)]
    assert winner(outcomes) == "retrieval" and winner(outcomes[:3]) is None
    assert answer in conclude(outcomes, DraftCost(time=0.15, size=0.08))
    assert "Every drafter in this race used" in conclude([both], None)
    assert explain_ladder(outcomes[:3]).endswith(ladder)


@pytest.mark.parametrize(
    "cause", [{"draft_model_is_idle": True}, {"trees": 7}, {"noise": 0.15}], ids=str
)
def test_a_lead_that_the_guesses_do_not_explain_names_no_winner(cause):
    blend = Outcome("Blend", False, 2, 9, 3, trees=7)
    both = Outcome("Both", True, 2.4, 9, 3, uses_datastores=True, trees=8)
    assert "together" in conclude([blend, both], None)
    both = replace(both, **cause)
    assert conclude([blend, both], None) == "Blend ran at 2.00× with no second model."
    assert "no rung was clearly faster" in explain_ladder([blend, both])
    assert winner([blend, replace(both, uses_datastores=False)]) == "neither"


@pytest.mark.parametrize(
    ("own", "right"),
    [
        ((1.3, 1.4, 1.5), ["winner_is_own", "tenfold_adds"]),
        ((1.2, 1.2, 1.2), ["winner_is_neither", "tenfold_stalls"]),
        ((1.0, 1.1, 4.0), ["winner_is_packages", "tenfold_multiplies"]),
    ],
)
def test_whose_text_is_compared_at_equal_sizes(own, right):
    def curve(values):
        return [{"tokens": 10**power, "value": value} for power, value in enumerate(values, 4)]

    assert ticked(whose_text.conclude(curve(own), curve((1.1, 1.2)))) == right
