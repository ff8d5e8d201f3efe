"""What a link may put into the served page's form."""

import gradio as gr
import pytest

from rest_demo.web.live import address, race_tab
from rest_demo.web.live.server import Server


@pytest.fixture(scope="module")
def read():
    server = Server()
    with gr.Blocks(), gr.Tabs(), gr.Tab("Race"):
        race = race_tab.build(server)
    return lambda **fields: address.read(server, None, race, fields)


def test_values_take_their_controls_types_and_the_rest_are_the_defaults(read):
    usual, _ = read()
    values, problems = read(
        prompt=["<b>\n"],
        drafter=["rest"],
        datastores=["stdlib", "stdlib"],
        plain=["false"],
        temperature=["0.8"],
        seed=[str(2**53 - 1)],
        draft_tokens=["64"],
        max_suffix=["1"],
        min_suffix=["1"],
    )
    assert problems == []
    assert values == usual | {
        "prompt": "<b>\n",
        "drafter": "rest",
        "datastores": ["stdlib"],
        "plain": False,
        "temperature": 0.8,
        "seed": 2**53 - 1,
        "draft_tokens": "64",
        "max_suffix": 1,
        "min_suffix": 1,
    }
    assert read(datastores=[""])[0]["datastores"] == []


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("temperature", "warm", "Temperature must be a number from 0 to 10, not 'warm'"),
        ("temperature", "nan", "from 0 to 10"),
        ("top_k", "1.5", "a whole number"),
        ("seed", "9" * 5000, "a whole number"),
        ("max_new_tokens", "5000", "at most 1,024 new tokens"),
        ("draft_tokens", "-1", "Tree size must be"),
        ("min_suffix", "17", "is above"),
        ("raw", "perhaps", "true or false"),
        ("acceptance", "all", "coupled or rejection"),
        ("drafter", "mine.py", "Choose from"),
        ("datastores", "./private", "no datastore called './private'"),
        ("prompt", "x" * 20_001, "this server takes 20,000"),
        ("model", "other", "no such setting"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_value_is_named_and_the_others_are_kept(read, name, text, reason):
    values, (problem,) = read(**{name: [text]}, top_p=["0.5"])
    assert values == read(top_p=["0.5"])[0]
    assert problem.startswith(f"The link’s “{name}” was ignored.")
    assert reason in problem
    assert len(problem) < 400


def test_a_link_full_of_mistakes_gets_a_short_notice(read):
    _, problems = read(**{f"name{number}": ["1"] for number in range(1000)})
    assert problems[5:] == ["995 more of its values were ignored too."]
