import copy
import json
from collections import Counter
from pathlib import Path

import pytest

from rest_demo.base.costs import CostCurve
from rest_demo.base.settings import ModelChoice, Settings
from rest_demo.cli import main
from rest_demo.core.datastore.store import Datastore
from rest_demo.core.drafting import registry
from rest_demo.core.drafting.drafter import Resources
from rest_demo.core.drafting.rest import RestDrafter
from rest_demo.evaluation.case import Case
from rest_demo.evaluation.estimate.conversations import Answer, Conversation
from rest_demo.evaluation.estimate.recommendation import recommend
from rest_demo.evaluation.estimate.sample import draw
from rest_demo.evaluation.estimate.tokens import AnswerEncoder
from rest_demo.model.tokenizer import encode_prompt
from rest_demo.model.tokenizer_files import load_tokenizer
from rest_demo.supply.drafters.files import FILES
from tests import tiny
from tests.evaluation.estimate.logs import STOCK, WORDS, chat, noise, save, turns
from tests.replaying import replay

BENCH_REPORT = Path(__file__).parents[1] / "bench" / "report-v1.json"


@pytest.fixture(scope="module")
def folder(tmp_path_factory, tokenizer):
    """A tokenizer, and no weights."""
    path = tmp_path_factory.mktemp("private") / "words"
    tokenizer.save_pretrained(path)
    return str(path)


@pytest.fixture(scope="module")
def loaded(folder):
    return load_tokenizer(ModelChoice(name=folder))


@pytest.fixture
def run(tmp_path, loaded, capsys, monkeypatch):
    monkeypatch.setattr(
        "rest_demo.evaluation.estimate.estimate.load_tokenizer", lambda choice: loaded
    )
    monkeypatch.setattr("rest_demo.evaluation.estimate.sweep.TREE_SIZES", (1, 4))

    def estimate(rows, *flags):
        status = main(["estimate", str(save(tmp_path / "desk.jsonl", rows)), *map(str, flags)])
        estimate.out, estimate.err = capsys.readouterr()
        return json.loads(estimate.out) if "--json" in flags else status

    return estimate


def test_an_answer_is_tokenized_as_the_model_wrote_it(loaded, tokenizer):
    def encode(text, truncated=False, using=loaded):
        return AnswerEncoder(using).encode(
            Answer((("user", "Hi"), ("assistant", text)), 1, truncated)
        )

    for text in ("Hello there.", "\n\n  Hello"):
        prompt, answer = encode(text)
        assert prompt == encode_prompt(tokenizer, "Hi", Settings())
        assert tokenizer.decode(answer) == text + "<|im_end|>"
    assert tokenizer.decode(encode("Cut sh", truncated=True)[1]) == "Cut sh"
    other = copy.copy(loaded)
    other.chat_template = loaded.chat_template.replace("<|im_end|>", "<file_sep>")
    assert tokenizer.decode(encode("Yes", using=other)[1]) == "Yes<file_sep>"
    assert AnswerEncoder(tiny.letters()).encode(
        Answer((("user", "a"), ("assistant", "bc")), 1, False)
    ) == ([0], [1, 2])


def test_repeats_do_not_raise_the_estimate(run):
    rows = [chat(number) for number in range(50)]
    flags = ["--json", "--drafters", "rest", "--draft-tokens", 8]
    once, twice = (run(some, *flags) for some in (rows, rows + rows[:10]))
    new = twice["methods"]["rest"]
    assert once["methods"]["rest"]["tokens_per_pass"] == new["tokens_per_pass"] < 1.15
    assert new["repeats"]["tokens_per_pass"] > 3
    assert new["repeats"]["tokens_per_pass"] > new["with_repeats"]["tokens_per_pass"] > 1.3
    assert twice["recommendation"]["verdict"] == "no"


def test_the_report_recommends_and_quotes_nothing(run, tmp_path):
    kinds = ("<b>Acme\x1b[2J", "Zenith")
    rows = [chat(n, f"{STOCK} {noise(0, 9)} ", category=kinds[n % 2]) for n in range(60)]
    page = tmp_path / "r.html"
    machine = ["--card", "l4", "--parameters", "7B", "--draft-ms", 1]
    assert run(rows, "--html", page, *machine, "--sample", 250) == 0
    assert run.out.startswith("Yes: try REST")
    assert "\x1b" not in run.out + run.err
    assert "Category B is 'Zenith'" in run.err
    html = page.read_text("utf-8")
    wanted = ["Yes: try", "desk.jsonl", "vLLM", "SGLang", "llama.cpp", "Category B", "sample of 10"]
    assert [text for text in wanted if text not in html] == []
    secrets = ["Acme", "Zenith", "help desk", noise(0, 2), str(tmp_path), "private", "<script"]
    assert [text for text in secrets if text in html] == []

    run(rows, "--html", page, "--show-categories", "--drafters", "rest", "--name", "<i>Desk")
    html = page.read_text("utf-8")
    assert "&lt;b&gt;Acme" in html
    assert "&lt;i&gt;Desk" in html
    assert "<i>Desk" not in html


def test_the_sweeps_follow_the_machine(run):
    rows = [chat(n, f"{STOCK} {noise(n % 4, 6)} ") for n in range(50)]
    flags = ["--json", "--drafters", "rest", "--card", "t4", "--parameters", "3b"]
    report = run(rows, *flags, "--draft-ms", 0)
    rest = report["methods"]["rest"]
    assert rest["draft_tokens"] == 4
    assert rest["projected_speedup"] == pytest.approx(rest["tokens_per_pass"])
    assert rest["tree_sizes"][0]["tokens_per_pass"] < rest["tree_sizes"][1]["tokens_per_pass"]
    small, *_, large = rest["datastore_sizes"]
    assert (small["datastore_conversations"], large["datastore_conversations"]) == (1, 40)
    assert small["tokens_per_pass"] < large["tokens_per_pass"]
    assert rest["batch_sizes"][-1]["projected_speedup"] < 1
    slow = run(rows, *flags, "--draft-ms", 20)  # as long as a pass: 6 GB at 300 GB/s
    assert slow["methods"]["rest"]["projected_speedup"] == pytest.approx(
        rest["tokens_per_pass"] / 2
    )
    assert run(rows, *flags, "--batch-size", 512)["recommendation"]["verdict"] == "no"


def test_the_estimate_equals_a_replay_on_a_datastore_built_by_hand(run, tmp_path, loaded, capsys):
    rows = [chat(n, f"{STOCK} {noise(n % 3, 5)} ") for n in range(12)]
    store = tmp_path / "store"
    earlier = save(tmp_path / "earlier.jsonl", rows[:9])
    assert (
        main(["datastore", "build", str(earlier), "--out", str(store), "--model", tiny.SMOL]) == 0
    )
    capsys.readouterr()
    resources = Resources(
        Settings(draft_tokens=3), CostCurve((0, 1), (1.0, 1.0)), [Datastore.open(store)]
    )
    replays = [
        replay(
            RestDrafter(resources),
            Case(
                encode_prompt(loaded, asked["content"], Settings()),
                loaded.encode(said["content"] + "<|im_end|>"),
            ),
        )
        for asked, said in (row["messages"] for row in rows[9:])
    ]
    report = run(rows, "--json", "--holdout", 3, "--draft-tokens", 3, "--costs", BENCH_REPORT)
    assert report["datastore"]["tokens"] == resources.stores[0].tokens
    expected = sum(one.tokens for one in replays) / sum(one.passes for one in replays)
    assert report["methods"]["rest"]["tokens_per_pass"] == pytest.approx(expected)
    assert report["projection"]["costs_are_measured"]
    assert report["recommendation"]["verdict"] == "undecided"


def test_a_drafter_may_be_a_file(run, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from rest_demo import Drafter\nclass Mine(Drafter):\n"
        "    def draft(self, tokens):\n        return super().draft(tokens)\n"
    )
    with pytest.MonkeyPatch.context() as patch:
        for table in (registry.DRAFTERS, FILES):  # so that the name is taken out again
            patch.setitem(table, "mine", None)
            del table["mine"]
        report = run([chat(n) for n in range(6)], "--json", "--drafters", tmp_path / "mine.py")
    assert report["methods"]["mine"]["tokens_per_pass"] == 1


def test_a_sample_is_seeded_and_stands_for_every_category():
    asked = [
        (
            Conversation("rare" if n < 2 else "usual", n),
            Answer((("user", "?"), ("assistant", word)), 1, False),
        )
        for n, word in enumerate(WORDS[:200])
    ]
    first, again, other = (draw(asked, lambda answer: Case(), 1, seed) for seed in (0, 0, 1))
    picks = [[case.conversation for case in one.cases] for one in (first, again, other)]
    assert picks[0] == picks[1] != picks[2]
    assert Counter(case.category for case in first.cases) == {"rare": 2, "usual": 8}
    assert sum(first.weights()) == pytest.approx(200)


@pytest.mark.parametrize(
    ("lookup", "blend", "cases", "verdict", "method"),
    [
        (1.3, 2.0, 50, "yes", "blend"),
        (1.95, 2.0, 50, "yes", "lookup"),
        (1.0, 1.25, 50, "maybe", "blend"),
        (1.08, 1.12, 50, "maybe", "blend"),
        (0.9, 1.05, 50, "no", "blend"),
        (1.3, 2.0, 9, "undecided", "blend"),
    ],
)
def test_the_numbers_choose_the_recommendation(lookup, blend, cases, verdict, method):
    speedups = {"lookup": lookup, "blend": blend}
    methods = {
        name: {"label": name, "projected_speedup": at, "projected_speedup_interval": (at - 0.1, at)}
        for name, at in speedups.items()
    }
    advice = recommend(methods, cases)
    assert (advice["verdict"], advice["method"]) == (verdict, method)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--drafters", "model"], "needs a model's weights"),
        (["--drafters", "eagle"], "no drafter 'eagle'"),
        (["--card", "z1"], "no card 'z1'"),
        (["--card", "t4", "--parameters", "70B"], "do not fit"),
        (["--parameters", "8"], "such as 360M"),
        (["--costs", __file__], "holds no cost curve"),
        (["--costs", BENCH_REPORT, "--batch-size", "2"], "one or the other"),
        (["--holdout", "1.5"], "--holdout"),
        (["--draft-ms", "nan"], "--draft-ms"),
        (["--time-field", "when"], "--time-field"),
        (["--html", "no/folder/r.html"], "--html"),
    ],
)
def test_a_mistake_exits_2_with_one_message(run, flags, message):
    assert run([chat(number) for number in range(6)], *flags) == 2
    assert message in run.err.splitlines()[-1]
    assert not run.out


def test_there_is_no_verdict_on_answers_that_are_far_from_the_logs_own_counts(run):
    def advice(tokens):
        rows = [
            {"prompt": noise(n, 4), "response": noise(-n - 1), "completion_tokens": tokens}
            for n in range(6)
        ]
        return run(rows, "--json", "--drafters", "lookup")["recommendation"]

    assert "Too few" in advice(24)["headline"]
    for tokens in (3, 300):
        assert (found := advice(tokens))["verdict"] == "undecided"
        assert f"have {6 * tokens:,} tokens" in found["reason"]


def test_prompts_alone_are_refused(run):
    assert run([{"messages": turns(noise(number))} for number in range(9)]) == 2
    assert "no answers" in run.err


def test_check_writes_a_curve_that_estimate_reads(run, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("rest_demo.model.defaults.CPU_MODEL", str(tmp_path))
    assert main(["check", "--shape", "tiny", "--json"]) == 0
    printed = capsys.readouterr()
    assert "Cost curve" in printed.err
    (tmp_path / "costs.json").write_text(printed.out, encoding="utf-16")  # as PowerShell saves it
    report = run([chat(n) for n in range(6)], "--json", "--costs", tmp_path / "costs.json")
    plain = json.loads(printed.out)["costs"]["measured"][0]
    assert 0 < report["projection"]["plain_pass_seconds"] <= plain
    assert report["methods"]["blend"]["tree_sizes"][0]["draft_tokens"] == "auto"
