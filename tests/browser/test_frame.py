"""The page as a Space shows it: in a frame that grows to fit, with no address bar of its own."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.serving import ROOT

# The version of the half that Gradio puts into the page. From 4.4 on, most are under the GPL.
RESIZER = ROOT / "node_modules" / "iframe-resizer" / "js" / "iframeResizer.min.js"
WINDOW = {"width": 1440, "height": 800}
PARENT = """<!doctype html>
<link rel="icon" href="data:,">
<body style="margin: 0">
<header style="height: 50px">A stand-in for the Hub</header>
<iframe style="display: block; width: 100%; height: calc(100vh - 50px); border: 0"></iframe>
<script>RESIZER</script>
<script>
  const frame = document.querySelector("iframe");
  frame.src = "SITE/" + location.search;
  window.heights = [];
  iFrameResize({ checkOrigin: false, onResized: ({ height }) => heights.push(+height) }, frame);
  addEventListener("message", ({ data }) => {
    if (data.queryString !== undefined) history.replaceState(null, "", "?" + data.queryString);
  });
</script>
"""

pytestmark = pytest.mark.skipif(not RESIZER.exists(), reason="iframe-resizer needs `npm ci`")


@pytest.fixture(scope="module")
def hub(site):
    """The parent page's URL. Its port makes it another origin, as the Hub is to a Space."""
    body = PARENT.replace("SITE", site).replace("RESIZER", RESIZER.read_text(encoding="utf-8"))

    class Parent(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Parent) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def heights_in(frame, selector):
    return frame.locator(selector).evaluate_all("(all) => all.map((one) => one.offsetHeight)")


def assert_ignores_the_frames_height(page, selector):
    """Whatever follows the frame's height would make the frame grow again, without end."""
    frame = page.frame_locator("iframe")
    page.wait_for_function("heights.length")
    before = heights_in(frame, selector)
    page.evaluate("frame.style.minHeight = '3000px'")
    page.frames[1].wait_for_function("innerHeight === 3000")
    assert heights_in(frame, selector) == before != []
    page.evaluate("frame.style.minHeight = ''")


def query(url):
    return parse_qs(urlsplit(url).query)


def test_the_race_fits_the_first_screen_and_lessons_reach_the_address_bar(new_page, hub):
    page = new_page(viewport=WINDOW, reduced_motion="reduce")
    page.goto(hub + "?__sign=secret")
    frame = page.frame_locator("iframe")
    tree = frame.locator("#race-player .rp-tree")
    expect(tree).to_be_visible()
    assert_ignores_the_frames_height(page, "#race-player :is(.rp-lane, .rp-tree)")
    box = tree.bounding_box()
    assert box["y"] + box["height"] <= WINDOW["height"]

    frame.get_by_role("tab", name="Learn").click()
    frame.locator("#learn a[href*='lesson=']").first.click()
    frame.locator("#learn a[href*='part=2']").first.click()
    page.wait_for_url("**/*part=2*")
    assert query(page.url).keys() == {"lesson", "part"}
    heading = frame.locator("#learn h2").first.text_content()

    page.reload()
    expect(frame.locator("#learn h2").first).to_have_text(heading)
    assert query(page.frames[1].url)["part"] == ["2"]
    assert_ignores_the_frames_height(page, "#learn .rt")
    frame.get_by_role("tab", name="Race").click()
    page.wait_for_url(lambda url: "lesson" not in query(url))
