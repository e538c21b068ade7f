// Offers to take back a resolution, a snooze or an action on several conversations. The server knows what to restore.
import * as inbox from "./navigation.js";
import * as list from "./list.js";
import { request } from "../shared/requests.js";

const UNDO_MILLISECONDS = 10_000;
const notice = document.getElementById("undo");
const [what, whom, button] = notice.children;
let timer = null;

/** `token` is the server's answer to an undoable action. `url` is that of a thread to open again afterwards. */
export function offerUndo(token, { state, name, url }) {
  // With no token nothing has changed, and the earlier offer would seem to be about this action.
  notice.hidden = !token;
  what.textContent = notice.dataset[state] ?? notice.dataset.other;
  whom.textContent = name;
  button.onclick = async () => {
    notice.hidden = true;
    if ((await request(notice.dataset.url, new URLSearchParams({ token }))) === null) return;
    if (url) inbox.open({ pathname: url });
    else inbox.refresh();
    list.refresh();
  };
  clearTimeout(timer);
  timer = setTimeout(() => {
    notice.hidden = true;
  }, UNDO_MILLISECONDS);
}

function nameOf(ids) {
  if (ids.length > 1) return notice.dataset.many.replace("{n}", ids.length);
  return document.querySelector(ids.length ? `#row-${ids[0]} .row-name` : "#thread-heading h2")?.textContent ?? "";
}

// The button may be redrawn before its answer comes, so the request itself is watched.
document.addEventListener("htmx:configRequest", ({ detail: { elt, parameters } }) => {
  const closes = parameters.has("snooze") || ["resolved", "snoozed", "spam"].includes(parameters.get("state"));
  if (elt.closest("#bulk") || (closes && elt.closest("#thread-heading"))) parameters.set("undoable", "1");
});
document.addEventListener("htmx:beforeSend", ({ detail: { requestConfig, xhr } }) => {
  const { parameters } = requestConfig;
  if (!parameters.has("undoable")) return;
  const state = parameters.has("snooze") ? "snoozed" : parameters.get("state");
  const name = nameOf(parameters.getAll("thread"));
  xhr.addEventListener("load", () => {
    if (xhr.status < 300) offerUndo(xhr.responseText, { state, name });
  });
});
