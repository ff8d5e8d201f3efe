"""`rest-demo grade --marks`, the exports that it reads, and `rest-demo workload`."""

import csv
import io
import json
import zipfile
from dataclasses import replace

import pytest

from rest_demo.cli import main
from rest_demo.evaluation.workload import read_workload
from rest_demo.teaching.grading.marking import SOLUTIONS
from rest_demo.teaching.grading.stages import STAGES
from rest_demo.teaching.grading.submissions import MAX_BYTES, read_submissions
from rest_demo.teaching.grading.workbench import Workbench

SOLVED = {path.stem: path.read_text("utf-8") for path in SOLUTIONS.glob("*.py")}
READER = """
import json
from rest_demo import Drafter, DraftTree

class Reader(Drafter):
    def draft(self, tokens):
        for one in json.load(open({!r}))["answers"]:
            text = one["prompt_ids"] + one["token_ids"]
            if text[: len(tokens)] == tokens:
                return DraftTree.chain(text[len(tokens) :])
"""


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return folder


def test_a_class_gets_a_row_and_a_note_each_and_the_workbenchs_scores(tmp_path, capsys):
    shipped, secret = read_workload(), tmp_path / "secret.json"
    secret.write_text(json.dumps(replace(shipped, answers=shipped.answers[:3]).as_json()), "utf-8")
    flat = SOLVED["stage3"].replace("index.get(prefix[:-1], -1)", "-1")
    export = {
        "Zoë Ng_11_assignsubmission_file/stage1.py": SOLVED["stage1"],
        "Zoë Ng_11_assignsubmission_file/longest.py": SOLVED["stage2"].encode("utf-16"),
        "Zoë Ng_11_assignsubmission_file/stage3.py": SOLVED["stage3"],
        "Zoë Ng_11_assignsubmission_file/stage4.py": SOLVED["stage4"].replace("stage2", "stage9"),
        "=Flat_12_assignsubmission_file/stage3.py": flat,
        "=Flat_12_assignsubmission_file/stage1.py": STAGES[0].starter,
        "=Flat_12_assignsubmission_file/verify.py": SOLVED["stage6"] + STAGES[7].starter,
        "=Flat_12_assignsubmission_file/stage7.py": "def greedy_walk(*_):\n    1 / 0",
        "Zoë Ng_11_assignsubmission_file/stage8.py": SOLVED["stage8"],
        "Paper_13_assignsubmission_file/essay.pdf": "%PDF-",
        "Reader_14_assignsubmission_file/stage5.py": READER.format(str(secret)),
    }
    command = ["grade", str(write(tmp_path / "class", export)), "--workload", str(secret)]
    command += ["--csv", str(tmp_path / "marks.csv"), "--feedback", str(tmp_path / "notes")]
    assert main([*command, "--json"]) == 0
    rows = {row["student"]: row for row in json.loads(capsys.readouterr().out)["marks"]}

    assert {name: [row[f"stage_{n}"] for n in range(1, 6)] for name, row in rows.items()} == {
        "=Flat": [0, 0, 0, 0, 0],
        "Paper": [0, 0, 0, 0, 0],
        "Reader": [0, 0, 0, 0, 0],
        "Zoë Ng": [1, 1, 1, 0, 0],
    }
    verifier = ["stage_6", "stage_7", "stage_8", "verifier_total"]
    assert [[row[key] for key in verifier] for row in rows.values()] == [
        [1, 0, 0, 1],
        [0, 0, 0, 0],
        [0, 0, 0, 0],
        [0, 0, 1, 1],
    ]
    assert "stage7.py, line 2: ZeroDivisionError" in rows["=Flat"]["verifier_feedback"]
    assert "Stage 6" not in rows["Zoë Ng"]["feedback"]
    assert [name for name, row in rows.items() if row["flag"]] == ["Reader"]
    assert "essay.pdf" in rows["Paper"]["feedback"]
    assert "No module named 'stage9'" in rows["Zoë Ng"]["feedback"]
    with (tmp_path / "marks.csv").open(encoding="utf-8-sig", newline="") as file:
        sheet = [(row["student"], row["id"], row["total"]) for row in csv.DictReader(file)]
    assert (sheet[0], sheet[3], len(sheet)) == (("'=Flat", "12", "0"), ("Zoë Ng", "11", "3"), 4)

    reports = Workbench().judge(3, {"stage3.py": flat})
    report = [next(reports) for _ in range(3)][-1]
    reports.close()
    note = (tmp_path / "notes" / "=Flat 12.txt").read_text("utf-8")
    assert f"stage3.py scores {report['tokens_per_pass']:.3f}. {report['summary']}" in note
    assert report["difference"]["cause"] in note
    assert "The right tree" in note
    [biased] = Workbench().judge(8, {"stage8.py": STAGES[7].starter})
    assert biased["summary"] in note


def test_a_note_that_cannot_be_written_is_an_error(tmp_path, capsys):
    shipped, short = read_workload(), tmp_path / "short.json"
    short.write_text(json.dumps(replace(shipped, answers=shipped.answers[:1]).as_json()), "utf-8")
    write(tmp_path, {"class/Ana/essay.pdf": "", "notes/Ana.txt/in the way": ""})
    flags = ["--workload", str(short), "--feedback", str(tmp_path / "notes")]
    assert main(["grade", str(tmp_path / "class"), *flags]) == 2
    out, err = capsys.readouterr()
    assert "Ana" in out
    assert "Cannot write 1 of the 1 notes" in err
    assert "Wrote the notes" not in err


FORMS = {
    "Moodle": {
        "Ana Ruiz_7_assignsubmission_file_/stage1.py": "1",
        "Ana Ruiz_7_assignsubmission_file_/work/stage2 (1).py": "2",
    },
    "Moodle with no folders": {
        "Ana Ruiz_7_assignsubmission_file_stage1.py": "1",
        "Ana Ruiz_7_assignsubmission_file_stage2.PY": "2",
    },
    "Canvas": {"Ana Ruiz_LATE_7_991_stage1-2.py": "1", "Ana Ruiz_7_992_stage2.py": "2"},
    "an archive from a Mac": {
        "Ana Ruiz_7_993_work.zip": zipped(
            {"work/stage1.py": "1", "work/stage2.py": "2", "__MACOSX/work/._stage1.py": "x"}
        )
    },
}


@pytest.mark.parametrize("files", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("around", ["", "export/"])
@pytest.mark.parametrize("name", ["class", "class.zip"])
def test_every_form_of_an_export_reads_alike(tmp_path, files, around, name):
    files = {around + path: data for path, data in files.items()}
    if name.endswith(".zip"):
        write(tmp_path, {name: zipped(files)})
    else:
        write(tmp_path / name, files)
    [found] = read_submissions(tmp_path / name, tmp_path, pytest.fail)
    assert (found.student, found.id, found.remarks) == ("Ana Ruiz", "7", [])
    copies = {file.name: file.read_text("utf-8") for file in found.files}
    assert copies == {"stage1.py": "1", "stage2.py": "2"}


def test_broken_submissions_keep_their_rows(tmp_path):
    files = {
        "Sam_1_assignsubmission_file/cut.zip": "PK",
        "Sam_2_assignsubmission_file/stage1.py": "#" * (MAX_BYTES + 1),
        "twice/a/stage1.py": "1",
        "twice/b/stage1.py": "2",
        "ben_stage3.py": "3",
        "grades.csv": "",
    }
    (write(tmp_path / "class", files) / "empty").mkdir()
    notes = []
    found = read_submissions(tmp_path / "class", tmp_path, notes.append)
    assert [(one.student, [file.name for file in one.files], one.remarks) for one in found] == [
        ("ben", ["stage3.py"], []),
        ("empty", [], []),
        ("Sam", [], ["cut.zip cannot be unpacked."]),
        ("Sam", [], ["stage1.py is over 1,000,000 bytes, and was not read."]),
        ("twice", ["stage1.py", "stage1 (1).py"], []),
    ]
    assert notes == ["Left out grades.csv, which belongs to no student."]


def test_a_new_workload_is_new_each_time_and_holds_the_models_choices(
    tmp_path, tiny_folder, monkeypatch, capsys
):
    seeds = []

    def invent_corpus(model, tokens, out, settings, *_):
        """A random model never ends a question. test_distill.py tests the real function."""
        seeds.append(settings.seed)
        chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Tea for two."}]
        out.write_text(json.dumps({"messages": chat}) + "\n", encoding="utf-8")

    monkeypatch.setattr("rest_demo.supply.distilling.distill.invent_corpus", invent_corpus)
    for name, status in (("a.json", 0), ("b.json", 0), ("a.json", 2), ("a.csv", 2)):
        assert main(["workload", str(tmp_path / name), "--model", tiny_folder]) == status
    assert "a.json exists" in capsys.readouterr().err
    assert len(set(seeds)) == 2
    [case] = read_workload(tmp_path / "a.json").answers
    assert case.answer == "Tea for two."
    assert all(case.choices_at[end,] for end in range(len(case.prompt_ids), len(case.text)))
