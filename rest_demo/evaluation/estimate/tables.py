"""An estimate as sentences and rows of text, which the terminal and the HTML report both show."""

from collections.abc import Callable, Mapping
from string import ascii_uppercase
from typing import Any

from rest_demo.evaluation.estimate.conversations import ALL, OTHERS
from rest_demo.evaluation.reports.table import Table, missing_choices, projected_for, with_interval

Report = dict[str, Any]

AXES = {
    "batch_sizes": "batch size",
    "tree_sizes": "tree size",
    "datastore_sizes": "datastore tokens",
}


def letters(report: Report) -> dict[str, str]:
    """A stand-in for each category's name, which is text from the logs."""
    named = [name for name in report["workload"]["categories"] if name not in (ALL, OTHERS)]
    return {
        name: f"Category {letter}" for name, letter in zip(named, ascii_uppercase, strict=False)
    }


def heading(report: Report) -> str:
    facts = "\n".join(f"{topic}: {text}" for topic, text in workload(report).items())
    return "{headline}. {reason}\n\n".format(**report["recommendation"]) + facts


def workload(report: Report) -> dict[str, str]:
    logs, sample, store = report["workload"], report["sample"], report["datastore"]
    replayed = f"All {sample['answers']:,} new answers"
    if sample["answers"] < logs["new_answers"]:
        replayed = f"A random sample of {sample['answers']:,} of the {logs['new_answers']:,} new "
        replayed += "answers"
    repeats = "None."
    if logs["repeated_answers"]:
        share = logs["repeated_answers"] / (logs["repeated_answers"] + logs["new_answers"])
        repeats = (
            f"{share:.0%} of the later answers had been given before, and are left out of the "
            f"recommendation. Of whole conversations, {logs['exact_repeats']:,} were exact repeats "
            f"and {logs['near_repeats']:,} were near repeats."
        )
    return {
        "Logs": f"{logs['conversations']:,} conversations, from {logs['name']}.",
        "Datastore": f"Built from {store['conversations']:,} earlier conversations: "
        f"{store['tokens']:,} tokens, in {store['bytes'] / 1e6:,.1f} MB.",
        "Tested on": f"{replayed} in the later conversations. None of them is in the datastore.",
        "Repeats": repeats,
        "Projected for": projected_for(report["projection"]),
    }


def tables(report: Report, aliases: Mapping[str, str] | None = None) -> list[Table]:
    found = [
        results(report),
        by_category(report, aliases or {}),
        repeats(report),
        batch_sizes(report),
        tree_sizes(report),
        sweep_by_category(report, "tree_sizes", aliases or {}),
        datastore_sizes(report),
        sweep_by_category(report, "datastore_sizes", aliases or {}),
    ]
    return [table for table in found if table.rows]


def results(report: Report) -> Table:
    return Table(
        "Results on new answers",
        ["method", "tree size", "tokens per pass", "projected speedup"],
        [
            [
                method["label"],
                str(method["draft_tokens"]),
                with_interval(method, "tokens_per_pass"),
                with_interval(method, "projected_speedup", "×"),
            ]
            for method in report["methods"].values()
        ],
        "Tokens per pass are counted on the logged answers. Brackets hold 95% intervals.",
    )


def by_category(report: Report, aliases: Mapping[str, str]) -> Table:
    methods = list(report["methods"].values())
    return Table(
        "Projected speedup by category",
        ["category", "answers", *(method["label"] for method in methods)],
        [
            [
                aliases.get(name, name),
                str(methods[0]["categories"][name]["answers"]),
                *(_both(method["categories"][name]) for method in methods),
            ]
            for name in _categories(report, methods[0])
        ],
        "Tokens per pass are in brackets. Figures that rest on few answers are rough.",
    )


def repeats(report: Report) -> Table:
    return Table(
        "Projected speedup on repeated answers",
        ["method", "new answers", "repeats", "both, as logged"],
        [
            [method["label"], *map(_both, (method, method["repeats"], method["with_repeats"]))]
            for method in report["methods"].values()
            if method["repeats"]
        ],
        "An answer that is in the datastore is easy to guess. The last column holds only if live "
        "traffic repeats as often and no cache answers the repeats. Brackets hold tokens per pass.",
    )


def batch_sizes(report: Report) -> Table:
    return _swept(
        report,
        "batch_sizes",
        "Projected speedup by batch size",
        lambda point: f"{point['projected_speedup']:.2f}× ({point['draft_tokens']})",
        "A busy server writes many answers at once, and has less spare arithmetic for guesses. The "
        "best tree size is in brackets.",
    )


def tree_sizes(report: Report) -> Table:
    caption = "Tokens per pass are in brackets."
    if report["sample"]["sweep_answers"] < report["sample"]["answers"]:
        caption += (
            f" The tables by size use only {report['sample']['sweep_answers']:,} of the answers, "
            "so they differ a little from the results above."
        )
    return _swept(report, "tree_sizes", "Projected speedup by tree size", _both, caption)


def datastore_sizes(report: Report) -> Table:
    return _swept(
        report,
        "datastore_sizes",
        "Tokens per pass by datastore size",
        lambda point: f"{point['tokens_per_pass']:.2f}",
        "Each datastore holds the latest of the earlier conversations. If the figures still rise "
        "at the last row, more logs would help.",
    )


def sweep_by_category(report: Report, sweep: str, aliases: Mapping[str, str]) -> Table:
    """For the recommended method, or else the fastest that has this sweep."""
    able = {name: method for name, method in report["methods"].items() if method[sweep]}
    if not able:
        return Table("", [], [])
    fastest = max(able.values(), key=lambda method: method["projected_speedup"])
    method = able.get(report["recommendation"]["method"], fastest)
    points, axis = method[sweep], AXES[sweep]
    return Table(
        f"{method['label']}: tokens per pass by category and {axis}",
        ["category", *(position(point, sweep) for point in points)],
        [
            [
                aliases.get(name, name),
                *(f"{point['categories'][name]['tokens_per_pass']:.2f}" for point in points),
            ]
            for name in _categories(report, points[0])
        ],
    )


def position(point: dict[str, Any], sweep: str) -> str:
    """Where a point lies along its sweep."""
    if sweep == "datastore_sizes":
        tokens = point["datastore_tokens"]
        unit, letter = next(u for u in ((1e6, "M"), (1e3, "k"), (1, "")) if tokens >= u[0])
        return f"{round(tokens / unit, 1 if tokens < 10 * unit else 0):g}{letter}"
    return str(point["batch_size" if sweep == "batch_sizes" else "draft_tokens"])


def _swept(
    report: Report, sweep: str, title: str, cell: Callable[[dict[str, Any]], str], caption: str
) -> Table:
    methods = [method for method in report["methods"].values() if method[sweep]]
    if sweep == "datastore_sizes" and methods:
        title += f", with trees of {methods[0][sweep][0]['draft_tokens']}"
    rows = [
        [position(points[0], sweep), *map(cell, points)]
        for points in zip(*(method[sweep] for method in methods), strict=True)
    ]
    return Table(title, [AXES[sweep], *(method["label"] for method in methods)], rows, caption)


def notes(report: Report) -> list[str]:
    projection, sample, methods = report["projection"], report["sample"], report["methods"].values()
    found = [
        "No model was run. Each method guessed at the logged answers, and a guess counted as "
        "right if it matched the log. Every speedup here is a projection.",
        f"The text was cut into tokens with the tokenizer of {report['tokenizer']}"
        + (", since no --model was given." if report["tokenizer_is_default"] else ".")
        + " The figures hold for the model that wrote the logs.",
        "Speedup leaves out the prefill, which reads the prompt. Here a prompt has "
        f"{sample['prompt_tokens'] / sample['answers']:,.0f} tokens on average, and an answer "
        f"{sample['answer_tokens'] / sample['answers']:,.0f}.",
        "A datastore keeps the logs' text, so it needs the same care as the logs.",
        "Intervals show how much the choice of conversations matters. They do not cover errors "
        "in the cost of a pass.",
    ]
    if not projection["costs_are_measured"]:
        found.append(
            "Nothing was measured on the card. Its costs come from its data sheet's peak rates, "
            "and leave out attention, the KV cache and an engine's overhead."
        )
    timed = ", ".join(
        f"{1000 * method['draft_seconds_per_step']:.1f} ms for {method['label']}"
        for method in methods
    )
    found.append(f"In the replay, drafting one tree in Python took {timed}.")
    found.append(
        "Logs lack hidden reasoning, tool definitions, pictures and the model's top choices."
    )
    lacking = [method for method in methods if method["missing_choices"]]
    found += [missing_choices(method["label"], method) for method in lacking]
    return found + report["notes"]


def _categories(report: Report, figures: dict[str, Any]) -> list[str]:
    """Those that were replayed, the largest first. None if there is only one."""
    names = [name for name in report["workload"]["categories"] if name in figures["categories"]]
    return names if len(report["workload"]["categories"]) > 1 else []


def _both(figures: dict[str, Any]) -> str:
    return f"{figures['projected_speedup']:.2f}× ({figures['tokens_per_pass']:.2f})"
