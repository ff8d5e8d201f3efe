import json

import pytest

from rest_demo.bench.measurement import Measurement, compare, copies
from rest_demo.bench.summary import summarise
from rest_demo.cli import main
from rest_demo.tracing.records import Seconds

METHODS = ["plain", "rest", "lookup", "blend", "transformers", "transformers-lookup"]
ODD = "<b>[red]$x^2$\x1b[2J"


def test_speedup_is_the_time_to_reach_the_same_token():
    ours, plain = [(1, 50), (3, 12), (4, 14)], [(1, 50)] + [(1, 10)] * 5
    pairs = compare(ours, plain, [False, True, True, True, False, False])
    assert pairs == {"decoding": (50, 26), "end_to_end": (100, 76), "uncopied": (20, 14)}


def test_only_long_runs_count_as_copies():
    assert copies(range(20), [99, *range(5, 14), 1, 2]) == [False] + [True] * 9 + [False] * 2


def test_the_speedup_is_of_totals_and_lies_in_its_interval():
    shared = {"method": "m", "category": "c", "tokens": 8, "passes": 4, "seconds": Seconds(0, 2, 0)}
    runs = [Measurement(**shared, decoding=pair) for pair in [(9, 1), (9, 9), (6, 2)] * 5]
    figures = summarise(runs)["methods"]["m"]
    low, high = figures["speedup_interval"]
    assert 1 < low < figures["speedup"] == 2 < high < 9


@pytest.fixture
def flags(tmp_path, tiny_folder):
    rows = [{"category": ODD, "turns": ["a b a b a b"]}, {"category": "two", "turns": ["Hi"]}] * 2
    (tmp_path / "p.jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    store = ["--model", tiny_folder]
    assert (
        main(
            [
                "datastore",
                "build",
                str(tmp_path / "p.jsonl"),
                "--field",
                "category",
                "--out",
                str(tmp_path / "ds"),
                *store,
            ]
        )
        == 0
    )
    return [*store, "--datastore", str(tmp_path / "ds"), "--draft-tokens", "4"]


def test_a_run_with_peers_and_its_replay(tmp_path, flags, capsys):
    capsys.readouterr()
    run = ["bench", str(tmp_path / "p.jsonl"), *flags, "--max-new-tokens", "10", "--limit", "3"]
    assert main([*run, "--drafters", ",".join(METHODS[1:]), "--json"]) == 0
    (tmp_path / "run.json").write_text(printed := capsys.readouterr().out, encoding="utf-16")
    methods = json.loads(printed)["methods"]
    assert list(methods) == METHODS
    for figures in methods.values():
        assert figures["prompts"] == figures["identical"] == 3
        assert (
            min(figures["speedup"], figures["tokens_per_second"], figures["peak_memory_bytes"]) > 0
        )
        assert [one["prompts"] for one in figures["categories"].values()] == [2, 1]
    assert methods["plain"]["speedup"] == methods["transformers"]["tokens_per_pass"] == 1

    assert main(["bench", str(tmp_path / "run.json"), "--offline", *flags, "--json"]) == 0
    replayed = json.loads(capsys.readouterr().out)["methods"]["lookup"]
    assert replayed["tokens"] == methods["lookup"]["tokens"] == 27
    assert replayed["tokens_per_pass"] == methods["lookup"]["tokens_per_pass"]
    assert replayed["identical"] is None


def test_a_category_stays_text_in_the_table_and_the_report(tmp_path, flags, capsys):
    page = tmp_path / "r.html"
    assert (
        main(
            [
                "bench",
                str(tmp_path / "p.jsonl"),
                *flags,
                "--max-new-tokens",
                "4",
                "--html",
                str(page),
            ]
        )
        == 0
    )
    assert "<b>[red]$x^2$\\x1b[2J" in capsys.readouterr().out
    html = page.read_text(encoding="utf-8")
    assert "<td>&lt;b&gt;[red]$x^2$" in html
    assert "<b>[red]" not in html
