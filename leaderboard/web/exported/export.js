/* Stands in for the server: finds the view that was rendered ahead of time, and has a board's rows arranged. */
window.Export = (() => {
  const FOREIGN = /^(_.*|utm_.*|logs|embed(ded)?|fbclid|gclid|ref(_src|_url)?|trk.*)$/;
  const received = {};
  let manifest, onShow;

  const keyOf = (parts) => parts.map(([name, value]) => `${name}=${value}`.toLowerCase()).sort().join("&");

  function fetchStored(name) {
    return received[name] ?? new Promise((resolve, reject) => {
      const script = Object.assign(document.createElement("script"), { src: `views/${name}.js` });
      script.onload = () => resolve(received[name]);
      script.onerror = () => reject(new Error("The site may have been updated: reload it."));
      document.head.append(script);
    });
  }

  const fetchFor = (index, parts) => fetchStored(index[keyOf(Object.entries(parts))]);

  async function load(address) {
    const parts = [...new URLSearchParams(address)].map(([name, value]) => [name.trim().toLowerCase(), value.trim()]);
    const asked = new Map(parts.filter(([name, value]) => value && !FOREIGN.test(name)));
    const implied = ["run", "model"].find((name) => asked.has(name)) ?? "leaderboard";
    const tab = asked.get("tab")?.toLowerCase() ?? implied;
    if (tab === "leaderboard") return loadBoard(asked.size ? asked : front(), []);

    // Parts that no exported view has are dropped, from the last.
    const others = [...asked].filter(([name]) => name !== "tab"), dropped = [];
    const stored = () => manifest.views[keyOf([["tab", tab], ...others])];
    while (!stored() && others.length) dropped.unshift(others.pop()[0]);
    if (!stored()) return loadBoard(front(), [`This link’s ${asked.has(tab) ? tab : "view"} is not here. Showing the leaderboard instead.`]);
    const notes = dropped.length ? [`This copy of the leaderboard has no use for the link’s ${dropped.join(", ")}.`] : [];
    return shown(await fetchStored(stored()), notes);
  }

  const front = () => new Map([["board", manifest.front]]);

  async function loadBoard(asked, notes) {
    const choice = Arranging.read(asked, manifest, notes);
    const [view, chart] = await Promise.all([choice.view, choice.chart].map((parts) => fetchFor(manifest.views, parts)));
    const arranged = shown(view, notes, (page) => Arranging.arrange(page, view, chart, choice));
    return { ...arranged, address: choice.address(), board: { view, choice } };
  }

  function shown(view, notes, change) {
    const page = Object.assign(document.createElement("div"), { innerHTML: view.html });
    change?.(page);
    const notices = notes.map((textContent) => Object.assign(document.createElement("p"), { className: "notice warning", textContent }));
    page.querySelector("#view").prepend(...notices);
    return { ...view, html: page.innerHTML };
  }

  async function download(event) {
    const kind = event.target.dataset?.format;
    if (!kind || !onShow) return;
    event.preventDefault();
    const { view, choice } = onShow;
    try {
      const ends = (await fetchFor(manifest.downloads, choice.file))[kind][choice.order];
      const pieces = { ...ends, rows: await fetchStored(ends.rows) };
      // Excel reads a CSV file as UTF-8 only if it starts with a byte order mark.
      const text = (kind === "csv" ? "\ufeff" : "") + Arranging.file(pieces, view, choice, manifest.mark);
      Site.save(new Blob([text]), `leaderboard-${choice.view.board}-${choice.view.category}.${kind}`);
    } catch (error) {
      Site.toast(`The file could not be made. ${error.message}`);
    }
  }

  /* The document comes with the front board, which must not be taken for the view that a link names. */
  async function mount(first) {
    const { style } = document.getElementById("site");
    if (location.search) style.visibility = "hidden";
    document.addEventListener("click", download);
    document.addEventListener("view", ({ detail }) => { onShow = detail.board; });
    Object.assign(Site, { load, assets: "static/" });
    await Site.mount(first, history.state?.address ?? location.search);
    style.visibility = "";
  }

  return { mount, start: (contents) => { manifest = contents; }, receive: (name, content) => { received[name] = content; } };
})();
