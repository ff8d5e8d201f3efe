"""A report as one HTML file with plots, which needs no network."""

import secrets
from html import escape
from pathlib import Path
from string import Template
from typing import Any

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from rest_demo.bench.tables import Table, heading, notes, tables
from rest_demo.paths import ASSETS

_CONFIG = {"displaylogo": False, "showSendToCloud": False, "responsive": True}
_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#777777"]
_ENTITIES = str.maketrans({letter: f"&#{ord(letter)};" for letter in "&<>$%"})


def save(report: dict[str, Any], path: Path) -> None:
    """In one step, so that a full disk leaves an earlier report there whole."""
    path = path.resolve()
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        partial.write_text(render(report), encoding="utf-8", errors="replace")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def render(report: dict[str, Any]) -> str:
    plots = (
        figure.to_html(full_html=False, include_plotlyjs=False, config=_CONFIG)
        for figure in _figures(report)
        if figure.data
    )
    return Template((ASSETS / "bench" / "report.html").read_text(encoding="utf-8")).substitute(
        heading=escape(heading(report)),
        notes="".join(f"<li>{escape(note)}</li>" for note in notes(report)),
        tables="".join(map(_table, tables(report))),
        plots="".join(plots),
        plotly=get_plotlyjs(),
    )


def _table(table: Table) -> str:
    def row(cells: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(row(cells, "td") for cells in table.rows)
    return f"<h2>{escape(table.title)}</h2><table>{row(table.columns, 'th')}{body}</table>"


def _literal(text: str) -> str:
    """Plotly reads tags, entities and TeX in a label."""
    return text.translate(_ENTITIES)


def _figure(title: str, x: str = "", y: str = "", stacked: bool = False) -> go.Figure:
    layout = {"template": "plotly_white", "colorway": _COLOURS, "height": 380, "title": title}
    layout |= {"barmode": "stack" if stacked else "group", "margin": {"t": 50, "b": 50}}
    return go.Figure(layout=layout).update_xaxes(title=x).update_yaxes(title=y)


def _figures(report: dict[str, Any]) -> list[go.Figure]:
    methods = report["methods"]
    names = [_literal(name) for name in methods]
    speed = _figure("Speedup against plain decoding, with 95% intervals", y="times as fast")
    estimates = _figure("Are the estimates right?", "estimated chance", "share accepted")
    for label, (name, one) in zip(names, methods.items(), strict=True):
        groups = {"all prompts": one} | (one["categories"] if len(one["categories"]) > 1 else {})
        groups = {key: group for key, group in groups.items() if group["speedup"]}
        if name != "plain":
            middles = [group["speedup"] for group in groups.values()]
            ends = [g["speedup_interval"] or [g["speedup"]] * 2 for g in groups.values()]
            errors = {
                "array": [high - at for at, (_, high) in zip(middles, ends, strict=True)],
                "arrayminus": [at - low for at, (low, _) in zip(middles, ends, strict=True)],
            }
            speed.add_bar(name=label, x=list(map(_literal, groups)), y=middles, error_y=errors)
        if bands := one["estimates"]:
            x, y = ([band[key] for band in bands] for key in ("estimated", "accepted"))
            estimates.add_scatter(name=label, x=x, y=y, mode="lines+markers")
    speed.add_hline(y=1, line_dash="dot").update_layout(showlegend=True, xaxis_type="category")
    estimates.add_shape(type="line", x0=0, y0=0, x1=1, y1=1, line={"dash": "dot", "width": 1})

    time = _figure("Where a token's time goes", y="ms per token", stacked=True)
    for stage in ("draft", "verify", "commit"):
        each = [
            1000 * m["seconds_per_step"][stage] / m["tokens_per_pass"] for m in methods.values()
        ]
        time.add_bar(name=stage, x=names, y=each)
    sources = _figure("Accepted tokens by source", y="tokens", stacked=True)
    for source in dict.fromkeys(s for one in methods.values() for s in one["accepted_by_source"]):
        counts = [one["accepted_by_source"].get(source, 0) for one in methods.values()]
        sources.add_bar(name=_literal(source), x=names, y=counts)
    return [speed, time, sources, estimates]
