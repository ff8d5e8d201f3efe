"""The values that carry a live run to the player."""

import json
from dataclasses import replace
from types import SimpleNamespace

import gradio as gr
import pytest

from rest_demo.errors import UserError
from rest_demo.tracing.records import Status
from rest_demo.ui import player
from tests.browser import traces


def lines(value):
    return [json.loads(line) for line in value.splitlines()]


def test_values_stay_small_and_overlap_however_long_the_run():
    values = list(player.feed(lambda: [Status("x" * 1000)] * 500))
    assert max(map(len, values)) < player.WINDOW_CHARACTERS + 2000
    for number, value in enumerate(values):
        numbers = [line[1] for line in lines(value)]
        assert numbers == list(range(numbers[0], number + 1))
        assert len(numbers) > min(number, 20)
    assert lines(values[-1])[-1][2] == "end"


def test_an_error_follows_what_was_sent_before_it():
    def failing():
        yield Status("<script>")
        raise UserError("No.")

    *_, last = player.feed(failing)
    assert "<" not in last
    assert [line[2:] for line in lines(last)] == [
        ["status", {"message": "<script>"}],
        ["error", {"message": "No."}],
    ]


def test_closing_the_feed_closes_the_run():
    run = (Status("Waiting") for _ in range(3))
    feed = player.feed(lambda: run)
    next(feed)
    feed.close()
    assert list(run) == []


@pytest.mark.parametrize(
    ("host", "device", "waits"),
    [("127.0.0.1", "cpu", True), ("192.0.2.7", "cpu", False), ("127.0.0.1", "cuda", False)],
)
def test_a_model_that_shares_the_browsers_cores_lets_it_draw_before_the_next_step(
    monkeypatch, host, device, waits
):
    header, first, second, *_ = traces.records([(["a"], {}), (["b"], {})])
    events = []
    monkeypatch.setattr(player, "time", SimpleNamespace(monotonic=lambda: 1, sleep=events.append))
    monkeypatch.setattr(player, "OWN_STEP_SECONDS", 0)

    def run():
        yield replace(header, model=replace(header.model, device=device))
        yield first
        events.append("next step")
        yield second

    feed = player.feed(run, player.is_local(gr.Request(client={"host": host})))
    next(feed), next(feed)
    assert events == []  # the update goes out first
    next(feed)
    assert events == [player.DRAWING_SECONDS] * waits + ["next step"]
