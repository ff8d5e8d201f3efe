import csv
import errno
import json
import os
import signal
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

import pytest

from rest_demo.base.errors import UserError
from rest_demo.base.settings import ModelChoice
from rest_demo.cli import main
from rest_demo.core.datastore.store import Datastore
from rest_demo.core.drafting.registry import DRAFTERS
from rest_demo.evaluation.bench.journal import Journal
from rest_demo.evaluation.bench.live import Benchmark, copies
from rest_demo.evaluation.bench.tables import heading, warnings
from rest_demo.supply.datastores.build import build_from_texts
from rest_demo.teaching.studies.finding import Setup
from rest_demo.teaching.studies.registry import run_study

METHODS = ["plain", "rest", "lookup", "blend", "transformers", "transformers-lookup"]
ODD = "<b>[red]$x^2$\x1b[2J"


def test_only_long_runs_count_as_copies():
    assert copies(range(20), [99, *range(5, 14), 1, 2]) == set(range(1, 10))


@pytest.fixture
def flags(tmp_path, tiny_folder, tokenizer):
    rows = [{"category": ODD, "turns": ["a b a b a b"]}, {"category": "two", "turns": ["Hi"]}] * 2
    (tmp_path / "p.jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    build_from_texts(["a b a b", "two"], tmp_path / "ds", tokenizer)
    return ["--model", tiny_folder, "--datastore", str(tmp_path / "ds"), "--draft-tokens", "4"]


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
    run = ["bench", str(tmp_path / "p.jsonl"), *flags, "--max-new-tokens", "4"]
    assert main([*run, "--html", str(page)]) == 0
    assert "<b>[red]$x^2$\\x1b[2J" in capsys.readouterr().out
    html = page.read_text(encoding="utf-8")
    assert "<td>&lt;b&gt;[red]$x^2$" in html
    assert "<b>[red]" not in html
    order = ["<h2>Results", "Plotly.newPlot", "<h2>Notes", "<h2>The methods"]
    assert sorted(order, key=html.rindex) == order
    assert html.index("<h2>") == html.index("<h2>Results")
    assert "SGLang" not in html


@pytest.fixture(scope="module")
def swept(tmp_path_factory, tiny_folder, tokenizer):
    """A live sweep with the model's choices: its folder, its report and its flags."""
    folder = tmp_path_factory.mktemp("swept")
    rows = [{"question_id": 81 + n, "turns": [f"Say {n} {n} {n}", "Again"]} for n in range(5)]
    (folder / "p.jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    build_from_texts(["a b a b", "two"], folder / "ds", tokenizer)
    shared = ["--model", tiny_folder, "--datastore", str(folder / "ds")]
    run = ["bench", str(folder / "p.jsonl"), *shared, "--max-new-tokens", "8", "--all-turns"]
    run += ["--drafters", "blend", "--baseline", "lookup", "--draft-tokens", "2,5"]
    with (folder / "run.json").open("w", encoding="utf-8") as file, redirect_stdout(file):
        assert main([*run, "--record-choices", "--json", "--csv", str(folder / "rows.csv")]) == 0
    return folder, json.loads((folder / "run.json").read_bytes()), shared


def test_a_sweep_pairs_each_size_with_the_baseline_and_writes_its_rows(swept):
    folder, live, _ = swept
    assert list(live["methods"]) == ["plain", "blend@2", "blend@5", "lookup@2", "lookup@5"]
    ours, theirs = live["methods"]["blend@5"], live["methods"]["lookup@5"]
    assert 0 < live["methods"]["blend@2"]["nodes_per_step"] < ours["nodes_per_step"]
    assert (ours["paired"]["baseline"], theirs["paired"]) == ("lookup@5", None)
    assert ours["paired"]["speedup"] == pytest.approx(ours["speedup"] / theirs["speedup"])
    with (folder / "rows.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["draft_tokens"] == "5"]
    assert [(row["id"], row["turn"]) for row in rows[:3]] == [("81", "1"), ("81", "2"), ("82", "1")]
    assert (len(rows), sum(int(row["tokens"]) for row in rows[:10])) == (20, ours["tokens"])


def test_with_its_choices_a_report_replays_as_it_ran(swept, capsys):
    folder, live, shared = swept
    command = ["bench", str(folder / "run.json"), "--offline", *shared, "--drafters", "blend"]
    assert main([*command, "--json"]) == 0
    replayed = json.loads(capsys.readouterr().out)["methods"]
    for name in ("blend@2", "blend@5"):
        assert replayed[name]["missing_choices"] == 0 < replayed[name]["wanted_choices"]
        for key in ("tokens_per_pass_interval", "nodes_per_step", "estimates"):
            assert replayed[name][key] == live["methods"][name][key]


def test_a_report_is_a_workload_for_grade_estimate_and_another_race(swept, capsys):
    folder, live, shared = swept
    report, grading = str(folder / "run.json"), ["--draft-tokens", "5", "--json"]
    (folder / "mine.py").write_text("", encoding="utf-8")
    assert main(["grade", str(folder / "mine.py"), "--workload", report, *shared, *grading]) == 0
    scores = {one["name"]: one for one in json.loads(capsys.readouterr().out)["ranking"]}
    assert scores["blend"]["tokens_per_pass"] == live["methods"]["blend@5"]["tokens_per_pass"]
    assert not scores["blend"]["understated"]

    assert main(["estimate", report, *shared[:2], "--drafters", "blend", *grading]) == 0
    estimate = json.loads(capsys.readouterr().out)
    assert (estimate["workload"]["conversations"], estimate["workload"]["answers"]) == (5, 10)
    assert estimate["projection"]["costs_are_measured"]
    blend = estimate["methods"]["blend"]
    assert blend["missing_choices"] < blend["wanted_choices"]

    again = ["bench", report, *shared, "--drafters", "rest", "--max-new-tokens", "8"]
    assert main([*again, "--limit", "1", "--json"]) == 0
    raced = json.loads(capsys.readouterr().out)["answers"]
    assert raced == [case | {"choices": []} for case in live["answers"][:2]]


def test_a_report_is_a_workload_for_experiments(swept, tiny_folder):
    folder, live, _ = swept
    stores = (str(folder / "ds"),)
    setup = Setup(ModelChoice(name=tiny_folder), stores, workload=folder / "run.json")
    *_, found = run_study("tree-size", setup)
    assert found.data["basis"].startswith("Replayed on 10 greedy answers of tiny, 80 tokens")
    blend = dict(found.data["series"][0]["points"])
    assert blend[2] == pytest.approx(live["methods"]["blend@2"]["tokens_per_pass"], abs=1e-4)


def test_a_speed_is_projected_for_a_card_and_not_beyond_a_measured_curve(swept, capsys):
    folder, live, shared = swept
    short = live | {"costs": {"nodes": [0, 2], "measured": [0.01, 0.01]}}
    (folder / "short.json").write_text(json.dumps(short), encoding="utf-8")

    def methods(*flags):
        command = ["bench", str(folder / "run.json"), "--offline", *shared, "--draft-ms", "0"]
        assert main([*command, "--drafters", "blend", *flags, "--json"]) == 0
        return json.loads(capsys.readouterr().out)["methods"]

    _, small, large = methods("--costs", str(folder / "short.json")).values()
    assert small["speedup"] == pytest.approx(small["tokens_per_pass"])
    assert (large["speedup"], large["tokens_per_second"]) == (None, None)
    plain, _, large = methods("--card", "t4", "--parameters", "3B").values()
    assert plain["tokens_per_second"] == pytest.approx(50)  # 6 GB at 300 GB/s
    assert large["speedup"] == pytest.approx(large["tokens_per_pass"])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--draft-tokens", "4,x"], "--draft-tokens takes a whole number"),
        (["--draft-tokens", "4,8", "--baseline", "rest@5"], "is not one of"),
        (["--card", "t4"], "add --offline"),
        (["--record-choices"], "--json"),
        (["--offline", "--baseline", "eagle"], "no drafter 'eagle'"),
        (["--offline", "--drafters", "model"], "needs a model's weights"),
        (["p.csv", "--csv", "p.csv"], "would overwrite"),
        ([str(Path(__file__).with_name("report-v1.json"))], "Add --offline"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(flags, cause, capsys):
    assert main(["bench", *flags]) == 2
    assert cause in capsys.readouterr().err


def test_a_drafter_may_not_take_a_peers_name(monkeypatch, capsys):
    monkeypatch.setitem(DRAFTERS, "transformers", DRAFTERS["lookup"])
    assert main(["bench", "--drafters", "transformers"]) == 2
    assert "keeps the name 'transformers'" in capsys.readouterr().err


def test_a_report_of_the_first_release_still_replays(flags, capsys):
    saved = Path(__file__).with_name("report-v1.json")
    assert main(["bench", str(saved), "--offline", *flags, "--json"]) == 0
    before, now = json.loads(saved.read_text("utf-8")), json.loads(capsys.readouterr().out)
    for key in ("tokens", "tokens_per_pass"):
        assert now["methods"]["lookup"][key] == before["methods"]["lookup"][key]
    wanted = now["methods"]["blend"]["wanted_choices"]
    assert f"blend lacked {wanted} of the {wanted} rows" in next(warnings(now))
    assert "-bit" not in heading(now)
    now["model"] |= {"weight_bits": 8, "rounded": True}
    assert "8-bit weights, rounded and so another model" in heading(now)


@pytest.fixture
def bench(tmp_path, flags, capsys, monkeypatch):
    """Runs four prompts. Returns the exit status, the report, and the prompts that were raced."""
    monkeypatch.setattr("rest_demo.evaluation.bench.journal.cache_dir", lambda: tmp_path / "cache")
    race = Benchmark.race

    def run(*more, before_third=lambda: None):
        raced = []

        def watched(benchmark, number):
            if len(raced) == 2:
                before_third()
            raced.append(number)
            return race(benchmark, number)

        monkeypatch.setattr(Benchmark, "race", watched)
        command = ["bench", str(tmp_path / "p.jsonl"), *flags, "--max-new-tokens", "3", "--json"]
        status = main([*command, "--drafters", "rest", *more])
        out, run.err = capsys.readouterr()
        return status, json.loads(out or "null"), raced

    return run


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.parametrize(
    ("stop", "status"),
    [
        (raising(KeyboardInterrupt), 130),
        (lambda: signal.raise_signal(signal.SIGTERM), 130),
        (raising(UserError("Out of memory.")), 2),
    ],
)
def test_a_stopped_run_reports_what_is_finished_and_resumes(bench, tmp_path, stop, status):
    page = tmp_path / "r.html"
    code, report, _ = bench("--html", str(page), before_third=stop)
    assert (code, len(report["answers"]), report["unfinished_prompts"]) == (status, 2, 2)
    assert "cover 2 of 4 prompts" in page.read_text("utf-8")
    assert "2 of 4 prompts are kept" in bench.err

    with next((tmp_path / "cache/bench").iterdir()).open("a") as journal:
        journal.write('\n{"number": 2, "categ')  # as a kill in mid-write leaves it
    code, whole, raced = bench()
    assert (code, raced, whole["resumed_prompts"], whole["unfinished_prompts"]) == (0, [2, 3], 2, 0)
    assert whole["answers"][:2] == report["answers"]
    assert whole["methods"]["rest"]["identical"] == 4
    assert list((tmp_path / "cache/bench").iterdir()) == []


def test_a_run_resumes_though_timing_picks_another_runner(bench, monkeypatch):
    bench(before_third=raising(KeyboardInterrupt))
    warm_up = Benchmark._warm_up

    def with_another_runner(*given):
        header = warm_up(*given)
        return replace(header, model=replace(header.model, runner="another"))

    monkeypatch.setattr(Benchmark, "_warm_up", with_another_runner)
    assert bench()[2] == [2, 3]


def test_only_the_same_run_is_resumed(bench, tmp_path, tokenizer):
    for change in (["--max-suffix", "3"], ["--restart"]):
        bench(before_third=raising(KeyboardInterrupt))
        assert bench(*change)[2] == [0, 1, 2, 3]
    bench(before_third=raising(KeyboardInterrupt))
    build_from_texts(["another text"], tmp_path / "ds", tokenizer)
    assert bench()[2] == [0, 1, 2, 3]


@pytest.mark.parametrize("number", [errno.EPIPE, errno.ENOSPC])
def test_a_report_that_cannot_be_printed_is_not_lost(bench, tmp_path, number):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.stdout.write", raising(OSError(number, os.strerror(number))))
        assert bench("--html", str(tmp_path / "r.html"))[0] == 2
    assert "Cannot print the report" in bench.err
    assert (tmp_path / "r.html").exists()
    code, report, raced = bench()
    assert (code, len(report["answers"]), raced) == (0, 4, [])


def test_a_full_disk_spoils_neither_the_printed_report_nor_an_earlier_page(
    bench, tmp_path, monkeypatch
):
    (page := tmp_path / "r.html").write_text("earlier")
    for owner, name in ((Journal, "add"), (Path, "replace")):
        monkeypatch.setattr(owner, name, raising(OSError(errno.ENOSPC, "No space left")))
    code, report, _ = bench("--html", str(page))
    assert (code, len(report["answers"]), page.read_text()) == (2, 4, "earlier")
    assert bench.err.count("REST_DEMO_CACHE") == 1


def test_a_run_holds_one_version_of_its_datastore(bench, tmp_path, tokenizer):
    first = Datastore.open(tmp_path / "ds").fingerprint

    def replace_and_remove():
        build_from_texts(["another text"], tmp_path / "ds", tokenizer)
        (tmp_path / "ds").rename(tmp_path / "moved")

    code, report, _ = bench(before_third=replace_and_remove)
    assert (code, [store["fingerprint"] for store in report["datastores"]]) == (0, [first])


def test_a_mistaken_flag_cannot_steer_the_terminal(capsys):
    for arguments in (["bench", "a", "\x1b[2J"], ["bench", "--d=\x1b[2J"]):
        with pytest.raises(SystemExit):
            main(arguments)
        message = capsys.readouterr().err
        assert "\x1b" not in message
        assert "\\x1b[2J" in message
