// The list of conversations: only the chunks near the screen hold their rows.
import { oneAtATime } from "../shared/live_stream.js";
import { parseHtml, request } from "../shared/requests.js";
import * as ticks from "./selection.js";

const scroller = document.getElementById("list-scroller");
const rows = () => document.getElementById("rows");
const rowOf = (id) => document.getElementById(`row-${id}`);
const putAway = new WeakMap();
const REDRAW_MILLISECONDS = 60_000;
let selectedId = null;
// The rows that stood around the selected one, for when that has left the list.
let neighbours = { [-1]: [], [1]: [] };
let shownQuery = query();
let drawnAt = Date.now();
let isBehind = false;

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
  rowOf(id)?.setAttribute("aria-current", "true");
  if (rowOf(id)) neighbours = around(id);
  ticks.show();
}

function around(id) {
  const ids = [...scroller.querySelectorAll(".line")].map((line) => line.dataset.id);
  const place = ids.indexOf(id);
  return { [-1]: ids.slice(0, Math.max(place, 0)).reverse(), [1]: ids.slice(place + 1) };
}

export const focusedId = () => document.activeElement.closest(".line")?.dataset.id;

/** The row below (1) or above (-1) the selected or the focused one. */
export function neighbour(step) {
  const from = selectedId ?? focusedId();
  if (!from) return linesOnScreen()[0]?.querySelector(".row");
  const ids = (rowOf(from) ? around(from) : neighbours)[step];
  return ids.map(rowOf).find((row) => row?.matches(":not(.gone)"));
}

export function focusNear(id) {
  (rowOf(id) ?? [...neighbours[1], ...neighbours[-1]].map(rowOf).find(Boolean))?.focus();
}

function linesOnScreen() {
  const { top, bottom } = scroller.getBoundingClientRect();
  const isShown = (box) => box.bottom > top + 1 && box.top < bottom;
  return [...scroller.querySelectorAll(".line")].filter((line) => isShown(line.getBoundingClientRect()));
}

function replaceKeepingFocus(old, fresh) {
  const { id } = old.contains(document.activeElement) ? document.activeElement : {};
  if (id && focusedId() && !selectedId) neighbours = around(focusedId());
  old.replaceWith(fresh);
  if (id && document.getElementById(id)) document.getElementById(id).focus({ preventScroll: true });
  else if (id) focusNear(null);
}

/** Far down the list, or while some are ticked, rows change where they stand and none moves. */
const mustHoldStill = () => scroller.scrollTop > scroller.clientHeight || ticks.any();

export const refresh = oneAtATime(() => ((isBehind = mustHoldStill()) ? patchRowsOnScreen() : redraw()));

async function patchRowsOnScreen() {
  const lines = linesOnScreen();
  const parameters = new URLSearchParams(query());
  for (const line of lines) parameters.append("only", line.dataset.id);
  const html = lines.length && (await request(`${rows().dataset.url}?${parameters}`));
  if (!html) return;
  const fresh = parseHtml(html);
  for (const line of lines.filter((each) => each.isConnected)) {
    const row = fresh.getElementById(`row-${line.dataset.id}`);
    if (row) replaceKeepingFocus(line.querySelector(".row"), row);
    else line.querySelector(".row").classList.add("gone");
  }
  drawnAt = 0;
  select(selectedId);
}

async function redraw() {
  const shown = rows();
  const parameters = new URLSearchParams(query());
  // Times such as "2 min" grow stale even when nothing else changes.
  if (Date.now() - drawnAt < REDRAW_MILLISECONDS) parameters.set("seen", shown.dataset.fingerprint);
  const html = await request(`${shown.dataset.url}?${parameters}`);
  // A row that is replaced between press and release loses its click.
  if (scroller.matches(":active")) return void refresh();
  if (!html || !shown.isConnected) return;
  if (mustHoldStill()) return void refresh();
  const fresh = parseHtml(html);
  const banners = document.getElementById("banners");
  if (banners.innerHTML !== fresh.getElementById("banners").innerHTML) banners.innerHTML = fresh.getElementById("banners").innerHTML;
  keepingPlace(() => replaceKeepingFocus(shown, fresh.getElementById("rows")));
  drawnAt = Date.now();
  htmx.process(rows());
  adoptChunks();
}

/** Scrolls by as much as most of the rows on screen have moved, since some leap to the top. */
function keepingPlace(change) {
  const { scrollTop } = scroller;
  const before = linesOnScreen().map((line) => [line.dataset.id, line.offsetTop]);
  change();
  const moves = before.filter(([id]) => rowOf(id)).map(([id, top]) => rowOf(id).parentElement.offsetTop - top);
  if (scrollTop) scroller.scrollTop = scrollTop + (moves.sort((one, other) => one - other)[moves.length >> 1] ?? 0);
}

scroller.addEventListener("scrollend", () => isBehind && refresh());
document.addEventListener("unticked", () => isBehind && refresh());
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
