/* The Hub shows a Space in a frame that iframe-resizer makes as tall as its content, and the Hub's own page scrolls.

   So the page asks its parent what is on screen, and tells the styles: --above and --below are the heights that are
   scrolled out of sight, and --screen is the window's.
*/
(() => {
  if (parent === window) return;
  const HUB = "https://huggingface.co";

  document.addEventListener("view", ({ detail }) => {
    if (location.hostname.endsWith(".hf.space")) parent.postMessage({ queryString: detail.shared.slice(1) }, HUB);
  });

  function onReady() {
    const frame = window.parentIFrame;
    // Gradio would make the frame as tall as its own panels, even hidden ones.
    delete window.parentIFrame;
    frame.autoResize(false);
    let seen = { scrollTop: 0, offsetTop: 0, windowHeight: innerHeight }, target;

    const top = () => seen.scrollTop - seen.offsetTop;
    const height = () => Math.ceil(document.body.getBoundingClientRect().height), fit = () => frame.size(height());
    function publish() {
      const sizes = { above: top(), below: innerHeight - top() - seen.windowHeight, screen: seen.windowHeight };
      for (const [name, size] of Object.entries(sizes)) {
        document.documentElement.style.setProperty(`--${name}`, `${Math.max(0, size)}px`);
      }
    }
    function scrollTo(y) {
      target = innerHeight === height() ? undefined : y;
      fit();
      frame.scrollToOffset(0, y);
    }

    Site.screen = { top, height: () => seen.windowHeight, scrollTo };
    frame.getPageInfo((info) => publish((seen = info)));
    const fitting = new ResizeObserver(fit);
    fitting.observe(document.body);
    addEventListener("resize", () => {
      publish();
      // The parent cannot scroll to a place before the frame has grown to hold it.
      if (target !== undefined) frame.scrollToOffset(0, target);
      target = undefined;
    });
    // The sign-in page opens in this frame, and does not resize it.
    document.addEventListener("click", ({ target: clicked }) => {
      if (!clicked.closest('a[href^="login/"]')) return;
      fitting.disconnect(); // A scroll bar would change this page's height before it has gone.
      parent.postMessage({ type: "SET_SCROLLING", enabled: true }, "*");
      frame.size(seen.windowHeight - seen.offsetTop);
    });
  }

  const src = document.body.dataset.resizer;
  if (!src) return;
  window.iFrameResizer = { onReady };
  document.head.append(Object.assign(document.createElement("script"), { src }));
})();
