// Keeps the address, the list and the open thread in step.
import { Composer } from "./composer.js";
import * as list from "./list.js";
import { follow } from "./live.js";
import { request } from "./requests.js";
import { Thread } from "./thread.js";

// Besides the hints: for one that was lost, and for times such as "2 min".
const POLL_MILLISECONDS = 30_000;
const pane = document.getElementById("pane");
const listPath = document.getElementById("filters").getAttribute("action");
let thread = null;
let latestOpening = 0;

function adoptPane() {
  const element = pane.querySelector(".thread");
  thread?.close();
  thread = element && new Thread(element, showThreadInAddress);
  if (thread) new Composer(element.querySelector(".composer"), thread);
  showThreadInAddress();
}

/** A merge can move the open thread to another id. */
function showThreadInAddress() {
  history.replaceState(null, "", (thread?.url ?? listPath) + list.query());
  list.select(thread?.id);
  const name = pane.querySelector("h2")?.textContent ?? document.querySelector(".inbox").dataset.title;
  document.title = `${name} · Conversas`;
}

async function open(path, { push }) {
  const opening = ++latestOpening;
  const html = path === listPath ? "" : await request(path + list.query());
  if (html === null || opening !== latestOpening) return;
  if (push && path !== location.pathname) history.pushState(null, "", path + list.query());
  pane.innerHTML = html;
  delete pane.dataset.panelOpen;
  htmx.process(pane);
  adoptPane();
  thread?.refresh(); // A hint may have come while it was loading.
}

function refresh() {
  if (document.hidden) return;
  thread?.refresh();
  list.refresh();
}

document.addEventListener("click", (event) => {
  if (event.target.closest("[data-toggle-panel]")) pane.toggleAttribute("data-panel-open");
  const link = event.target.closest("a.row, a[data-close-thread]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  open(link.pathname, { push: true });
});

document.addEventListener("filtered", ({ detail }) => {
  const address = location.pathname + list.query();
  // Typing a word should leave one step to go back, not one for each letter.
  if (detail.refinesSearch) history.replaceState(null, "", address);
  else history.pushState(null, "", address);
});

addEventListener("popstate", () => {
  if (location.search === list.query()) open(location.pathname, { push: false });
  else location.reload();
});

// Deferred, so that the form or menu that caused it has closed.
document.addEventListener("changed", () => setTimeout(refresh));
document.addEventListener("visibilitychange", refresh);
setInterval(refresh, POLL_MILLISECONDS);
adoptPane();

const { stream } = document.querySelector(".inbox").dataset;
follow(stream, () => request(stream), (subjects) => {
  if (document.hidden) return;
  if (subjects.includes("") || subjects.includes(thread?.id)) thread?.refresh();
  list.refresh();
});
