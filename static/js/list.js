// The list of conversations: only the chunks near the screen hold their rows.
import { parseHtml, request } from "./requests.js";

const scroller = document.getElementById("list-scroller");
const rows = () => document.getElementById("rows");
const putAway = new WeakMap();
const REDRAW_MILLISECONDS = 60_000;
const BETWEEN_REFRESHES_MILLISECONDS = 300;
let selectedId = null;
let shownQuery = query();
let drawnAt = Date.now();
let refreshing = false;
let isStale = false;

const nearScreen = new IntersectionObserver(
  (sightings) => {
    for (const { target: chunk, isIntersecting } of sightings) {
      if (isIntersecting) fill(chunk);
      else if (!chunk.contains(document.activeElement)) empty(chunk);
    }
  },
  { root: scroller, rootMargin: "3000px 0px" },
);

function empty(chunk) {
  if (putAway.has(chunk)) return;
  chunk.style.height = `calc(${chunk.children.length} * var(--row))`;
  putAway.set(chunk, chunk.innerHTML);
  chunk.replaceChildren();
}

function fill(chunk) {
  if (!putAway.has(chunk)) return;
  chunk.innerHTML = putAway.get(chunk);
  putAway.delete(chunk);
  select(selectedId);
}

function adoptChunks() {
  nearScreen.disconnect();
  for (const chunk of scroller.querySelectorAll(".chunk")) nearScreen.observe(chunk);
  select(selectedId);
}

export function query() {
  return rows().dataset.query;
}

export function select(id) {
  selectedId = id;
  for (const row of scroller.querySelectorAll("[aria-current]")) row.removeAttribute("aria-current");
  document.getElementById(`row-${id}`)?.setAttribute("aria-current", "true");
}

function replaceKeepingFocus(old, fresh) {
  const focusedId = old.contains(document.activeElement) && document.activeElement.id;
  old.replaceWith(fresh);
  if (focusedId) document.getElementById(focusedId)?.focus({ preventScroll: true });
}

export function replaceRow(html) {
  const fresh = parseHtml(html).firstElementChild;
  const old = document.getElementById(fresh.id);
  if (old) replaceKeepingFocus(old, fresh);
  select(selectedId);
}

/** Rows are only redrawn at the top of the list: further down they would move under the reader. */
export async function refresh() {
  isStale = refreshing;
  if (refreshing) return;
  const shown = rows();
  const parameters = new URLSearchParams(query());
  // Times such as "2 min" grow stale even when nothing else changes.
  if (Date.now() - drawnAt < REDRAW_MILLISECONDS) parameters.set("seen", shown.dataset.fingerprint);
  refreshing = true;
  const html = await request(`${shown.dataset.url}?${parameters}`);
  refreshing = false;
  if (isStale) setTimeout(refresh, BETWEEN_REFRESHES_MILLISECONDS);
  if (!html || !shown.isConnected) return;
  const fresh = parseHtml(html);
  for (const id of ["views", "banners"]) replaceKeepingFocus(document.getElementById(id), fresh.getElementById(id));
  if (scroller.scrollTop > scroller.clientHeight) return;
  replaceKeepingFocus(shown, fresh.getElementById("rows"));
  drawnAt = Date.now();
  htmx.process(rows());
  adoptChunks();
}

scroller.addEventListener("htmx:afterSettle", () => {
  adoptChunks();
  if (query() === shownQuery) return;
  const [before, after] = [shownQuery, query()].map((text) => new URLSearchParams(text).get("search"));
  shownQuery = query();
  scroller.scrollTop = 0;
  const refinesSearch = Boolean(before && after && before !== after);
  document.dispatchEvent(new CustomEvent("filtered", { detail: { refinesSearch } }));
});
adoptChunks();
