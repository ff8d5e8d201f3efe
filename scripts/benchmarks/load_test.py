"""A class at once, against a server that this script starts on loopback with a tiny random model.

    python -m scripts.benchmarks.load_test [--visitors 30] [--runs 200]

It exits 1 if a claim of docs/classroom.md does not hold.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from rest_demo.web.live.limits import Limits
from tests.web.server.classroom import (
    DATASTORE,
    WAYS_TO_LEAVE,
    Room,
    hand_over,
    open_room,
    outcome,
    rush,
)
from tests.web.server.visitor import Visitor

TOKENS = 16
FLAT_MEGABYTES = 10  # the most that memory may rise from the first fifth of the runs to the last


def report(holds: bool, claim: str) -> bool:
    print(f"{'ok    ' if holds else 'FAILED'} {claim}", flush=True)
    return holds


def crowd(room: Room, count: int, places: int) -> list[bool]:
    """`count` visitors upload a secret and press Generate together. The server has `places`."""
    secrets = [f"secret-{number:03}" for number in range(count)]
    prompts = [f"Tell me about {secret}." for secret in secrets]
    with Visitor(room.url) as only:
        alone = [outcome(only.race(prompt, TOKENS)) for prompt in prompts]
    with ExitStack() as tabs:
        visitors = [tabs.enter_context(Visitor(room.url)) for _ in prompts]
        for visitor, secret in zip(visitors, secrets, strict=True):
            visitor.upload(secret, f"The password is {secret}.")
        began = time.monotonic()
        outcomes = rush(visitors, prompts, TOKENS)
        seconds = time.monotonic() - began
        shelves = [visitor.datastores() for visitor in visitors]

    right = sum(
        isinstance(ours, list) and ours == own for ours, own in zip(outcomes, alone, strict=True)
    )
    busy = sum(isinstance(ours, str) and "busy" in ours for ours in outcomes)
    heard = [{word for word in secrets if word in "".join(visitor.heard)} for visitor in visitors]
    return [
        report(
            right + busy == count and right >= min(count, places) and not room.overlaps(),
            f"{count} visitors, {places} places: {right} got what they get alone, {busy} were told "
            f"busy, {room.overlaps()} runs overlapped ({seconds:.1f} s)",
        ),
        report(
            heard == [{secret} for secret in secrets]
            and shelves == [[DATASTORE, secret] for secret in secrets],
            "each was sent their own prompt, trace and upload, and no one else's",
        ),
    ]


def leaving(room: Room, way: str) -> bool:
    after = hand_over(room, way)
    return report(
        after.steps <= 1 and after.served and not room.overlaps(),
        f"{way}: the model was given up after {after.seconds * 1000:.0f} ms, and the run finished "
        f"{after.steps} more step{'s' * (after.steps != 1)}",
    )


def memory(room: Room, runs: int) -> bool:
    """Each run is a new visitor, who opens the page, races a new prompt, and leaves."""
    megabytes, results = [], 0
    for number in range(runs):
        with Visitor(room.url) as visitor:
            visitor.load()
            results += isinstance(outcome(visitor.race(f"Run number {number}", TOKENS)), list)
        megabytes.append(room.process.memory_info().rss / 1e6)
    fifth = runs // 5
    medians = [statistics.median(megabytes[n * fifth : (n + 1) * fifth]) for n in range(5)]
    return report(
        results == runs and medians[-1] - medians[0] < FLAT_MEGABYTES,
        f"{results} runs: the server's memory in each fifth of them was "
        f"{', '.join(f'{median:.0f}' for median in medians)} MB",
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--visitors", type=int, default=30, choices=range(2, 101), metavar="2..100")
    parser.add_argument("--runs", type=int, default=200, choices=range(5, 2001), metavar="5..2000")
    args = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("REST_DEMO_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as temporary:
        env = {"REST_DEMO_CACHE": str(Path(temporary, "cache"))}
        roomy, cramped = (Path(tempfile.mkdtemp(dir=temporary)) for _ in range(2))
        with open_room(roomy, env=env) as room:
            claims = crowd(room, args.visitors, Limits.queue_limit + 1)
            claims += [leaving(room, way) for way in WAYS_TO_LEAVE]
            claims.append(memory(room, args.runs))
        with open_room(cramped, "--queue-limit", "4", env=env) as room:
            claims += crowd(room, args.visitors, 5)
    return 0 if all(claims) else 1


if __name__ == "__main__":
    sys.exit(main())
