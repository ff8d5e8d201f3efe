"""`rest-demo grade`: rank a folder of drafters, or mark a class's homework, with no model.

It reads no `REST_DEMO_<FLAG>` variable, so that the same command gives everyone the same table.
"""

import argparse
import json
import math
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rest_demo.base.errors import UserError
from rest_demo.base.files import write_atomically
from rest_demo.base.labels import unused_label
from rest_demo.base.settings import MAX_DRAFT_TOKENS
from rest_demo.cli.options import check_range
from rest_demo.cli.reading import add_reading_options, reading, reporting
from rest_demo.cli.reports import deliver, output_file
from rest_demo.cli.terminal import interrupted_by_kill, note, printable, progress_bar
from rest_demo.evaluation.reports.spreadsheet import as_csv
from rest_demo.evaluation.reports.table import missing_choices
from rest_demo.inputs.report import listed
from rest_demo.inputs.unpacking import File
from rest_demo.model.defaults import CPU_MODEL
from rest_demo.model.tokenizer import detokenize
from rest_demo.supply.drafters.from_file import is_file_name
from rest_demo.supply.drafters.guard import USUAL_BUDGET

if TYPE_CHECKING:
    from rest_demo.teaching.grading.homework import Homework
    from rest_demo.teaching.grading.isolated import Quota
    from rest_demo.teaching.grading.marking import Marks
    from rest_demo.teaching.grading.ranking import Score

_USUAL_TOKENS = 5000  # a file gets its time again for each so many tokens of a workload
_CALL_SHARE = 1 / 3  # of --time-limit, for any one call
_LEAKED_TOKENS = 48  # an answer whose first tokens are all in a datastore was put there
_NO_SANDBOX = "This is no sandbox: each file runs with all of your rights."


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "grade",
        help="rank a folder of drafters or mark homework, with no model",
        description="Replay every .py file in a folder on recorded answers, and rank the drafters "
        "by tokens per pass beside our own. With --marks, check each student's files against the "
        f"homework's stages. {_NO_SANDBOX}",
    )
    flag = parser.add_argument
    flag(
        "folder",
        metavar="FOLDER",
        help="a folder, an archive or one .py file. For one file, its printed output is shown",
    )
    flag(
        "--marks",
        action="store_true",
        help="give one row for each student, with a column for each stage "
        "(the default for an archive, or a folder of folders)",
    )
    flag("--feedback", metavar="DIR", help="as --marks, and write a note for each student in DIR")
    flag(
        "--draft-tokens",
        type=int,
        default=USUAL_BUDGET,
        metavar="N",
        help="the budget: only the first N nodes of a tree count (default: %(default)s)",
    )
    flag(
        "--workload",
        metavar="FILE",
        help="a file of `rest-demo workload` or `bench --json`, or your own prompts and answers as "
        "a table or chats (default: the shipped answers)",
    )
    add_reading_options(parser)
    flag(
        "--datastore",
        action="append",
        help="name, folder or Hub repository; repeatable (default: the homework's own, or "
        "smollm2-answers for another tokenizer)",
    )
    flag("--model", help=f"whose tokenizer to use (default: a report's own, or {CPU_MODEL})")
    flag("--trust-remote-code", action="store_true", help="run the tokenizer's own code")
    flag(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help="processor time for each file; one call may take a third of it "
        f"(default: a minute for each {_USUAL_TOKENS:,} tokens, and ten seconds for one call)",
    )
    flag("--csv", metavar="FILE", help="also save the table for a spreadsheet")
    flag("--json", action="store_true", help="print the ranking or the marks as JSON")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    check_range(args, "draft_tokens", 0, MAX_DRAFT_TOKENS)
    if args.time_limit is not None and not 0 < args.time_limit < math.inf:
        raise UserError(f"--time-limit must be a number of seconds above 0, not {args.time_limit}.")
    sheet = output_file("csv", args.csv, args.workload)
    given = Path(args.folder).expanduser()
    grade = _mark if args.marks or args.feedback or _holds_students(given) else _rank
    with interrupted_by_kill():  # so that the workers are ended too
        grade(given, sheet, args)


def _rank(given: Path, sheet: Path | None, args: argparse.Namespace) -> None:
    from rest_demo.teaching.grading.ranking import rank

    files = _files(given)
    homework, quota, report = _homework(args)
    with progress_bar() as progress:
        ranking = rank(files, homework, quota, progress, quiet=given.is_dir())
    if args.json:
        text = json.dumps(report | {"ranking": [asdict(score) for score in ranking]})
    else:
        text = printable("\n".join([*_heading(report), "", *_ranking_table(ranking)]))
    deliver(text, {sheet: as_csv([score.row() for score in ranking])} if sheet else {})


def _mark(given: Path, sheet: Path | None, args: argparse.Namespace) -> None:
    from rest_demo.teaching.grading.marking import mark, solve
    from rest_demo.teaching.grading.submissions import read_submissions

    with tempfile.TemporaryDirectory(prefix="rest-demo-", ignore_cleanup_errors=True) as scratch:
        submissions = read_submissions(given, Path(scratch).resolve(), note)
        homework, quota, report = _homework(args)
        notes = _feedback_folder(args.feedback, given) if args.feedback else None
        solved, quiet = solve(homework), given.suffix.lower() != ".py"
        with progress_bar() as progress:
            students = mark(submissions, solved, homework, quota, progress, quiet)
    rows = [marks.row() for marks in students]
    targets = {stage: standard.target for stage, standard in solved.items() if standard.target}
    if args.json:
        text = json.dumps(report | {"targets": targets, "marks": rows})
    else:
        wanted = ", ".join(f"{target:.2f} for stage {stage}" for stage, target in targets.items())
        lines = [*_heading(report), f"Targets: {wanted}", "", *_marks_table(students)]
        text = printable("\n".join(lines))
    try:
        deliver(text, {sheet: as_csv(rows)} if sheet else {})
    finally:
        if notes:
            _write_notes(students, notes)


def _homework(args: argparse.Namespace) -> tuple["Homework", "Quota", dict[str, Any]]:
    """With each file's quota, and the keys of the report that describe the homework."""
    from rest_demo.evaluation.workload import read_workload
    from rest_demo.teaching.grading.homework import CALL_SECONDS, SECONDS, Homework, open_resources
    from rest_demo.teaching.grading.isolated import Quota

    with reporting() as read:
        own = None if args.workload is None else Path(args.workload)
        workload = read_workload(own, reading(args), read)
    note(_NO_SANDBOX)
    tokenizer = workload.load_tokenizer(args.model, args.trust_remote_code)
    answers = workload.encoded(tokenizer).answers
    with progress_bar() as progress:
        resources = open_resources(tokenizer, progress, args.datastore, args.draft_tokens)
    homework = Homework(answers, resources, lambda token: detokenize(tokenizer, [token]))
    _note_leaks(homework)
    tokens = sum(len(answer.token_ids) for answer in answers)
    quota = Quota(SECONDS * math.ceil(tokens / _USUAL_TOKENS), CALL_SECONDS)
    if args.time_limit:
        quota = Quota(args.time_limit, args.time_limit * _CALL_SHARE)
    report = {
        "workload": workload.workload,
        "answers": len(answers),
        "tokens": tokens,
        "tokenizer": args.model or workload.author or CPU_MODEL,
        "datastores": [store.name for store in resources.stores],
        "draft_tokens": args.draft_tokens,
    }
    return homework, quota, report


def _holds_students(given: Path) -> bool:
    """Whether it is an archive, or a folder whose .py files are all in sub-folders."""
    if given.is_file():
        return File(given, given.name).is_archive
    return any(given.glob("[!._]*/")) and not any(given.glob("[!.]*.[pP][yY]"))


def _files(given: Path) -> list[Path]:
    """Hidden files are left out: macOS puts one beside each file that it copies."""
    from rest_demo.teaching.grading.submissions import is_exported

    if given.is_file() and is_file_name(given.name):
        return [given]
    if not given.is_dir():
        raise UserError(f"There is no folder or .py file {given}. Give a folder of .py files.")
    try:
        entries = sorted(
            entry for entry in given.iterdir() if not entry.name.startswith((".", "__"))
        )
    except OSError as error:
        raise UserError(f"Cannot read {given}: {error.strerror}.") from None
    files = [entry for entry in entries if is_file_name(entry.name) and not entry.is_dir()]
    if others := [entry.name + "/" * entry.is_dir() for entry in entries if entry not in files]:
        note(f"Left out what is not a .py file: {listed(others, 20)}.")
    if any(is_exported(entry.name) for entry in entries):
        note("This looks like a class's homework. For a row for each student, add --marks.")
    if not files:
        raise UserError(f"{given} has no .py file.")
    return files


def _note_leaks(homework: "Homework") -> None:
    answers = [answer.token_ids for answer in homework.answers]
    openings = [answer[:_LEAKED_TOKENS] for answer in answers if len(answer) >= _LEAKED_TOKENS]
    for store in homework.resources.stores:
        if held := sum(store.find(opening).count > 0 for opening in openings):
            note(
                f"The datastore {store.name} holds the start of {held} of the {len(answers)} "
                "answers, so a drafter can look those up, and its score is too high."
            )


def _feedback_folder(name: str, given: Path) -> Path:
    """It is made before the marking, which may take a while."""
    folder = Path(name).expanduser()
    if folder.resolve().is_relative_to(given.resolve()):
        raise UserError(
            f"--feedback must be outside {given}, or it would be taken for a student's folder."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    return folder


def _write_notes(students: Sequence["Marks"], folder: Path) -> None:
    from rest_demo.teaching.grading.submissions import file_name

    names, failures = list[str](), []
    for marks in students:
        names.append(unused_label(file_name(f"{marks.student} {marks.id}".strip()), names))
        try:
            write_atomically(folder / f"{names[-1]}.txt", printable(marks.note()))
        except OSError as error:
            failures.append(f"{names[-1]}.txt ({error.strerror})")
    if failures:
        raise UserError(
            f"Cannot write {len(failures)} of the {len(names)} notes in {folder}: "
            f"{', '.join(failures)}. Any file of such a name is from an earlier run."
        )
    note(f"Wrote the notes to {folder}")


def _heading(report: dict[str, Any]) -> list[str]:
    source = "shipped, model-generated" if report["workload"] == "shipped" else report["workload"]
    return [
        f"Workload: {source} ({report['answers']:,} answers, {report['tokens']:,} tokens)",
        f"Tokenizer: {report['tokenizer']}",
        f"Datastores: {', '.join(report['datastores'])}",
        f"Budget: {report['draft_tokens']} nodes in a tree",
    ]


def _ranking_table(ranking: Sequence["Score"]) -> list[str]:
    """One line for each drafter, however wide the terminal, so that two runs can be compared."""
    lines = ["Rank  Tokens per pass  Drafter"]
    for score in ranking:
        name = f"{score.name.removesuffix(' (ours)')} (ours)" if score.ours else score.name
        if score.error:
            line = f"{'-':>4}  {'failed':>15}  {name}: {score.error}"
        else:
            flag = f" is flagged: {score.flag}" if score.flag else ""
            line = f"{score.rank or '-':>4}  {score.tokens_per_pass:>15.3f}  {name}{flag}"
        lines.append(line.replace("\n", "\\n"))
    if lacking := [score for score in ranking if score.understated]:
        lines.append("")
        lines += [missing_choices(repr(score.name)[1:-1], asdict(score)) for score in lacking]
    return lines


def _marks_table(students: Sequence["Marks"]) -> list[str]:
    """One line for each student. The note of a lone student is printed too."""
    from rest_demo.teaching.grading.stages import DRAFTER_STAGES, VERIFIER_STAGES

    tracks = {"Total": DRAFTER_STAGES}
    if any(marks.tried_verifier for marks in students):
        tracks["Verifier"] = VERIFIER_STAGES
    heads: list[str] = []
    for total, track in tracks.items():
        heads += [*(str(stage.number) for stage in track), total]
    lines = ["  ".join([*heads, "Best score", "Student"])]
    for marks in students:
        cells = []
        for total, track in tracks.items():
            cells += ["✓" if point else "·" for point in marks.points(track).values()]
            cells.append(str(marks.total(track)).rjust(len(total)))
        cells.append(f"{marks.tokens_per_pass:10.3f}" if marks.tokens_per_pass else "-".rjust(10))
        cells.append(f"{marks.student} ({marks.id})" if marks.id else marks.student)
        if marks.flag:
            cells.append(f"FLAGGED {marks.flag}")
        lines.append("  ".join(cells).replace("\n", "\\n"))
    if len(students) == 1:
        lines += ["", students[0].note().rstrip()]
    return lines
