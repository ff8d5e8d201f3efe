"""The player on its own, on stored traces: no Gradio and no model."""

import itertools
import json
import re
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from rest_demo.base.paths import ASSETS, PLOTLY_JS
from rest_demo.core.tracing.trace import build_trace, to_json
from rest_demo.saving import standalone
from rest_demo.saving.assets import stylesheets
from rest_demo.supply.traces import read_trace
from tests import ROOT
from tests.web.browser import traces

SHEETS = [sheet.relative_to(ASSETS / "player").as_posix() for sheet in stylesheets("player")]
BARE_PAGE = f"""<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">
{"".join(f'<link rel="stylesheet" href="{name}">' for name in SHEETS)}
<body><script type="module">
import {{ createPlayer }} from "./player.js";
window.player = createPlayer(document.body);
window.replacePlayer = (options) => {{
    player.element.remove();
    window.player = createPlayer(document.body, options);
}};
</script>"""
EMBED = """async () => {
    const props = { value: "", recording: "/recording.json" };
    const watch = (_, read) => (window.send = (value) => read((props.value = value)));
    player.element.remove();
    const { mount, generate } = await import("./gradio/embed.js");
    await mount({ element: document.body, props, watch, trigger() {} });
    await generate(null);
}"""
ASSEMBLE = """async (sent) => {
    const [header, steps, lanes] = JSON.parse(sent);
    const run = new (await import("./trace/run.js")).Run(header, "live");
    for (const step of steps) run.add(step);
    if (lanes) run.finish(lanes);
    return JSON.stringify([run.toTrace(), run.speedupAt(run.end)]);
}"""
SAMPLES = ROOT / "tests" / "samples"
LABELS = ".rp-tree .textpoint text"
TEXT = "one two\n    three four five six done"


@pytest.fixture(scope="module")
def bare_site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare")
    texts = {"/": BARE_PAGE, "/player.html": standalone.page(None)}
    texts["/recording.json"] = json.dumps(traces.counting())
    known = {path: folder / (path[1:] or "index.html") for path in texts}
    for path, text in texts.items():
        known[path].write_text(text, encoding="utf-8")
    known["/plotly.js"] = PLOTLY_JS

    class Handler(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            return str(known.get(path, ASSETS / "player" / path[1:]))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def player(new_page, bare_site):
    page = new_page(viewport={"width": 1440, "height": 1200}, permissions=["clipboard-read"])
    page.goto(bare_site)
    show(page, traces.counting())
    return page


@pytest.fixture
def plotted(player):
    """plotly.js takes seconds to start, so only tests of the figures load it."""
    player.add_script_tag(url="plotly.js")


def show(page, trace, **view):
    page.evaluate(
        "([trace, view]) => player.load(JSON.parse(trace), view)", [json.dumps(trace), view]
    )


def choose(page, content):
    file = {"name": "run.json", "mimeType": "application/json", "buffer": content}
    page.set_input_files(".rp-files input", file)


def download(page, button, path):
    with page.expect_download() as started:
        page.get_by_role("button", name=button).click()
    started.value.save_as(path)
    return path


def pick(page, label):
    page.locator(LABELS).filter(has_text=label).last.click(force=True)


@pytest.mark.usefixtures("plotted")
def test_a_finished_run_rests_on_an_instructive_step_whose_nodes_open(player):
    expect(player.locator(".rp-caption")).to_have_text("Guessed 4 tokens, kept 2, added 1")
    expect(player.locator(LABELS)).to_have_text(
        ["one", "two", "↵····three", "seven", "eight", "four"]
    )
    expect(player.locator(".rp-speedup")).to_have_text("2.00×")
    expect(player.locator("[data-source] b")).to_have_text(["2", "1"])
    expect(player.locator(".rp-verdict")).to_contain_text("Same output")
    expect(player.locator(".rp-origin")).to_contain_text("Recorded run")
    expect(player.locator(".rp-rows .rp-hit")).to_contain_text("41")
    expect(player.locator(".rp-seen")).to_have_count(5)
    rows = player.locator(".rp-seen").evaluate_all(
        """(rows) => rows.map((row, y) => [0, 1, 2, 3, 4, 5]
            .map((x) => +row.isPointInFill({ x: x + 0.5, y: y + 0.5 })).join(""))"""
    )
    assert rows == ["110000", "111000", "111100", "111110", "111111"]

    pick(player, "two")
    expect(player.locator(".rp-passages")).to_have_text(
        "rhymes.txt in librarysay one two buckle my shoe"
    )
    expect(player.locator(".rp-decisions .rp-picked")).to_contain_text("coin 0.125 < chance 0.750")

    show(player, traces.counting(seconds=0.4))
    expect(player.locator(".rp-headline")).to_have_text("0.50×slower than plain decoding")


@pytest.mark.usefixtures("plotted")
def test_a_drafter_of_ones_own_is_drawn_as_it_describes_itself(player):
    show(player, traces.homemade(), step=1)
    expect(player.locator(".rp-lane h2")).to_have_text(["My <b>oracle</b>", "Baseline"])
    expect(player.locator(".rp-tree-key [title]")).to_have_text(
        ["★from a rhyme", "✚from constructor"]
    )
    expect(player.locator("[data-source]")).to_have_text(["★ a rhyme 1", "✚ constructor 1"])
    expect(player.locator(".rp-tree .point")).to_have_count(2)
    expect(player.locator(".rp-empty")).to_have_text(
        "This drafter guessed without reporting a match."
    )
    origin = player.locator(".rp-origin")
    expect(origin).to_contain_text("8-bit weights · float16 arithmetic on cuda · eager")
    expect(origin.get_by_text("another model")).to_be_visible()
    expect(origin).to_contain_text("checks one branch of guesses, not a tree: it has one state.")
    player.get_by_role("button", name="Next step").click()
    expect(player.locator(".rp-caption")).to_have_text("Guessed nothing, added 1")

    show(player, traces.counting())  # from before a header had methods
    expect(player.locator(".rp-lane h2")).to_have_text(["REST + context", "Plain decoding"])
    expect(origin.get_by_text("another model")).to_be_hidden()


def test_the_panels_show_only_what_happened_and_mark_what_they_leave_out(player):
    show(player, traces.sampled(), step=1)
    expect(player.locator(".rp-choices .rp-rejected")).to_have_text(["·no"])
    expect(player.locator(".rp-choices .rp-unreached")).to_have_text(["·maybe"])
    expect(player.locator(".rp-decisions td:nth-child(2)")).to_have_text(
        ["25%", "25%", "under 4.0%"]
    )
    expect(player.locator(".rp-rows td:first-child")).to_have_text(
        ["9", "10", "11", "⋮", "44", "⋮"]
    )
    gaps = ["32 more matches", "5 more matches elsewhere in the index"]
    expect(player.locator(".rp-gap td:last-child")).to_have_text(gaps)
    show(player, traces.sampled(), step=2)
    expect(player.locator(".rp-decisions th")).to_have_text(["Token", "Decision"])


def test_the_keyboard_scrolls_a_wide_panel_and_keeps_its_place(player):
    show(player, traces.sampled(), step=1)
    root, source = player.locator(".rp"), player.locator(".rp-sources button")
    expect(player.locator(".rp-gap")).to_have_count(2)
    source.press("Tab")
    player.keyboard.press("ArrowRight")
    player.wait_for_function("document.querySelector('.rp-rows').scrollLeft > 0")
    expect(root).to_have_attribute("data-step", "1")

    decisions = player.get_by_role("group", name="Decisions")
    decisions.press("ArrowRight")
    expect(root).to_have_attribute("data-step", "2")
    expect(decisions).to_be_focused()
    player.keyboard.press("ArrowLeft")
    source.press("ArrowRight")  # to a step with no match, and so no such button
    expect(player.locator(".rp-match")).to_be_focused()


def test_thinking_is_marked_and_left_out_of_the_answer(player, tmp_path):
    drafts = [(["<think>"], {}), (["Hm"], {}), (["</think>", "Yes"], {"thinking": 1}), (["."], {})]
    drafts[2][1]["nodes"] = (traces.node(-1, "</think>", "accepted"),)
    trace = build_trace(traces.records(drafts))
    show(player, trace)
    thinking = player.locator("[data-lane=blend] .rp-thinks .rp-thinking")
    expect(thinking).to_have_text(["<think>", "Hm", "</think>"])
    assert player.evaluate("player.run.answer") == trace["answer"] == "Yes."
    assert json.loads(download(player, "Save trace", tmp_path / "run.json").read_bytes()) == trace


def test_the_saved_chart_names_its_lines(player, tmp_path):
    player.get_by_role("button", name="picture: Tokens against time").click()
    picture = download(player, "SVG", tmp_path / "chart.svg").read_text(encoding="utf-8")
    assert picture.count("<polyline") == 2
    assert "Plain decoding" in picture


def test_on_a_phone_no_button_covers_the_tree(player):
    player.set_viewport_size({"width": 360, "height": 700})
    buttons, tree = (
        player.locator(name).bounding_box() for name in (".rp-draft .rp-zoom", ".rp-tree-view")
    )
    assert buttons["y"] + buttons["height"] <= tree["y"]


def test_tokens_keys_and_the_timeline_open_their_step(player):
    root, caption = player.locator(".rp"), player.locator(".rp-caption")
    player.locator("[data-lane=blend] [data-fate=model]", has_text="five").click()
    expect(caption).to_have_text("No match, added 1")
    expect(player.locator(".rp-note")).to_contain_text("No match")
    for key, step in [("ArrowRight", 3), ("ArrowRight", 3), ("ArrowLeft", 2), ("ArrowLeft", 1)]:
        player.keyboard.press(key)
        expect(root).to_have_attribute("data-step", str(step))

    player.get_by_role("slider", name="Step").fill("2")
    expect(player.locator("[data-lane=plain] .rp-text")).to_have_text("one two three")
    expect(player.locator("[data-lane=blend] .rp-text")).to_contain_text("five")
    player.get_by_role("button", name="Resume").first.click()
    expect(player.get_by_role("button", name="Replay")).to_be_visible()
    expect(player.locator(".rp-paused:visible")).to_have_count(0)


def test_copied_text_is_clean_and_rejected_drafts_can_be_hidden(player):
    rejected = player.locator("[data-fate=rejected]")
    expect(rejected).to_have_attribute("data-guess", "seven")
    struck, written = (each.bounding_box() for each in (rejected, player.locator(".rp-corrected")))
    assert struck["y"] + struck["height"] <= written["y"] + 1  # above the line, not in it
    player.evaluate("getSelection().selectAllChildren(document.querySelector('.rp-text'))")
    player.keyboard.press("ControlOrMeta+c")
    assert player.evaluate("navigator.clipboard.readText()").replace("\r", "") == TEXT
    player.get_by_label("Show rejected").uncheck()
    expect(rejected).to_be_hidden()


@pytest.mark.usefixtures("plotted")
def test_no_labels_overlap_at_64_nodes_and_zoom_outlives_a_step(player):
    boxes = "labels => labels.map(label => label.getBoundingClientRect().toJSON())"
    for parents in ([-1] * 64, [i // 3 - 1 for i in range(64)], [i - 1 for i in range(64)]):
        show(player, traces.counting())
        expect(player.locator(LABELS)).to_have_count(6)
        show(player, traces.bushy(parents))
        expect(player.locator(LABELS)).to_have_count(66)
        for a, b in itertools.combinations(player.locator(LABELS).evaluate_all(boxes), 2):
            apart = max(
                a["left"] - b["right"],
                b["left"] - a["right"],
                a["top"] - b["bottom"],
                b["top"] - a["bottom"],
            )
            assert apart >= 0
    show(player, traces.bushy([-1] * 20))
    player.get_by_role("button", name="Whole tree").click()
    expect(player.locator(LABELS).nth(20)).to_be_in_viewport()
    player.get_by_role("button", name="Zoom in").click()
    player.get_by_role("button", name="Next step").click()
    expect(player.locator(LABELS)).to_have_count(2)
    expect(player.locator(LABELS).first).to_have_css("font-size", "27.5px")  # 22px, by a quarter


@pytest.mark.usefixtures("plotted")
def test_awkward_text_stays_literal_in_every_panel_and_in_the_export(player, new_page, tmp_path):
    show(player, traces.awkward())
    exported = download(player, "Save HTML", tmp_path / "run.html")
    offline = new_page(offline=True)
    offline.goto(exported.as_uri())
    root = "…" + "".join(traces.AWKWARD[-2:])
    for page in (player, offline):
        expect(page.locator(LABELS)).to_have_text([root, *traces.AWKWARD, "z"])
        pick(page, "$x^2$")
        places = (
            ".rp-text .rp-asked .rp-suffix .rp-rows .rp-passages .rp-mask .rp-choices .rp-decisions"
        )
        for place, text in itertools.product(places.split(), traces.AWKWARD):
            expect(page.locator(place).first).to_contain_text(text)
        page.locator(LABELS).nth(3).hover(force=True)
        expect(page.locator(".hovertext")).to_contain_text(traces.AWKWARD[2])
        assert page.locator(".rp img").count() == 0
    offline.keyboard.press("ArrowLeft")
    expect(offline.locator(".rp-caption")).to_have_text("Read the prompt (prefill), added 1")

    player.locator("[data-lane=plain] [data-step='4']").click()
    offline.goto(download(player, "Save HTML", tmp_path / "plain.html").as_uri())
    expect(offline.locator(".rp-now span")).to_have_text("Plain decoding, step 4 of 7")


def test_a_saved_trace_loads_back_however_it_was_encoded(player, tmp_path):
    saved = download(player, "Save trace", tmp_path / "run.json")
    text = saved.read_text(encoding="utf-8")
    assert json.loads(text) == traces.counting()
    assert len(read_trace(saved)) == 13
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        choose(player, text.replace("Abacus", f"é {encoding}!").encode(encoding))
        expect(player.locator(".rp-origin")).to_contain_text(f"é {encoding}!")


def test_python_and_the_page_assemble_and_time_the_samples_alike(player):
    paths = sorted(SAMPLES.glob("trace-*.json"))
    stored = [json.loads(path.read_text(encoding="utf-8")) for path in paths]
    assert "stop" in {trace["finish_reason"] for trace in stored}
    for path, trace in zip(paths, stored, strict=True):
        records = read_trace(path)
        header, *steps, result = records
        for whole in (True, False):  # a run that was stopped has no result
            ours = build_trace(records if whole else [header, *steps])
            sent = [to_json(header), to_json(steps), to_json(result.lanes) if whole else None]
            theirs, speedup = json.loads(player.evaluate(ASSEMBLE, json.dumps(sent)))
            assert theirs == ours
            assert speedup == pytest.approx(result.lanes[header.drafters[0]].speedup, rel=1e-4)
        assert build_trace(records)["token_ids"] == trace["token_ids"]


def test_the_page_gives_the_speedup_of_each_shared_sample(player):
    for sample in json.loads((SAMPLES / "speedups.json").read_text(encoding="utf-8")):
        steps = [*traces.timed("blend", sample["ours"]), *traces.timed("plain", sample["plain"])]
        sent = [to_json(traces.header()), to_json(steps), None]
        _, speedup = json.loads(player.evaluate(ASSEMBLE, json.dumps(sent)))
        assert speedup == pytest.approx(sample["speedup"]), sample["case"]


def test_a_damaged_or_foreign_trace_is_explained_and_changes_nothing(player):
    text = json.dumps(traces.counting())
    cases = {
        text[:200]: "cut short",
        "[1, 2]": "not a REST Demo trace",
        text.replace('"version": 1', '"version": 2'): "not in version 1",
        text.replace('"parent": 1', '"parent": 3'): "has a node before its parent",
        text.replace('"clock": 0.2', '"clock": "soon"'): "trace.steps[1].clock should be a number",
        text.replace('"lane": "plain"', '"lane": "other"'): "belongs to no lane",
        text.replace('"accepted": 2', '"accepted": 9'): "do not fit",
        "null": "not a REST Demo trace",
    }
    for content, message in cases.items():
        choose(player, content.encode())
        expect(player.locator(".rp-notice")).to_contain_text(message)
    expect(player.locator("[data-lane=plain] .rp-text")).to_have_text(TEXT)


def test_a_fast_device_is_slowed_and_playback_works_while_streaming(player):
    drafts = [([f"w{i} "], {}) for i in range(400)]
    head, *steps, result = traces.records(drafts, seconds=0.001, plain_seconds=0.002)
    by_turn = sorted(steps, key=lambda step: step.index)
    batch = [[type(one).__name__.lower(), to_json(one)] for one in (head, *by_turn, result)]
    live = json.dumps([1, 0, False, batch[:-1]], separators=(",", ":")) + "\n"
    last = json.dumps([1, 1, True, [batch[-1], ["end", {}]]], separators=(",", ":")) + "\n"
    player.evaluate(EMBED)
    player.evaluate("value => send(value)", live)
    player.get_by_role("button", name="Details").click()
    expect(player.locator(".rp-pace")).to_have_text("Playback slowed 14×")
    expect(player.locator(".rp")).to_have_attribute("data-state", "live")
    player.get_by_role("slider", name="Step").fill("5")
    expect(player.locator("[data-lane=blend] .rp-text")).to_have_text("w0 w1 w2 w3 w4 w5")
    expect(player.locator("[data-lane=blend] .rp-paused")).to_be_visible()
    player.evaluate("value => send(value)", live + last)
    expect(player.locator(".rp")).to_have_attribute("data-step", "5")
    player.get_by_role("button", name="Skip to the end").click()
    expect(player.locator("[data-lane=plain] [data-fate]")).to_have_count(400)
    expect(player.locator(".rp-speedup")).to_have_text("2.00×")


def test_a_long_answer_is_laid_out_in_blocks_that_read_and_scrub_as_one_text(player):
    pieces = [("\n  " if i % 7 == 3 else "\n" if i % 7 == 5 else f" w{i}") for i in range(600)]
    show(player, build_trace(traces.records([([piece], {}) for piece in pieces])))
    lane = player.locator("[data-lane=blend]")
    for step in (599, 40, 301, 0, 480):
        player.get_by_role("slider", name="Step").fill(str(step))
        expect(lane).to_have_attribute("data-shown", str(step))
        assert lane.locator(".rp-text").text_content() == "".join(pieces[: step + 1])
        expect(lane.locator(".rp-current").first).to_be_in_viewport()
    assert lane.locator(".rp-block").count() > 8
    player.evaluate("getSelection().selectAllChildren(document.querySelector('.rp-text'))")
    player.keyboard.press("ControlOrMeta+c")
    copied = player.evaluate("navigator.clipboard.readText()").replace("\r", "")
    assert copied == "".join(pieces[:481])


@pytest.mark.usefixtures("plotted")
def test_on_a_phone_the_walk_and_a_tapped_word_bring_their_panels_into_view(player):
    player.set_viewport_size({"width": 390, "height": 664})
    parts = ["lanes", "score", "transport", "inspector"]
    player.evaluate("parts => replacePlayer({ brief: true, parts })", parts)
    show(player, traces.counting())
    player.locator("[data-lane=blend] [data-step='3']").click()
    expect(player.locator(".rp-tree")).to_be_in_viewport(ratio=0.9)
    player.evaluate("player.walk()")
    for number in range(1, 7):
        expect(player.locator(".rp-walk footer")).to_contain_text(f"{number} of 6")
        for part in player.locator(".rp-lit, .rp-guide").all():
            expect(part).to_be_in_viewport(ratio=0.9)
        player.keyboard.press("ArrowRight")


@pytest.mark.usefixtures("plotted")
def test_the_walk_takes_one_step_stage_by_stage_and_lights_what_it_speaks_of(player):
    player.evaluate("replacePlayer({ brief: true })")
    show(player, traces.counting())
    lit, said, text = (player.locator(name) for name in (".rp-lit", ".rp-walk p", ".rp-text"))
    tree, lane = re.compile("rp-draft"), re.compile("rp-lane")
    start = player.get_by_role("button", name="Learn how it works")
    start.press("Enter")
    expect(said).to_contain_text("This answer took 6 passes")
    expect(lit).to_have_attribute("data-lane", "plain")

    player.keyboard.press("Enter")
    expect(said).to_contain_text("ends in one, found 7 times in a datastore")
    expect(lit).to_have_class([lane, tree])
    expect(player.locator(".rp-matched")).to_have_text("one")
    expect(player.locator(".rp-finds")).to_contain_text("say one two buckle my shoe")

    player.keyboard.press("ArrowRight")
    expect(said).to_contain_text("a tree of 4 guesses")
    expect(lit).to_have_class([tree])
    expect(player.locator(LABELS)).to_have_text(["one", "two", "↵····three", "seven", "eight"])
    hints = "document.querySelector('.rp-tree .rp-plot').data.at(-1).hovertext.join()"
    assert "accepted" not in player.evaluate(hints)

    player.keyboard.press("ArrowRight")
    expect(said).to_contain_text("2 accepted, 1 rejected, 1 never reached")
    player.wait_for_function(f"{hints}.includes('accepted')")
    expect(text.first).to_have_text("one")

    player.keyboard.press("ArrowRight")
    expect(said).to_contain_text("gains 3 tokens: 2 guesses and the model’s own bonus token")
    expect(player.locator(LABELS).last).to_have_text("four")
    expect(text.first).to_have_text("one two three four")

    player.keyboard.press("ArrowRight")
    expect(said).to_contain_text("6 tokens in 3 passes")
    expect(lit).to_have_class([re.compile("rp-score")])
    expect(player.get_by_role("link", name="Start the lessons")).to_be_focused()
    player.keyboard.press("Escape")
    expect(lit).to_have_count(0)
    expect(start).to_be_focused()
    expect(text.first).to_have_text(TEXT)


@pytest.mark.usefixtures("plotted")
def test_the_opening_plays_the_featured_step_once_and_any_input_ends_it(player):
    player.evaluate("replacePlayer({ brief: true })")
    player.clock.install(time=0)
    player.clock.pause_at(3600)
    root, accepted = player.locator(".rp"), player.locator(".rp-legend .rp-accepted")
    trace = traces.counting(seconds=60, plain_seconds=60) | {"featured_step": 3}

    def run_until(name, value):
        for _ in range(200):
            if root.get_attribute(f"data-{name}") == value:
                return
            player.clock.run_for(200)
        pytest.fail(f"The player's {name} never became {value}.")

    show(player, trace, autoplay=True)
    for stage in ("match", "draft", "verify", "commit"):
        run_until("stage", stage)
        expect(root).to_have_attribute("data-step", "3")
        expect(player.locator(".rp-walk [aria-current]")).to_contain_text(stage.capitalize())
        expect(accepted).to_be_visible(visible=stage in ("verify", "commit"))
    run_until("playing", "true")
    expect(player.locator("[data-lane=blend] .rp-text")).to_have_text("one")

    player.get_by_role("button", name="Slow motion").click()
    run_until("stage", "draft")
    player.keyboard.press("a")
    player.clock.run_for(3000)
    expect(player.locator(".rp-verdict")).to_contain_text("Same output")
    expect(root).to_have_attribute("data-step", "3")

    show(player, trace, autoplay=True)  # for a visitor who has now seen it
    player.clock.run_for(100)
    expect(root).to_have_attribute("data-playing", "true")


def test_a_term_gives_its_meaning_on_hover_focus_and_tap(player):
    tip, word = player.get_by_role("tooltip"), player.locator(".rp-legend .rd-term").last
    for reach in (word.hover, word.focus, lambda: word.dispatch_event("click")):
        reach()
        expect(tip).to_contain_text("It never enters the answer")
        player.keyboard.press("Escape")
        expect(tip).to_be_hidden()


def test_a_result_is_explained_by_its_own_figures_and_a_loss_says_what_to_try(player):
    player.evaluate("replacePlayer({ advises: true })")
    cases = [
        (traces.counting(), "mostly from a datastore, each pass wrote 2.00 tokens and took 1.00"),
        (traces.counting(seconds=0.4), "took 4.00 times as long as a plain one; another program"),
        (traces.missing(5), "short answer has little to repeat: 0 of 5 guesses were right"),
        (traces.missing(40), "and took 1.50 times as long as a plain one; try a text to correct"),
        (traces.missing(40, temperature=1), "; lower the Temperature."),
        (traces.missing(40, draft_tokens=64), "; set Tree size to auto."),
        (traces.missing(40, drafting=0.5), "Guessing used 50% of the time"),
        (traces.missing(40, seconds=0.05), "so this gain is noise"),
        (traces.missing(40, guesses=0), "Nothing was guessed"),
        (traces.sparing(), "worth checking on this device: 0 of 1 guess was right"),
        (traces.missing(0), "Only the first token was written"),
    ]
    for trace, sentence in cases:
        show(player, trace)
        expect(player.locator(".rp-why")).to_contain_text(sentence)


def test_one_panel_can_stand_alone_and_stays_on_its_step(player):
    player.evaluate("replacePlayer({ parts: ['inspector'], only: 'commit', bare: true })")
    show(player, traces.counting(), step=1)
    player.get_by_role("group", name="Decisions").press("ArrowRight")
    expect(player.locator(".rd-card:visible")).to_contain_text(["3 tokens for the price of one"])
    expect(player.locator(".rd-card:visible, button:visible, .rp-keys:visible")).to_have_count(1)


def test_reduced_motion_shows_a_recording_without_playing_it(player):
    slow = traces.counting(seconds=60, plain_seconds=60)
    show(player, slow, autoplay=True)
    expect(player.locator(".rp")).to_have_attribute("data-playing", "true")
    player.emulate_media(reduced_motion="reduce")
    show(player, slow, autoplay=True, step=3, panel="commit")
    expect(player.locator(".rp")).to_have_attribute("data-playing", "false")
    expect(player.locator(".rp-panel:visible")).to_contain_text(
        ["2 tokens for the price of one pass"]
    )
