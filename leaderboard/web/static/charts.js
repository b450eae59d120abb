/* Draws each <div data-figure> with Plotly, in a view or a panel, and saves it as a figure fit for print.

   A point whose `customdata` is an address, such as "?tab=run", opens it when clicked.
*/
(() => {
  const PRINT = { width: 880, font: "Helvetica, Arial, sans-serif", size: 13, ink: "#111111", line: "#d9dde3" };
  const MARGIN = 12, LEADING = 17, PNG_SCALE = 3, LONGEST_PNG_SIDE = 16000;
  const drawn = new WeakMap();
  let plotly, spare = [];

  const charts = () => [...document.querySelectorAll("[data-figure]")];

  function loadPlotly() {
    return (plotly ??= new Promise((resolve, reject) => {
      const script = Object.assign(document.createElement("script"), { src: Site.assets + "plotly.min.js" });
      script.onload = resolve;
      script.onerror = () => reject((plotly = undefined));
      document.head.append(script);
    }));
  }

  async function draw(element, figure, { ink, line, font, size }, config) {
    const { data, layout } = JSON.parse(figure), axis = { gridcolor: line, zerolinecolor: line, linecolor: line };
    layout.template = {
      layout: { font: { color: ink, family: font, size }, xaxis: axis, yaxis: axis },
      data: Object.fromEntries(["bar", "scatter"].map((type) => [type, [{ error_x: { color: ink }, error_y: { color: ink } }]])),
    };
    await Plotly.react(element, data, layout, config);
    if (element.isConnected) declutter(element);
  }

  async function drawAll() {
    if (!charts().length) return;
    try {
      await loadPlotly();
    } catch {
      return Site.toast("The charts could not be loaded. Reload the page to try again.");
    }
    for (const chart of charts()) {
      const style = getComputedStyle(chart), { figure } = chart.dataset;
      const [ink, line] = ["--ink", "--line"].map((name) => style.getPropertyValue(name).trim());
      if (!chart.isConnected || (chart.hasChildNodes() && drawn.get(chart) === ink + figure)) continue;
      // Gradio updates a panel by emptying the elements that it has.
      if (!chart.hasChildNodes()) Plotly.purge(chart);
      drawn.set(chart, ink + figure);
      const look = { ink, line, font: style.fontFamily, size: chart.clientWidth < 480 ? 10 : 12 };
      await draw(chart, figure, look, { responsive: true, displayModeBar: false });
      if (!chart.isConnected) continue;
      chart.removeAllListeners("plotly_afterplot");
      chart.removeAllListeners("plotly_click");
      chart.on("plotly_afterplot", () => declutter(chart));
      chart.on("plotly_click", ({ points: [{ customdata }] }) => String(customdata).startsWith("?") && Site.go(customdata));
    }
  }

  /* Puts each point's label above, below or beside it, wherever it covers nothing. One with no such place is hidden. */
  function declutter(chart) {
    const box = (element) => element.getBoundingClientRect();
    const touch = (a, b) => a.left < b.right + 2 && b.left < a.right + 2 && a.top < b.bottom && b.top < a.bottom;
    const labels = [...chart.querySelectorAll(".scatterlayer .trace")].flatMap((trace) => {
      const points = trace.querySelectorAll(".point");
      return [...trace.querySelectorAll(".textpoint")].flatMap((label, at) => (points[at] ? [[label, box(points[at])]] : []));
    });
    for (const [label] of labels) label.removeAttribute("transform");
    const frame = box(chart), taken = [...chart.querySelectorAll(".point, .xtick, .ytick, .legend")].map(box);
    const free = (place) => place.left >= frame.left && place.right <= frame.right && !taken.some((other) => touch(place, other));
    for (const [label, point, { x, y, width, height }] of labels.map((pair) => [...pair, box(pair[0])])) {
      const beside = point.top + (point.height - height) / 2;
      const corners = [[x, point.top - height - 1], [x, point.bottom + 1], [point.right + 3, beside], [point.left - width - 3, beside]];
      const place = corners.map((corner) => new DOMRect(...corner, width, height)).find(free);
      label.setAttribute("visibility", place ? "visible" : "hidden");
      if (!place) continue;
      label.setAttribute("transform", `translate(${place.x - x} ${place.y - y})`);
      taken.push(place);
    }
  }

  /* Saving */

  function lines(text) {
    const pen = Object.assign(document.createElement("canvas").getContext("2d"), { font: `${PRINT.size}px ${PRINT.font}` });
    const found = [];
    for (const word of text.split(/\s+/)) {
      const fits = found.length && pen.measureText(`${found.at(-1)} ${word}`).width <= PRINT.width - 2 * MARGIN;
      found.push(fits ? `${found.pop()} ${word}` : word);
    }
    return found;
  }

  /* The chart at a fixed width, dark on white whatever the screen's theme, above its caption. */
  async function printed(chart) {
    await loadPlotly();
    const sheet = document.body.appendChild(document.createElement("div"));
    sheet.style.cssText = `position: fixed; top: 0; left: -9999px; width: ${PRINT.width}px`;
    await draw(sheet, chart.dataset.figure, PRINT, { staticPlot: true });
    const svg = new DOMParser().parseFromString(Plotly.Snapshot.toSVG(sheet), "image/svg+xml").documentElement;
    Plotly.purge(sheet);
    sheet.remove();

    const node = (tag, attributes, textContent = "") => {
      const made = Object.assign(document.createElementNS(svg.namespaceURI, tag), { textContent });
      for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
      return made;
    };
    const sentences = [chart.ariaLabel, chart.dataset.protocol].filter(Boolean).map((text) => text.trim().replace(/\.?$/, "."));
    const caption = lines(sentences.join(" ")), top = Number(svg.getAttribute("height")) + MARGIN;
    const { width } = PRINT, height = top + LEADING * caption.length + MARGIN;
    const type = { x: MARGIN, "font-family": PRINT.font, "font-size": PRINT.size, fill: PRINT.ink };
    svg.prepend(node("title", {}, sentences.join(" ")), node("rect", { width, height, fill: "#ffffff" }));
    svg.append(...caption.map((line, at) => node("text", { ...type, y: top + LEADING * (at + 0.8) }, line)));
    svg.setAttribute("height", height);
    svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    return new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
  }

  async function png(svg) {
    const image = Object.assign(new Image(), { src: URL.createObjectURL(svg) });
    await image.decode();
    const scale = Math.min(PNG_SCALE, LONGEST_PNG_SIDE / image.height);
    const canvas = Object.assign(document.createElement("canvas"), { width: image.width * scale, height: image.height * scale });
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    URL.revokeObjectURL(image.src);
    return new Promise((resolve) => canvas.toBlob(resolve, "image/png"));
  }

  document.addEventListener("click", async ({ target }) => {
    const kind = target.dataset?.save;
    if (!kind) return;
    const chart = target.parentElement.previousElementSibling;
    const name = chart.ariaLabel.split(/[.:] /)[0].toLowerCase().match(/[a-z0-9]+/g)?.slice(0, 8).join("-") ?? "chart";
    try {
      const svg = await printed(chart);
      Site.save(kind === "png" ? await png(svg) : svg, `${name}.${kind}`);
    } catch {
      Site.toast("The chart could not be saved. Reload the page and try again.");
    }
  });

  /* A view that refreshes itself draws into its old charts, which would otherwise blink. */
  document.addEventListener("leaving", ({ target, detail }) => {
    spare = [...target.querySelectorAll(".js-plotly-plot")];
    if (!detail.quiet) spare.splice(0).forEach((chart) => Plotly.purge(chart));
  });
  document.addEventListener("view", ({ target }) => {
    const fresh = target.querySelectorAll("[data-figure]");
    spare.splice(0).forEach((old, at) => {
      if (!fresh[at]) return Plotly.purge(old);
      for (const { name, value } of fresh[at].attributes) if (name !== "class") old.setAttribute(name, value);
      fresh[at].replaceWith(old);
    });
    drawAll();
  });
  document.addEventListener("panel", drawAll);
  new MutationObserver(drawAll).observe(document.body, { attributeFilter: ["class"] });
})();
