// On a Hugging Face Space the page sits in a frame that grows to fit it, under a page that owns
// the address bar.

const FRAMED = window.parent !== window;
const BARS = 140; // pixels of the window that the browser's toolbars and the Space's header take

/** In such a frame 100vh is the page's own height, so the stylesheets use --rd-window instead. */
export function measureWindow() {
  if (!FRAMED) return;
  const measure = () => {
    const height = Math.min(outerHeight || Infinity, screen.availHeight) - BARS;
    document.documentElement.style.setProperty("--rd-window", `${height}px`);
  };
  addEventListener("resize", measure);
  measure();
}

/** Go to `url`, a URL of this page, without loading it. With `push`, Back returns from it. */
export function setAddress(url, { push = false } = {}) {
  if (push) history.pushState(null, "", url);
  else history.replaceState(null, "", url);
  // Only a lesson's name is told, so any parent may hear it. The rest of a query can hold a token.
  const query = [...url.searchParams].filter(([name]) => name === "lesson" || name === "part");
  if (FRAMED) parent.postMessage({ queryString: String(new URLSearchParams(query)), hash: url.hash }, "*");
}
