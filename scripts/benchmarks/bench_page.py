"""Measure the page during one long race in Chromium, details open. Exits 1 if a target is missed.

    python scripts/benchmarks/bench_page.py [--tokens 2000] [--model NAME]
    python scripts/benchmarks/bench_page.py --replay 500    # a recording, with no model

Lag runs from a drafter's step leaving the model to the frame that shows its text, so it includes
the wait for the next tick (rest_demo/web/live/ticks.py). A backlog would show as a lag that grows.
Server cost is how long the model waits to be asked for the next step. Scrubbing runs from a move
of the timeline to the frame that shows its step. During a drag the tree is drawn a few times a
second, so it is timed apart, after a pause.
The browser's processor time says the same on a busy machine, where the rest is noise.
"""

import argparse
import gzip
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from statistics import median, quantiles
from typing import Any

from playwright.sync_api import CDPSession, Page, sync_playwright

from rest_demo.base.progress import silent
from rest_demo.base.settings import ModelChoice, Request, Settings
from rest_demo.core.records import Header, Record, Result, Step
from rest_demo.supply.traces import read_trace
from rest_demo.web.live import launch
from rest_demo.web.live.limits import Limits
from rest_demo.web.live.server import Server
from rest_demo.web.show.folder import OURS

LAG_MS, SCRUB_MS = 100, 33
GROWTH = 1.5  # the last quarter may be this times the first, and 1 ms more: room for noise
SCRUBS = 40
# Completed raw, this is unlikely to end soon.
PROMPT = "class Matrix:\n    '''A matrix with forty methods, each with a docstring.'''\n\n    def "
# Greedy text soon loops, and its steps then grow tenfold, which would pass for growing lag.
VARIED: dict[str, Any] = {"temperature": 0.8, "repetition_penalty": 1.1}

# Drawing happens in an animation frame, so a timeout comes after its paint. The page slows a fast
# race down so that it can be read, unless it is told to skip ahead, as here.
_WATCH = """() => {
    window.shown = [];
    new MutationObserver(() => {
        const lane = document.querySelector(":is([data-state=live], [data-state=done]) .rp-lane");
        const last = Number(lane?.dataset.shown);
        if (document.querySelector(".rp-pace").textContent)
            document.querySelector("[title='Skip to the end']").click();
        setTimeout(() => {
            while (shown.length <= last) shown.push(Date.now());
        });
    }).observe(document.body, { attributeFilter: ["data-shown"], subtree: true });
}"""
_SCRUB = """async (step) => {
    const slider = document.querySelector("#race-player .rp-timeline input");
    const start = performance.now();
    slider.value = step;
    slider.dispatchEvent(new Event("input"));
    await new Promise(requestAnimationFrame);
    await new Promise((resolve) => setTimeout(resolve));
    return performance.now() - start;
}"""


class Timed(Server):
    """Notes when each step was made, and how long the page's reader took to ask for the next."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.made: list[float] = []
        self.costs: list[float] = []
        self.tokens = 0

    def stream(self, *arguments: Any, **options: Any) -> Iterator[Any]:
        with closing(super().stream(*arguments, **options)) as records:  # type: ignore[type-var]
            for record in records:
                made = time.time() * 1000
                yield record
                if isinstance(record, Step):
                    self.costs.append(time.time() * 1000 - made)
                    if record.lane != "plain":
                        self.made.append(made)
                        self.tokens += len(record.tokens)


class Replaying(Timed):
    """In place of a model, the longest recorded example, again and again at a given pace."""

    tokens_per_second: float

    def loading(self) -> Iterator[Any]:
        return iter(())

    def _race(self, request: Request) -> Iterator[Record]:
        header, steps, result = longest_recording()
        own = header.drafters[0]
        seconds = sum(step.seconds.total for step in steps)
        tokens = sum(len(step.tokens) for step in steps if step.lane == own)
        scale = tokens / self.tokens_per_second / seconds
        yield header
        indexes, clocks, began = (
            Counter[str](),
            dict.fromkeys(header.drafters, 0.0),
            time.monotonic(),
        )
        for step in cycle(steps):
            if self.tokens >= request.settings.max_new_tokens:
                break
            clocks[step.lane] += scale * step.seconds.total
            time.sleep(max(0, began + sum(clocks.values()) - time.monotonic()))
            yield replace(
                step, index=indexes[step.lane], clock=clocks[step.lane], finish_reason=None
            )
            indexes[step.lane] += 1
        yield result


def longest_recording() -> tuple[Header, list[Step], Result]:
    """Without its prefills."""
    packed = max(OURS.folder.glob("examples/*.json.gz"), key=lambda path: path.stat().st_size)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trace.json")
        path.write_bytes(gzip.decompress(packed.read_bytes()))
        header, *records, result = read_trace(path)
    assert isinstance(header, Header) and isinstance(result, Result)
    return header, [step for step in records if isinstance(step, Step) and step.index], result


def start_server(options: argparse.Namespace) -> Timed:
    server = (Replaying if options.replay else Timed)(
        model=ModelChoice(name=options.model),
        defaults=Settings(max_new_tokens=options.tokens, raw=True, **VARIED),
        limits=Limits(token_limit=options.tokens),
    )
    if isinstance(server, Replaying):
        server.tokens_per_second = options.replay
    else:
        server.queue.submit(lambda: server.startup.run(silent)).result()
    return server


def open_page(page: Page, url: str) -> None:
    page.goto(url)
    page.wait_for_selector("#race-player .rp-tree .textpoint")
    page.get_by_role("button", name="Details").click()  # every panel, which costs the most to draw
    page.evaluate(_WATCH)
    page.get_by_label("Prompt", exact=True).fill(PROMPT)


def watch_race(page: Page) -> list[float]:
    """When each of the drafter's steps was shown."""
    page.get_by_role("button", name="Generate").click()
    over = "document.querySelector('#race-player :is([data-state=done], .rp-error)') !== null"
    page.wait_for_function(over, polling=1000)
    if error := page.locator("#race-player .rp-error").all_text_contents():
        sys.exit(error[0])
    page.get_by_role("button", name="Skip to the end").click()
    page.wait_for_selector("#race-player .rp[data-playing=false]")
    return page.evaluate("shown")


def scrub(page: Page, session: CDPSession, steps: list[int], pause: float = 0) -> list[float]:
    """The time of each move. After a pause, the tree is drawn at once, and so is included."""
    times, before = [], busy_ms(session)
    for step in steps:
        time.sleep(pause)
        times.append(page.evaluate(_SCRUB, step))
    print(f"  {(busy_ms(session) - before) / len(steps):.0f} ms a move", end="")
    return times


def busy_ms(session: CDPSession) -> float:
    """The processor time that the page's main thread has used."""
    metrics = session.send("Performance.getMetrics")["metrics"]
    return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")


def report(name: str, values: list[float], target: float | None, flat: bool) -> bool:
    quarter = max(len(values) // 4, 1)
    first, last = median(values[:quarter]), median(values[-quarter:])
    passed = not target or max(median(values), first, last) <= target
    passed = passed and (not flat or last <= GROWTH * first + 1)
    spread = f"{median(values):8.1f}{quantiles(values, n=20)[-1]:8.1f}"
    print(f"{name:<16}{spread}{first:15.1f}{last:14.1f}  {'met' if passed else 'MISSED'}")
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tokens", type=int, default=2000)
    parser.add_argument("--model")
    parser.add_argument(
        "--replay", type=float, metavar="RATE", help="tokens a second, in each lane"
    )
    options = parser.parse_args()
    server = start_server(options)
    blocks = launch.listen(server, "127.0.0.1", port=None, share=False)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        # Reduced motion keeps the recording still; a live run plays as it always does.
        page = browser.new_page(viewport={"width": 1440, "height": 900}, reduced_motion="reduce")
        page.set_default_timeout(0)
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable")
        open_page(page, str(blocks.local_url))
        used, began = busy_ms(session), time.monotonic()
        shown = watch_race(page)
        share = (busy_ms(session) - used) / 1000 / (time.monotonic() - began)
        print(*page.locator("#race-player .rp-progress").all_text_contents(), sep="  against  ")
        last = len(shown) - 1
        page.evaluate(_SCRUB, last)
        time.sleep(2)  # for the finished run to be compressed
        print(f"The browser's processor time: {share:.0%} of the race, and scrubbing", end="")
        backwards = [last - 1 - move for move in range(SCRUBS)]
        steps = scrub(page, session, backwards)
        with_trees = scrub(page, session, backwards, pause=0.2)
        jumps = scrub(
            page, session, [move * 17 % SCRUBS * last // SCRUBS for move in range(SCRUBS)]
        )
    print()
    lags = [at - made for at, made in zip(shown, server.made, strict=False)]
    print(f"{'ms':<16}{'median':>8}{'95%':>8}{'first quarter':>15}{'last quarter':>14}")
    met = [
        report("lag", lags, LAG_MS, flat=True),
        report("server cost", server.costs, None, flat=True),
        report("scrub one step", steps, SCRUB_MS, flat=False),
        report("with its tree", with_trees, None, flat=False),
        report("jump anywhere", jumps, None, flat=False),
    ]
    if server.tokens < options.tokens:
        sys.exit(f"The model ended its answer after {server.tokens} tokens. Change PROMPT.")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
