"""Measure how far a browser on the model's machine moves the speedup. Exits 1 beyond 5%.

    python scripts/benchmarks/bench_browser_bias.py [--rounds 16] [--tokens 80] [--model NAME]

In each round, Race and Compare each run once from the page in Chromium, and the very same request
runs once with nobody watching, while the browser is idle. Which goes first alternates. The bias is
the geometric mean of the rounds' ratios, and beside it is its standard error. The target is met
only if the bias is within it by two standard errors.
"""

import argparse
import math
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from statistics import fmean, geometric_mean, stdev
from typing import Any
from unittest.mock import patch

from playwright.sync_api import Page, sync_playwright

from rest_demo.base import process
from rest_demo.base.progress import silent
from rest_demo.base.settings import ModelChoice, Request, Settings
from rest_demo.core.records import Record, Result
from rest_demo.web.live import launch
from rest_demo.web.live.server import Server

TARGET = 0.05
SETTLE_SECONDS = 1.0  # for the last drawing to end
Speedups = dict[str, float]  # by lane


class Spy:
    """Stands in for `engine.run`, and notes each race's request and speedups."""

    def __init__(self, run: Callable[..., Iterator[Record]]) -> None:
        self._run = run
        self.races: list[tuple[Request, Speedups]] = []

    def __call__(self, request: Request, *more: Any) -> Iterator[Record]:
        for record in self._run(request, *more):
            if isinstance(record, Result):
                lanes = record.lanes.items()
                speedups = {
                    name: x for name, lane in lanes if name != "plain" and (x := lane.speedup)
                }
                self.races.append((request, speedups))
            yield record


def in_browser(page: Page, tab: str, tokens: int, spy: Spy) -> tuple[Request, Speedups]:
    page.get_by_role("tab", name=tab).click()
    panel = page.get_by_role("tabpanel").filter(visible=True)
    if tab == "Compare":
        panel.get_by_label("Tokens", exact=True).fill(str(tokens))
    time.sleep(SETTLE_SECONDS)
    before = len(spy.races)
    panel.get_by_role("button", name="Generate" if tab == "Race" else "Run all drafters").click()
    while len(spy.races) == before:  # asking the page often would be a load of its own
        time.sleep(1)
        if errors := panel.locator(".rp-error, .rt-error").filter(visible=True).all_inner_texts():
            sys.exit(errors[0])
    if tab == "Race":
        panel.locator(".rp[data-state=done]").wait_for()
        panel.locator(".rp[data-playing=false]").wait_for()
    time.sleep(SETTLE_SECONDS)
    return spy.races[-1]


def unwatched(server: Server, request: Request, spy: Spy) -> Speedups:
    for _ in server.stream(None, request):
        pass
    return spy.races[-1][1]


def report(pairs: dict[str, list[tuple[float, float]]]) -> bool:
    print(f"\n{'speedup':<18}{'browser':>9}{'none':>9}{'bias':>9}{'s.e.':>8}")
    met = bool(pairs)
    for name, rounds in pairs.items():
        watched, alone = map(geometric_mean, zip(*rounds, strict=True))
        logs = [math.log(first / second) for first, second in rounds]
        bias, error = math.expm1(fmean(logs)), stdev(logs) / math.sqrt(len(logs))
        within = abs(bias) + 2 * error <= TARGET
        outcome = "met" if within else "MISSED" if abs(bias) > TARGET else "too few rounds to tell"
        figures = f"{watched:9.3f}{alone:9.3f}{bias:+9.1%}{error:8.1%}"
        print(f"{name:<18}{figures}  {outcome}")
        met &= within
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=16, help="at least 2")
    parser.add_argument("--tokens", type=int, default=80)
    parser.add_argument("--tab", choices=("Race", "Compare"), help="measure only this one")
    parser.add_argument("--model")
    options = parser.parse_args()
    if options.rounds < 2:
        parser.error("a standard error needs at least 2 rounds")
    process.before_torch()
    from rest_demo.supply import engine

    server = Server(
        ModelChoice(name=options.model), defaults=Settings(max_new_tokens=options.tokens)
    )
    server.queue.submit(lambda: server.startup.run(silent)).result()
    blocks = launch.listen(server, "127.0.0.1", port=None, share=False)
    spy, pairs = Spy(engine.run), defaultdict(list)
    with patch.object(engine, "run", spy), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(120_000)
        page.goto(str(blocks.local_url))
        page.wait_for_selector("#race-player .rp-tree .textpoint")
        page.wait_for_selector("#race-player .rp[data-playing=false]")
        for tab in [options.tab] if options.tab else ["Race", "Compare"]:
            for number in range(options.rounds):
                if number % 2 == 0:
                    request, watched = in_browser(page, tab, options.tokens, spy)
                    alone = unwatched(server, request, spy)
                else:
                    alone = unwatched(server, request, spy)
                    _, watched = in_browser(page, tab, options.tokens, spy)
                for lane in watched:
                    pairs[f"{tab}, {lane}"].append((watched[lane], alone[lane]))
                    print(
                        f"{tab}, {lane}: {watched[lane]:.3f} against {alone[lane]:.3f}", flush=True
                    )
    return 0 if report(pairs) else 1


if __name__ == "__main__":
    sys.exit(main())
