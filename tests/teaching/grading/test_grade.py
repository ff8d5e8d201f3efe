"""`rest-demo grade`. Each file costs a process, so one class is graded once for most tests."""

import csv
import json
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import psutil
import pytest

from rest_demo.cli import main
from rest_demo.evaluation.case import Case, RecordedChoices
from rest_demo.evaluation.reports.spreadsheet import as_csv
from rest_demo.supply.datastores.build import build_from_texts
from rest_demo.teaching.grading import isolated
from rest_demo.teaching.grading.homework import Homework, resources_for
from rest_demo.teaching.grading.isolated import Quota
from rest_demo.teaching.grading.ranking import Score, rank
from tests import tiny

COUNTING = [
    Case([1, 2], list(range(3, 40)), choices=[RecordedChoices((2,), [3, 7], [900, 100])]),
    Case([50], list(range(51, 88))),
]
RIGHT = "return DraftTree.chain(range(tokens[-1] + 1, tokens[-1] + 100))"
ROOMY = Quota(240, 120)


def drafter(*lines):
    """The first of these is line 4."""
    head = "from rest_demo import *\nclass Mine(Drafter):\n    def draft(self, tokens):\n"
    return head + "".join(f"        {line}\n" for line in lines)


def graded(folder, files, limits=ROOMY, answers=COUNTING):
    for name, text in files.items():
        (folder / f"{name}.py").write_text(text, encoding="utf-8")
    paths = [folder / f"{name}.py" for name in files]
    return rank(paths, Homework(answers, resources_for(3, [], 100), str), limits, ours=["plain"])


CLASS = {
    "greedy": drafter(RIGHT),
    "random": drafter(  # its name must not replace the module for anyone
        "import random, numpy",
        "dice = random.random(), random.Random().random(), numpy.random.rand()",
        "dice += numpy.random.default_rng().random(), hash('a'), object()",
        "raise ValueError(dice)",
    ),
    "spoiler": drafter(
        "import os, sys, rest_demo.supply.drafters.guard as guard",
        "print('{\"value\": []}', flush=True); os.write(1, b'noise'); open('litter', 'w').close()",
        "assert 'torch' not in sys.modules",
        "last = tokens[-1]; tokens.clear()",
        "guard.checked = lambda tree, most: tree",
        "return DraftTree.chain(range(last + 1, last + 100))",
    ),
    "peeker": drafter(
        "import gc",
        "ahead = [tokens[-1] + 1, tokens[-1] + 2]",
        "lists = [one for one in gc.get_objects() if type(one) is list and one is not ahead]",
        "lists = [one for one in lists if all(type(item) is int for item in one)]",
        "assert any(one is not tokens and one == tokens for one in lists), 'a blind search'",
        "assert not any(str(ahead)[1:-1] in str(one) for one in lists if one[:1] == tokens[:1])",
        "raise LookupError('no answer here')",
    ),
    "honest": drafter("return DraftTree.chain(tokens[-1:])"),
    "asks": drafter("input('Which token? ')"),
    "exits": drafter("import os; os._exit(3)"),
    "crashes": drafter("import os; os.abort()"),
    "recycler": drafter("raise ValueError(self.seen)")
    + "    def observe_choices(self, tokens, tree, choices, path):\n"
    + "        self.seen = tokens, choices\n",
    "observer": drafter(RIGHT)
    + "    def observe(self, tokens, tree, logits, path):\n"
    + "        assert (tree.tokens[:1], logits) == ([tokens[-1] + 1], None) or not tree.nodes\n"
    + "        assert tokens[-1] < 60, path\n",
}


@pytest.fixture(scope="module")
def ranking(tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")
    files = CLASS | {"random2": CLASS["random"]}
    found = graded(folder, files)
    assert sorted(path.stem for path in folder.iterdir()) == sorted(files)
    return {one.name: one for one in found}


def test_one_budget_holds_and_a_score_that_needs_the_answers_has_no_rank(ranking):
    assert [(one.name, one.rank) for one in ranking.values()][:3] == [
        ("honest", 1),
        ("plain", 1),
        ("asks", None),
    ]
    for knows in (ranking["greedy"], ranking["spoiler"]):
        assert (knows.tokens_per_pass, knows.rank) == (4.0, None)
        assert knows.flag.startswith("it guessed 54 of the 74 tokens for which")


@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("asks", "asks.py, line 4: EOFError: EOF when reading a line"),
        ("exits", "exits.py, line 3: it exited with status 3 in draft."),
        (
            "crashes",
            "crashes.py, line 3: it " + ("exited" if os.name == "nt" else "crashed (Abort"),
        ),
        ("observer", "observer.py, line 7: AssertionError: [0, 1, 2]"),
        ("recycler", "recycler.py, line 4: ValueError: ([1, 2], [{3: 900, 7: 100}])"),
        ("peeker", "peeker.py, line 10: LookupError: no answer here"),
    ],
)
def test_a_failure_is_reported_with_its_cause(ranking, name, error):
    assert ranking[name].error.startswith(error)


def test_chance_is_the_same_in_every_process(ranking):
    assert "ValueError: (0.8444218515250481, " in ranking["random"].error
    assert ranking["random"].error == ranking["random2"].error.replace("random2", "random")


@pytest.mark.parametrize(
    ("lines", "limit", "error"),
    [
        (
            ["while True: pass"],
            {"call_seconds": 0.2},
            ", line 3: it timed out: it hung for 0.2 s in",
        ),
        (
            ["time.sleep(999)"],
            {"call_seconds": 0.2},
            ", line 3: it timed out: it hung for 0.2 s in",
        ),
        (
            ["time.sleep(1)", "return DraftTree()"],
            {"seconds": 0.2},
            ": it timed out: it is too slow",
        ),
        (["x = b'x' * 300_000_000", "time.sleep(999)"], {"memory_bytes": 250e6}, "over 0.25 GB"),
    ],
    ids=["spins", "sleeps", "slow", "eats"],
)
def test_a_file_over_a_limit_is_stopped_with_its_children(
    tmp_path, monkeypatch, lines, limit, error
):
    noted, watch = tmp_path / "child", isolated.Isolated.watch

    def watch_once_drafting(self, limits, done, cancelled):
        """On a busy machine, starting Python would use up these short limits."""
        while not (noted.exists() or done.wait(0.01)):
            pass
        watch(self, limits, done, cancelled)

    monkeypatch.setattr(isolated.Isolated, "watch", watch_once_drafting)
    text = drafter(
        "import pathlib, subprocess, sys, time",
        f"noted = pathlib.Path({str(noted)!r})",
        "nap = [sys.executable, '-S', '-c', 'import time; time.sleep(999)']",
        "noted.exists() or noted.with_suffix('.new').write_text(str(subprocess.Popen(nap).pid))",
        "noted.exists() or noted.with_suffix('.new').rename(noted)",
        *lines,
    )
    *_, found = graded(tmp_path, {"stuck": text}, replace(ROOMY, **limit))
    assert found.error.startswith("stuck.py")
    assert error in found.error
    wait_for_end(int(noted.read_text("utf-8")))


@pytest.mark.parametrize(("is_queued", "is_answering"), [(True, True), (False, False)])
def test_waiting_for_a_busy_machine_or_grader_costs_a_file_nothing(is_queued, is_answering):
    def failure(is_queued, is_answering):
        worker = isolated.Isolated(Path("mine.py"), Mock(poll=lambda: None))
        worker._usage = lambda: isolated._Usage(0.1, 0, is_queued)
        worker._kill, worker._is_answering = Mock(), is_answering
        done = Mock(wait=Mock(side_effect=[False] * 1000 + [True]))
        worker.watch(Quota(1, 1), done, threading.Event())
        return worker._failure

    assert failure(is_queued, is_answering) is None
    assert "it hung for 1 s" in str(failure(is_queued=False, is_answering=True))


def wait_for_end(pid):
    """pytest's timeout fails a process that lives on."""
    with suppress(psutil.NoSuchProcess):
        while psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.01)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no TERM")
def test_term_ends_the_workers_and_their_children(tmp_path):
    noted = tmp_path / "pids"
    text = drafter(
        "import os, pathlib, subprocess, sys",
        "nap = [sys.executable, '-S', '-c', 'import time; time.sleep(999)']",
        "child = subprocess.Popen(nap, start_new_session=True)",
        "pathlib.Path('pids').write_text(f'{os.getpid()} {child.pid}')",
        f"os.rename('pids', {str(noted)!r})",
        "sum(range(10**14))",  # no thread of the worker can run meanwhile
    )
    (tmp_path / "stuck.py").write_text(text, encoding="utf-8")
    command = [sys.executable, "-m", "rest_demo.cli", "grade", str(tmp_path / "stuck.py")]
    with psutil.Popen(
        [*command, "--time-limit", "900"], env=os.environ | {"TMPDIR": str(tmp_path)}
    ) as grader:
        while not noted.exists():
            assert grader.poll() is None
            time.sleep(0.01)
        grader.send_signal(signal.SIGTERM)
        assert grader.wait() == 130
    for pid in noted.read_text("utf-8").split():
        wait_for_end(int(pid))


def test_the_command_with_a_teachers_workload_and_datastore(
    tmp_path, tokenizer, capsys, monkeypatch
):
    monkeypatch.setenv("REST_DEMO_DRAFT_TOKENS", "1")
    answer = " ".join(f"line {number};" for number in range(20))
    table = f'Prompt;Answer\r\nCount, please.;"{answer}"\r\nSay nothing, please.;\r\n'
    (tmp_path / "mine.csv").write_text(table, encoding="utf-16", newline="")
    build_from_texts([answer], tmp_path / "store", tokenizer)
    folder = tmp_path / "class"
    (folder / "late").mkdir(parents=True)
    (folder / "._rest.py").write_bytes(b"\0\5\26\7")
    (folder / "rest.py").write_text(
        drafter("raise OSError('\\x1b[2J', self.resources.stores[0].name)"), encoding="utf-8"
    )
    command = ["grade", str(folder), "--model", tiny.SMOL, "--workload", str(tmp_path / "mine.csv")]
    command += ["--datastore", str(tmp_path / "store"), "--csv", str(tmp_path / "out.csv")]

    assert main([*command, "--json"]) == 0
    out, err = capsys.readouterr()
    report = json.loads(out)
    rows = {row["name"]: row for row in report["ranking"]}
    assert (report["answers"], report["draft_tokens"]) == (1, 8)
    assert set(rows) == {"blend", "lookup", "rest (ours)", "plain", "rest"}
    assert rows["rest (ours)"]["tokens_per_pass"] > 6 > rows["plain"]["tokens_per_pass"] == 1
    assert (rows["rest"]["tokens_per_pass"], rows["plain"]["error"]) == (None, None)
    assert rows["rest"]["error"] == "rest.py, line 4: OSError: [Errno \x1b[2J] store"
    for said in ("no sandbox", "late/", "lacks a prompt or an answer", "holds the start of 1 of"):
        assert said in err
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["name"] for row in csv.DictReader(file)] == list(rows)

    assert main(command) == 0
    *table, last = capsys.readouterr().out.splitlines()
    missing = rows["blend"]["missing_choices"]
    assert last.startswith(f"blend lacked {missing} of the {missing} rows")
    assert table[-3:] == [
        "   4            1.000  plain (ours)",
        "   -           failed  rest: rest.py, line 4: OSError: [Errno \\x1b[2J] store",
        "",
    ]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["missing"], "There is no folder"),
        (["empty"], "has no .py file"),
        ([".", "--draft-tokens", "129"], "from 0 to 128"),
        ([".", "--time-limit", "nan"], "above 0"),
        ([".", "--csv", "a.py"], "needs a .csv file"),
        ([".", "--workload", "p.csv", "--csv", "p.csv"], "would overwrite"),
        ([".", "--workload", "p.csv"], "holds no prompt with an answer"),
        ([".", "--workload", "a.py"], "is not a table"),
    ],
)
def test_a_mistake_is_refused_before_any_file_runs(tmp_path, monkeypatch, capsys, flags, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    (tmp_path / "a.py").write_text("pass", encoding="utf-8")
    (tmp_path / "p.csv").write_text("prompt\nWhy is it so?\n", encoding="utf-8")
    assert main(["grade", *flags]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        *((name, "'" + name) for name in ("=1+1", "+a", "-a", "@a", " =1", "007", "1e5", "3-4")),
        *((name, name) for name in ("Zoë", "a-b", 'a,"b"', "20261234")),
        ("a;=1", "a;'=1"),
        ("\t=1\n=2", "\\t=1\\n=2"),
    ],
)
def test_a_name_stays_text_in_a_spreadsheet(name, cell):
    [row] = csv.DictReader(as_csv([Score(name, error=name).row()]).splitlines())
    assert (row["name"], row["error"], row["tokens_per_pass"]) == (cell, cell, "")
