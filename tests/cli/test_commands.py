import argparse
import json
import subprocess
import sys
from dataclasses import replace

import pytest

from rest_demo.cli import generate, main, options
from rest_demo.core.records import Node, Seconds, Step
from rest_demo.model import shapes
from rest_demo.supply import engine
from tests import tiny


def test_help_imports_nothing_heavy():
    code = (
        "import sys, contextlib; from rest_demo.cli import main\n"
        "with contextlib.suppress(SystemExit): main(['--help'])\n"
        "print({'torch', 'gradio', 'transformers'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "generate" in done.stdout
    assert done.stdout.endswith("set()\n")


def test_generate_prints_the_text_or_the_trace(tiny_folder, capsys, monkeypatch):
    monkeypatch.setenv("REST_DEMO_MODEL", tiny_folder)
    command = ["generate", "Hello", "--drafter", "lookup", "--max-new-tokens", "6", "--raw"]
    assert main([*command, "--json"]) == 0
    trace = json.loads(capsys.readouterr().out)
    assert (trace["version"], len(trace["prompt_ids"]), len(trace["token_ids"])) == (1, 1, 6)
    assert (trace["finish_reason"], trace["model"]["name"]) == ("length", "tiny")
    assert main([*command, "--race"]) == 0
    printed = capsys.readouterr()
    assert printed.out == trace["text"] + "\n"
    assert "Identical to plain decoding" in printed.err


def test_generate_says_when_rounded_weights_make_another_model(capsys, monkeypatch):
    model = tiny.model()
    monkeypatch.setattr(engine, "load_model", lambda choice: model)
    for rounded in (False, True):
        model._info = replace(model.info, weight_bits=8, rounded=rounded)
        assert main(["generate", "abc", "--drafter", "plain", "--max-new-tokens", "2"]) == 0
        assert ("rounded to 8 bits, so this is another" in capsys.readouterr().err) == rounded


def test_colour_marks_drafts_and_the_models_own_escapes_are_spelled_out():
    nodes = [Node(-1, 1, "a", "context", None, 1, 1, 1, "accepted")]
    nodes.append(Node(0, 2, "no", "context", None, 1, 1, 1, "rejected"))
    step = Step(
        "blend", 1, "", (1, 3), ("a", "\x1b[2J"), 1, Seconds(0, 0, 0), 0, nodes=tuple(nodes)
    )
    assert generate._marked(step, True, False) == "\x1b[32;4ma\x1b[0m\\x1b[2J"
    assert generate._marked(step, False, True) == "a[-no-]\\x1b[2J"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["generate", " "], "prompt is empty"),
        (["generate", "word " * 3000], "at most 2,048"),
        (["generate", "Hi", "--top-p", "2"], "top-p must be"),
        (["generate", "Hi", "--temperature", "warm"], "--temperature takes a number"),
        (["generate", "Hi", "--drafter", "eagle"], "no drafter 'eagle'"),
        (["generate", "Hi", "--model", "./no/such/folder"], "no model ./no/such/folder"),
        (["generate", "Hi", "--datastore", "nowhere"], "no datastore nowhere"),
        (["bench", "missing.jsonl"], "no file or folder missing.jsonl"),
        (["bench", "--drafters", "eagle"], "transformers-lookup"),
        (["bench", "--limit", "0"], "--limit"),
        (["bench", "--html", "no/folder/r.html"], "--html"),
        (["bench", "pyproject.toml", "--offline"], "not a whole benchmark report"),
        (["datastore", "distill", "p.txt", "--out", "notes.txt"], ".jsonl"),
        (["datastore", "distill", "--out", "a.jsonl"], "--tokens"),
        (["datastore", "distill", "--out", "a.jsonl", "--tokens", "0"], "--tokens takes a count"),
        (["datastore", "distill", "--out", "a.jsonl", "--tokens", "9", "--topic", " "], "--topic"),
    ],
)
def test_a_mistake_exits_2_with_one_message(tiny_folder, capsys, monkeypatch, arguments, message):
    monkeypatch.setenv("REST_DEMO_MODEL", tiny_folder)
    assert main(arguments) == 2
    printed = capsys.readouterr()
    assert message in printed.err.splitlines()[-1]
    assert not printed.out


@pytest.mark.parametrize("text", ["3000000", "3,000,000", "3e6", "3M", "3000k"])
def test_a_count_has_several_spellings(text):
    assert options.count(argparse.Namespace(tokens=text), "tokens", 10**7) == 3_000_000


def test_a_distilled_corpus_can_be_drafted_from_and_checked(
    tiny_folder, tmp_path, capsys, monkeypatch
):
    monkeypatch.setenv("REST_DEMO_MODEL", tiny_folder)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.txt").write_text("Hello\nGoodbye\n", encoding="utf-8")
    short = ["--max-new-tokens", "24"]
    assert main(["datastore", "distill", "p.txt", "--out", "a.jsonl", *short]) == 0
    assert main(["datastore", "build", "a.jsonl", "--out", "own"]) == 0
    capsys.readouterr()
    rest = ["--drafter", "rest", "--draft-tokens", "8", "--datastore", "own"]
    assert main(["generate", "Hello", *rest, *short, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["lanes"]["rest"]["accepted_by_source"]["datastore"]
    assert main(["check", "--datastore", "own"]) == 0
    report = capsys.readouterr().out
    assert all(topic in report for topic in ("Device", "Cost curve", "Tree size", "Identical"))


def test_a_prompt_too_long_to_distill_is_named_by_its_line(tiny_folder, tmp_path, capsys):
    (prompts := tmp_path / "p.txt").write_text("Hello\n" + "word " * 3000, encoding="utf-8")
    out = ["--out", str(tmp_path / "a.jsonl"), "--model", tiny_folder]
    assert main(["datastore", "distill", str(prompts), *out]) == 2
    assert "p.txt, line 2: The prompt has 3," in capsys.readouterr().err


def test_check_measures_random_weights_even_with_no_tokenizer(monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(shapes.SHAPES, "7b", shapes.SHAPES["tiny"])
    monkeypatch.setattr("rest_demo.model.tokenizer_files.CPU_MODEL", str(tmp_path))
    monkeypatch.setattr("rest_demo.cli.check.shipped_texts", lambda: ["the " * 9])
    monkeypatch.setattr("rest_demo.cli.check.find_spec", lambda name: None)
    monkeypatch.setattr("rest_demo.evaluation.bench.shape_race._SECONDS", 0)
    assert main(["check", "--shape", "7B"]) == 0
    report = capsys.readouterr().out
    assert all(part in report for part in ("random 7B Llama", "trained on", "eager   blend"))
