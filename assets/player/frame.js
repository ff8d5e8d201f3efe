// On a Hugging Face Space the page sits in a frame that grows to fit it, under a page that owns
// the address bar.

const FRAMED = window.parent !== window;

/** In such a frame 100vh is the page's own height, so the stylesheets use --rd-window instead. */
export function measureWindow() {
  // Gradio loads iframe-resizer, which adds parentIFrame only if the frame does size itself.
  const ask = () =>
    window.parentIFrame?.getPageInfo(({ clientHeight, offsetTop }) => {
      const underHeader = offsetTop < clientHeight / 4; // or else far down an article
      const height = Math.round(clientHeight - (underHeader ? offsetTop : 0));
      document.documentElement.style.setProperty("--rd-window", `${height}px`);
    });
  addEventListener("gradio:iframe-resizer-ready", ask);
  ask();
}

/** Go to `url`, a URL of this page, without loading it. With `push`, Back returns from it. */
export function setAddress(url, { push = false } = {}) {
  if (push) history.pushState(null, "", url);
  else history.replaceState(null, "", url);
  // Only a lesson's name is told, so any parent may hear it. The rest of a query can hold a token.
  const query = [...url.searchParams].filter(([name]) => name === "lesson" || name === "part");
  if (FRAMED) parent.postMessage({ queryString: String(new URLSearchParams(query)), hash: url.hash }, "*");
}
