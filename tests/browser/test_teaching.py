"""The Learn, Compare and Experiments tabs. Lessons are walked on a server that has no model."""

import json
import re
from dataclasses import asdict

import pytest
from playwright.sync_api import expect

from rest_demo.paths import ASSETS
from rest_demo.teaching.finding import read_recording
from rest_demo.teaching.lessons import read_lessons
from rest_demo.ui import theme
from tests import serving

MOUNT = """async ([url, given]) => {
    const { mount } = await import(new URL(url, document.baseURI));
    const element = Object.assign(document.createElement("div"), { id: "mine" });
    document.body.prepend(element);
    history.replaceState(null, "", "?lesson=1");
    mount({ element, props: { given }, watch() {} });
}"""


@pytest.fixture(scope="module")
def modelless(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modelless")
    flags = ("--model", str(tmp_path_factory.mktemp("empty")), "--device", "cpu")
    env = {"OMP_NUM_THREADS": "1"}
    with serving.serve(folder / "server.log", *flags, env=env, until=serving.FAILED) as (url, _):
        yield url


def press(where, name):
    where.get_by_role("button", name=name).first.click()


def try_cheap_checks(part):
    seconds = read_recording("cost").data["seconds"]
    part.get_by_label("Guesses checked").fill("20")
    part.get_by_label("Guesses kept").fill("2")
    expect(part.locator(".rt-outcome strong")).to_have_text(f"{3 * seconds[0] / seconds[20]:.2f}×")


def try_suffix_array(part):
    expect(part.locator("tr.rt-hit")).to_have_count(3)
    part.get_by_label("Corpus").fill("<b>x</b> y z\nq <b>x</b> y\nz y")
    part.get_by_label("The text so far").fill("z <b>x</b> y")
    expect(part.locator("tr.rt-hit mark")).to_have_text(["<b>x</b> y"] * 2)
    part.get_by_label("Corpus").fill("")
    expect(part.get_by_role("alert")).to_contain_text("The corpus is empty")


def try_draft_tree(part):
    labels = part.locator(".rt-tree .textpoint")
    expect(labels).to_have_count(7)
    part.get_by_label("Nodes to keep").fill("1")
    expect(labels).to_have_text(["the·cat", "sat×3"])


def try_attention_mask(part):
    expect(part.locator(".rt-reads")).to_contain_text("Rival guesses are mixed in")
    press(part, "Tree mask")
    expect(part.locator("[data-sees=stranger]")).to_have_count(0)
    expect(part.locator(".rt-reads")).to_contain_text("Just its own path")


def try_same_output(part):
    press(part, "Draw 100")
    expect(part.locator(".rt-tally")).to_have_text("100 draws")
    press(part, "Draw all")
    expect(part.locator(".rt-tally")).to_have_text("3,000 draws")
    verdicts = ["✓ Within chance of the model"] * 2 + ["✗ Misses the model"]
    expect(part.locator("[data-rule] .rt-verdict")).to_have_text(verdicts)


def try_when_it_loses(part):
    for _ in range(3):
        press(part, "Show what happens")
    speedups = [f"{case['speedup']:.2f}×" for case in read_recording("losses").data["cases"]]
    expect(part.locator(".rt-outcome")).to_have_text(speedups)


def try_draft_model(part):
    expect(part.locator(".rt-answer")).to_have_text(read_recording("compare").facts["answer"])
    expect(part.locator(".rt-chart").first).to_contain_text("Draft model")


LESSONS = {
    "cheap-checks": (try_cheap_checks, "eight", "commit"),
    "suffix-array": (try_suffix_array, "paper", "match"),
    "draft-tree": (try_draft_tree, "paper", "draft"),
    "attention-mask": (try_attention_mask, "paper", "verify"),
    "same-output": (try_same_output, "coins", "commit"),
    "when-it-loses": (try_when_it_loses, "losses", "draft"),
    "draft-model": (try_draft_model, "compare", "draft"),
}


def test_every_lesson_to_its_end_with_no_model(new_page, modelless):
    page = new_page(reduced_motion="reduce")
    page.goto(modelless)
    page.get_by_role("tab", name="Learn").click()
    page.locator(".rt-contents a").first.click()
    part = page.locator("#learn .rt-part")
    for slug, (attempt, recording, panel) in LESSONS.items():
        expect(page).to_have_url(f"{modelless}/?lesson={slug}")
        for stage in page.locator(".rt-stages a").all_inner_texts():
            expect(page.locator(".rt-stages [aria-current]")).to_have_text(stage)
            if stage == "Predict":
                expect(part.locator(".rt-reveal")).to_be_hidden()
                part.locator(".rt-choices button").first.click()
                expect(part.locator(".rt-reveal")).to_be_visible()
            elif stage == "Try":
                attempt(part)
            elif stage == "See it":
                step = read_recording(recording).data["views"][0]["step"]
                expect(part.locator(".rp")).to_have_attribute("data-step", str(step))
                expect(part.locator(".rp-panel:visible")).to_have_attribute("data-panel", panel)
                expect(part.locator(".rp-badge")).to_have_text("Recorded run")
            else:
                expect(part.locator(".main-svg, .rt-published").first).to_be_visible()
            if part.locator(".rt-exhibit[data-study]").count():
                expect(part.locator(".rt-badge")).to_have_text("Recorded run")
            expect(part).not_to_contain_text("{{")
            part.locator("[rel=next]").click()
    expect(page.locator(".rt-contents li")).to_have_count(len(LESSONS))


def test_an_address_opens_a_lesson_and_only_fresh_draws_run_with_no_model(new_page, modelless):
    page = new_page(viewport={"width": 390, "height": 800})
    page.goto(f"{modelless}/?lesson=5&part=2")
    learn = page.locator("#learn")
    press(learn, "Draw afresh")
    expect(learn.locator(".rt-badge")).to_have_text("Live run")
    expect(learn.locator("[data-rule=careless] .rt-verdict")).to_have_text("✗ Misses the model")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    learn.locator("[rel=next]").click()
    press(learn, "Run it live")
    expect(learn.locator(".rt-error")).to_contain_text("Live runs are off")
    expect(learn.locator(".rp-badge")).to_have_text("Recorded run")
    page.go_back()
    expect(learn.locator(".rt-stages [aria-current]")).to_have_text("Try")
    page.get_by_role("tab", name="Race").click()
    expect(page).to_have_url(f"{modelless}/")


def test_numbered_files_a_registered_drafter_and_the_price_of_a_draft_pass(
    page, modelless, tmp_path
):
    (tmp_path / "0.md").write_text("# Zero\n\nText", encoding="utf-8")
    (tmp_path / "1.md").write_text("# One\n\n```figure story\n```", encoding="utf-8")
    story = read_recording("story")
    parrot = story.data["lanes"][-1] | {"name": "parrot", "guessed": 0, "tokens_per_pass": 1}
    data = story.data | {"lanes": [parrot], "pass_seconds": {"draft": 0.012, "target": 0.02}}
    origin = story.origin | {"weight_bits": 8, "rounded": True, "graphs": True}
    page.route(
        "**/mine/story.json", lambda route: route.fulfill(json={"data": data, "origin": origin})
    )
    given = {
        "lessons": [asdict(lesson) for lesson in read_lessons(tmp_path, {})],
        "methods": {"parrot": {"label": "<b>Polly</b>"}},
        "recordings": "mine",
    }
    page.goto(f"{modelless}/?lesson=1")
    page.locator("#learn h2").wait_for()
    page.evaluate(MOUNT, [theme.url(ASSETS / "teaching" / "learn-tab.js"), json.dumps(given)])
    mine = page.locator("#mine")
    expect(mine.locator("h2")).to_contain_text("One")
    expect(mine.locator(".ytick").first).to_contain_text("<b>Polly</b>")
    expect(mine.locator(".rt-chart").nth(1)).to_contain_text("never guessed")
    expect(mine.locator(".rt-price-of-a-pass h3")).to_have_text(
        "A draft pass costs 60% of a target pass"
    )
    expect(mine.locator(".rt-origin")).to_contain_text(re.compile("8-bit weights.* · CUDA graphs"))
    expect(mine.get_by_text("another model")).to_be_visible()


def test_a_lesson_rerun_live_quotes_the_new_run(page, site):
    page.goto(f"{site}/?lesson=suffix-array&part=3")
    learn = page.locator("#learn")
    size = learn.locator("[data-fact='paper.datastore']")
    recorded = read_recording("paper").facts["datastore"]
    expect(size).to_have_text(recorded)
    press(learn, "Run it live")
    expect(learn.locator(".rp-badge")).to_have_text("Live run")
    expect(learn.locator(".rp-panel:visible")).to_have_attribute("data-panel", "match")
    expect(size).not_to_have_text(recorded)  # this server has only one of the datastores


def test_a_comparison_stopped_and_then_run_to_the_end(page, site):
    page.goto(site)
    page.get_by_role("tab", name="Compare").click()
    tab = page.locator("#compare")
    badge = tab.locator("[data-study] .rt-badge")
    expect(badge).to_have_text("Recorded run")
    expect(tab.locator(".rt-published")).to_contain_text("Not measured here")

    tab.get_by_role("button", name="Run all drafters").dblclick()  # which must not stop it too
    expect(badge).to_have_text("Live")
    expect(tab.get_by_role("progressbar")).to_be_visible()
    press(tab, "Stop")
    expect(badge).to_have_text("Stopped")

    question = "Repeat <b>$x^2$</b> five times."
    tab.get_by_label("What to ask").fill(question)
    tab.get_by_label("Tokens", exact=True).fill("12")
    press(tab, "Run all drafters")
    expect(badge).to_have_text("Live run")
    expect(tab.locator(".rt-asked")).to_have_text(question)
    expect(tab).to_contain_text("Every lane wrote the same text")
    expect(tab.locator(".rt-rivals .rt-report")).to_contain_text("no larger than the default draft")
    expect(tab.locator(".rt-chart").first.locator(".ytick")).to_have_count(4)
    tab.get_by_text("Inspect the lanes").click()
    expect(tab.locator(".rp-lane")).to_have_count(4)

    page.reload()
    page.get_by_role("tab", name="Compare").click()
    expect(badge).to_have_text("Live run")
    expect(tab.locator(".rt-asked")).to_have_text(question)
    expect(tab.get_by_label("What to ask")).to_have_value(question)


def test_experiments_open_recorded_and_run_live(page, site):
    page.goto(site)
    page.get_by_role("tab", name="Experiments").click()
    tab = page.locator("#experiments")
    expect(tab.locator(".rt-badge")).to_have_text(["Recorded run"] * 5)
    expect(tab.locator(".js-plotly-plot")).to_have_count(6)
    expect(tab.locator("[data-study=cost]")).to_contain_text("Best:")

    sizes = tab.locator("[data-study=datastore-size]")
    tab.get_by_label("Your own question").fill("What is 2 + 2? Answer in a few words.")
    press(sizes, "Run it live")
    expect(sizes.locator(".rt-badge")).to_have_text("Live run")
    expect(sizes).to_contain_text("Replayed on 1 greedy answer")
    expect(sizes.locator(".scatterlayer .point")).to_have_count(5)
