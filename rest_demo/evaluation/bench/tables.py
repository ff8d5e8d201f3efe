"""A report as sentences and tables, which the terminal and the HTML report both show."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from rest_demo.evaluation.reports.table import Table, missing_choices, projected_for, with_interval

Report = dict[str, Any]
Column = Callable[[dict[str, Any]], str]  # from a method's figures to its cell

_UNKNOWN = "–"


def heading(report: Report) -> str:
    model, settings = report["model"], report["settings"]
    if not model:
        author = f" of {report['generated_by']}" if report["generated_by"] else ""
        return f"{len(report['answers']):,} recorded answers{author} ({report['workload']})"
    sampling = "greedy"
    if settings["temperature"]:
        sampling = "temperature {temperature}, top-p {top_p}, {acceptance}".format(**settings)
    weights = f"{model['weight_bits']}-bit weights, " if model["weight_bits"] else ""
    if model["rounded"]:
        weights += "rounded and so another model, "
    return (
        f"{model['name']}, {weights}{model['dtype']} arithmetic ({model['runner']}), "
        f"on {report['hardware']}; {sampling}, up to {settings['max_new_tokens']} new tokens"
    )


def results(report: Report) -> list[Table]:
    speedup = "projected speedup" if report.get("offline") else "speedup"
    speed: dict[str, Column] = {
        "tokens per pass": lambda method: with_interval(method, "tokens_per_pass"),
        speedup: lambda method: with_interval(method, "speedup", "×"),
        "end to end": lambda method: _show(method["end_to_end_speedup"], "{:.2f}×"),
        "tokens per s": lambda method: _show(method["tokens_per_second"], "{:.1f}"),
        "identical": lambda method: _show(method["identical"], f"{{}} of {method['prompts']}"),
    }
    gains: dict[str, Column] = {
        "baseline": lambda method: method["paired"]["baseline"],
        "tokens per pass": lambda method: _gain(method["paired"], "tokens_per_pass"),
        speedup: lambda method: _gain(method["paired"], "speedup"),
    }
    methods = report["methods"]
    compared = {name: method for name, method in methods.items() if method["paired"]}
    paired = "Both ran on the same prompts. A gain is clear if its interval does not include 0."
    caption = "Brackets hold 95% intervals."
    if projection := report.get("projection"):
        caption += f" Speeds are projected for {projection['machine']}."
    found = [
        _by_method("Results", methods, speed, caption),
        _by_method("Gain over the baseline", compared, gains, paired),
    ]
    return [table for table in found if table.rows]


def details(report: Report) -> list[Table]:
    costs: dict[str, Column] = {
        "draft": lambda method: _stage(method, "draft"),
        "verify": lambda method: _stage(method, "verify"),
        "commit": lambda method: _stage(method, "commit"),
        "nodes": lambda method: f"{method['nodes_per_step']:.1f}",
        "first token": lambda method: _show(method["first_token_seconds"], "{:.0f}", 1000),
        "peak GB": lambda method: _show(method["peak_memory_bytes"], "{:.2f}", 1e-9),
    }
    methods = report["methods"]
    accepting = {name: method for name, method in methods.items() if method["accepted_by_source"]}
    found = [
        _by_method("Time in ms per step, and memory", methods, costs),
        _by_method("Accepted tokens by source", accepting, {"sources": _sources}),
        _by_category(report),
    ]
    return [table for table in found if table.rows]


def _by_method(
    title: str, methods: Mapping[str, Any], columns: Mapping[str, Column], caption: str = ""
) -> Table:
    """A column in which nothing is known is left out."""
    cells = {name: [cell(method) for method in methods.values()] for name, cell in columns.items()}
    known = {name: column for name, column in cells.items() if set(column) != {_UNKNOWN}}
    rows = [list(row) for row in zip(methods, *known.values(), strict=True)]
    return Table(title, ["method", *known], rows, caption)


def _by_category(report: Report) -> Table:
    rivals = {name: method for name, method in report["methods"].items() if name != "plain"}
    categories = report["methods"]["plain"]["categories"]
    key, unit = ("tokens_per_pass", "") if report.get("offline") else ("speedup", "×")
    if len(report["draft_tokens"]) > 1:  # a column for each would be too wide
        rivals = {}
    rows = [
        [name, str(plain["prompts"])]
        + [with_interval(method["categories"][name], key, unit) for method in rivals.values()]
        for name, plain in categories.items()
        if rivals and len(categories) > 1
    ]
    title = f"{key.replace('_', ' ').capitalize()} by category"
    return Table(title, ["category", "prompts", *rivals], rows)


def warnings(report: Report) -> Iterator[str]:
    """What a reader must know before trusting the results."""
    methods = report["methods"]
    if missing := report.get("unfinished_prompts"):
        done = len({case["conversation"] for case in report["answers"]})
        yield f"Unfinished: these figures cover {done} of {done + missing} prompts."
    for name, method in methods.items():
        if "mismatch" in method["verdicts"]:
            yield f"{name} changed the output, which is a bug."
    lacking = [missing_choices(*named) for named in methods.items() if named[1]["missing_choices"]]
    if lacking:
        advice = "To record them, run live with --record-choices and these sizes and datastores."
        yield " ".join([*lacking, advice])


def notes(report: Report) -> Iterator[str]:
    stores = [f"{store['name']} ({store['tokens']:,} tokens)" for store in report["datastores"]]
    yield f"Datastores: {', '.join(stores) or 'none'}."
    if len(report["draft_tokens"]) == 1:
        yield f"Tree size: {report['draft_tokens'][0]}."
    yield from _replay_notes(report) if report.get("offline") else _live_notes(report)


def _replay_notes(report: Report) -> Iterator[str]:
    projection = report["projection"]
    if not projection:
        yield "Replayed with no model. For a projected speedup, give --costs or --card."
        return
    example = "an example machine, " if projection["is_example"] else ""
    yield f"Replayed with no model. Speeds are projected for {example}{projected_for(projection)}"
    if beyond := [name for name, method in report["methods"].items() if method["speedup"] is None]:
        yield (
            f"No speed is projected for {', '.join(beyond)}: passes were measured only up to "
            f"{projection['largest_tree']} nodes."
        )


def _live_notes(report: Report) -> Iterator[str]:
    methods = report["methods"]
    if resumed := report["resumed_prompts"]:
        yield f"Resumed: an earlier run of this command timed {resumed} of the prompts."
    yield "Speedup leaves out the prefill (the pass over the prompt). End to end includes it."
    step = sum(methods["plain"]["seconds_per_step"].values())
    if floor := step and report["weights_read_seconds"]:
        yield f"A plain step takes {step / floor:.2f} times as long as reading the weights."
    others = [
        f"{name} {method['uncopied_speedup']:.2f}×"
        for name, method in methods.items()
        if name != "plain" and method["uncopied_speedup"]
    ]
    if others and (copied := methods["plain"]["copied_share"]):
        yield f"{copied:.0%} of the tokens repeat the prompt. On the others: {', '.join(others)}."
    for name, method in methods.items():
        for verdict, count in method["verdicts"].items():
            if verdict != "identical":
                yield (
                    f"{name}: {verdict.replace('_', ' ')} on {count} of {method['prompts']}, "
                    "compared at equal token counts."
                )
    yield (
        "Peak GB adds up a method's weights, indexes and KV cache. The whole process peaked at "
        f"{report['peak_process_bytes'] / 1e9:.2f} GB."
    )


def _show(value: float | None, form: str, scale: float = 1) -> str:
    return _UNKNOWN if value is None else form.format(value * scale)


def _stage(figures: dict[str, Any], stage: str) -> str:
    return _show(figures["seconds_per_step"][stage] or None, "{:.2f}", 1000)


def _sources(figures: dict[str, Any]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in figures["accepted_by_source"].items())


def _gain(paired: dict[str, Any], key: str) -> str:
    if paired[key] is None:
        return _UNKNOWN
    ends = [f"{end - 1:+.1%}" for end in paired[f"{key}_interval"] or ()]
    return f"{paired[key] - 1:+.1%}" + (f" ({' to '.join(ends)})" if ends else "")
