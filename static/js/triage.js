// Working through the list: the inbox's keys, resolve-and-next with its undo, and mark as unread.
import * as inbox from "./inbox.js";
import { bind, pressControlOf, takesText } from "./keys.js";
import * as list from "./list.js";
import { request } from "./requests.js";
import * as ticks from "./ticks.js";

const UNDO_MILLISECONDS = 10_000;
const resolved = document.getElementById("resolved");
const act = async (url, change) => (await request(`${url}/act`, new URLSearchParams(change))) !== null;
let undoTimer = null;
let isResolving = false;

function move(step) {
  const row = list.neighbour(step);
  row?.scrollIntoView({ block: "nearest" });
  if (row && inbox.thread) inbox.open(row);
  else row?.focus();
}

async function resolveAndGoOn() {
  if (isResolving) return;
  isResolving = true;
  const { url } = inbox.thread;
  const name = document.querySelector("#thread-heading h2").textContent;
  const next = list.neighbour(1) ?? list.neighbour(-1);
  if (await act(url, { state: "resolved" })) {
    offerUndo(url, name);
    await (next ? inbox.open(next) : inbox.close());
    list.refresh();
  }
  isResolving = false;
}

function offerUndo(url, name) {
  resolved.querySelector("bdi").textContent = name;
  resolved.querySelector("button").onclick = async () => {
    resolved.hidden = true;
    if (await act(url, { state: "open" })) inbox.open({ pathname: url });
  };
  resolved.hidden = false;
  clearTimeout(undoTimer);
  undoTimer = setTimeout(() => (resolved.hidden = true), UNDO_MILLISECONDS);
}

/** Leaves first, since an open thread marks itself as read. */
async function markUnread() {
  const { thread } = inbox;
  await inbox.close();
  await thread.reading;
  await act(thread.url, { mark: "unread" });
  list.refresh();
}

/** What is typed while the thread loads goes into the message: as shortcuts, an "e" would resolve it. */
async function startWriting(key) {
  const loaded = new AbortController();
  let typed = "";
  addEventListener("keydown", (event) => {
    if (event.key.length > 1 || event.ctrlKey || event.metaKey) return;
    typed += event.key;
    event.preventDefault();
  }, { capture: true, signal: loaded.signal });
  await inbox.opened;
  if (!inbox.thread && list.focusedId()) await inbox.open(document.getElementById(`row-${list.focusedId()}`));
  loaded.abort();
  if (pressControlOf(key) && typed) document.execCommand("insertText", false, typed);
}

function leave({ target }) {
  const messages = document.querySelector(".thread-scroller");
  if (takesText(target)) (messages ?? list.neighbour(1))?.focus();
  else if (ticks.any()) ticks.clear();
  else if (messages) inbox.close();
  else return false;
}

bind("j", () => move(1));
bind("k", () => move(-1));
bind("Escape", leave);
bind("x", () => {
  const id = inbox.thread?.id ?? list.focusedId();
  if (id) ticks.toggle(id);
});
// These wait for a thread that is on its way, so that they never act on the one before it.
for (const key of "easu") {
  bind(key, async () => {
    await inbox.opened;
    if (!inbox.thread && !ticks.any() && list.focusedId()) ticks.toggle(list.focusedId());
    pressControlOf(key);
  });
}
for (const key of "rn") {
  bind(key, () => void startWriting(key));
}

document.getElementById("search").addEventListener("keydown", (event) => {
  if (event.key === "ArrowDown") (event.preventDefault(), document.querySelector(".row")?.focus());
});
document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-resolve-and-next]")) resolveAndGoOn();
  if (target.matches("[data-mark-unread]")) markUnread();
});
