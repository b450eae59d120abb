/* Gradio draws the forms that take uploads. Its scripts are large, so they load once a view names a panel. */
(() => {
  const wantsApi = new URLSearchParams(location.search).get("view") === "api";
  const style = document.head.appendChild(document.createElement("style"));
  let started = false;

  function start(holder) {
    started = true;
    window.__gradio_mode__ = "app";
    const app = document.createElement("gradio-app");
    // As an embedded app it leaves the title alone, and lays no banner from the Hub over the page.
    for (const name of ["container", "info"]) app.setAttribute(name, "false");
    app.setAttribute("eager", "true");
    app.setAttribute("initial_height", "0px");
    new MutationObserver(() => {
      if (app.querySelector("[data-figure]:empty")) app.dispatchEvent(new Event("panel", { bubbles: true }));
    }).observe(app, { childList: true, subtree: true });
    const script = Object.assign(document.createElement("script"), { type: "module", src: holder.dataset.script });
    script.onerror = () => { holder.firstElementChild.textContent = "The form could not be loaded. Reload the page."; };
    holder.append(app, script);
  }

  document.addEventListener("view", ({ detail: { panel } }) => {
    const holder = document.getElementById("panels");
    holder.hidden = !panel && !wantsApi;
    style.textContent = `#panels .side-panel:not(.panel-${panel}) { display: none; }`;
    if (holder.hidden || started) return;
    // Gradio opens its page on the API if it finds this in the address.
    if (wantsApi) history.replaceState(history.state, "", `${location.search}&view=api`);
    start(holder);
  });
})();
