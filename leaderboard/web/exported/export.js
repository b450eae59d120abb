/* Stands in for the server: finds the view that was rendered ahead of time, then sorts and filters its rows. */
window.Export = (() => {
  const FILTERS = ["weights", "source", "input"];
  const ARRANGING = ["sort", "reverse", "search", ...FILTERS];
  const received = {};
  let manifest;

  function fetchView(file) {
    return received[file] ?? new Promise((resolve, reject) => {
      const script = Object.assign(document.createElement("script"), { src: file });
      script.onload = () => resolve(received[file]);
      script.onerror = () => reject(new Error("The site may have been updated: reload it."));
      document.head.append(script);
    });
  }

  async function load(query) {
    const asked = new URLSearchParams(query), kept = new URLSearchParams(), notes = [];
    const choice = (name) => {
      const options = manifest.options[name], wanted = asked.get(name);
      const found = options.find((option) => option.toLowerCase() === wanted?.toLowerCase());
      if (found) kept.set(name, found);
      else if (wanted) notes.push(`This link’s ${name} “${wanted}” is not in this copy of the leaderboard.`);
      return found ?? options[0];
    };
    const tab = choice("tab");
    let file = manifest.files[tab === "about" ? tab : `${tab}/${asked.get(tab)}`];
    if (file) {
      if (asked.get(tab)) kept.set(tab, asked.get(tab));
      return shown(await fetchView(file), kept, notes);
    }
    if (tab !== "leaderboard") notes.push(`This link’s ${tab} is not here. Showing the leaderboard instead.`);
    kept.set("tab", "leaderboard");
    const [board, category, sort, chart] = ["board", "category", "sort", "chart"].map(choice);
    kept.set("board", board);
    const metric = manifest.metrics.includes(sort) ? sort : manifest.metrics[0];
    const key = ["leaderboard", board, category, metric, chart, ...(chart === "scatter" ? [choice("against")] : [])].join("/");
    FILTERS.forEach(choice);
    for (const name of ["search", "reverse", "reference"]) if (asked.get(name)) kept.set(name, asked.get(name));
    file = (kept.has("reference") && manifest.files[`${key}/1`]) || manifest.files[key];
    const view = await fetchView(file);
    return shown(view, kept, notes, (page) => arrange(page, view, kept, sort));
  }

  function shown(view, kept, notes, change) {
    const page = Object.assign(document.createElement("div"), { innerHTML: view.html });
    change?.(page);
    for (const textContent of notes) {
      page.querySelector("#view").prepend(Object.assign(document.createElement("p"), { className: "notice warning", textContent }));
    }
    return { ...view, html: page.innerHTML, address: `?${kept}` };
  }

  function arrange(page, view, kept, sort) {
    const reverse = kept.has("reverse"), words = (kept.get("search") ?? "").toLowerCase().split(/\s+/);
    const passes = (row) => words.every((word) => row.model.toLowerCase().includes(word))
      && FILTERS.every((name) => !kept.has(name) || kept.get(name) === row[name]);
    const ids = view.orders[sort][Number(reverse)].filter((id) => passes(view.rows[id]));

    const body = page.querySelector("#board-table tbody"), divider = body.querySelector(".divider");
    const lines = new Map([...body.children].map((line) => [line.dataset.id, line]));
    body.replaceChildren(...ids.map((id) => lines.get(id)));
    lines.get(ids.find((id) => view.rows[id].reference) ?? "")?.before(divider);
    page.querySelector("#no-rows").hidden = ids.length > 0;
    const chart = page.querySelector("[data-figure]");
    if (!ids.length) page.querySelector(".board").remove();
    else if (chart && kept.get("chart") !== "scatter") arrangeChart(chart, [...lines.keys()].filter(Boolean), ids);

    const edit = (link, changes) => {
      const query = new URLSearchParams(link.getAttribute("href"));
      for (const [name, value] of Object.entries(changes)) value ? query.set(name, value) : query.delete(name);
      link.setAttribute("href", `?${query}`);
    };
    const current = Object.fromEntries(ARRANGING.map((name) => [name, kept.get(name)]));
    page.querySelectorAll(".pills a, [data-sort] a").forEach((link) => edit(link, current));
    for (const header of page.querySelectorAll("[data-sort]")) {
      const name = header.dataset.sort;
      edit(header.querySelector("a"), { sort: name, reverse: name === sort && !reverse ? "1" : null });
      header.ariaSort = name !== sort ? null : reverse !== (name === "model") ? "ascending" : "descending";
    }
    page.querySelector("#field-search").setAttribute("value", kept.get("search") ?? "");
    for (const name of FILTERS) {
      page.querySelector(`#field-${name} [value="${kept.get(name) ?? ""}"]`)?.setAttribute("selected", "");
    }
  }

  /* Every list in these figures has one item for each row, so picking the rows picks the items. */
  function arrangeChart(chart, before, after) {
    const figure = JSON.parse(chart.dataset.figure), { layout } = figure;
    const places = after.map((id) => before.indexOf(id));
    const pick = (holder, ...names) => {
      for (const name of names) if (Array.isArray(holder?.[name])) holder[name] = places.map((at) => holder[name][at]);
    };
    for (const trace of figure.data) {
      pick(trace, "y", "hovertext", ...(trace.type === "heatmap" ? ["z", "text"] : ["x", "base"]));
      pick(trace.error_x, "array", "arrayminus");
    }
    pick(layout.yaxis, "categoryarray", "tickvals", "ticktext");
    layout.yaxis.range = [after.length - 0.5, -0.5];
    const margins = layout.margin.t + layout.margin.b;
    layout.height = margins + ((layout.height - margins) * after.length) / before.length;
    chart.style.height = `${layout.height}px`;
    chart.dataset.figure = JSON.stringify(figure);
  }

  return {
    receive: (file, view) => { received[file] = view; },
    start: (contents) => { manifest = contents; },
    mount: (first) => Object.assign(Site, { load, assets: "static/" }).mount(first, location.search || first.address),
  };
})();
