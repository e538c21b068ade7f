// The chat inside the frame. The page around it keeps the visitor's token and says who is signed in.
import { follow } from "../js/shared/live_stream.js";
import { element, render, words } from "./render.js";

const [scroller, list, outbox, problem, older] = ["scroller", "items", "outbox", "problem", "older"].map((id) => document.getElementById(id));
const { say, details, rating } = document.forms;
let session = null;
let started = null;
let siteOrigin = null;
let isOpen = false;
let stopFollowing = null;
let queue = Promise.resolve();
let sending = Promise.resolve();
let unread = [];

const inTurn = (step) => (queue = queue.then(step).catch(reportError));
const tellSite = (message) => parent.postMessage(message, siteOrigin);

async function call(path, body, { quietly = false } = {}) {
  const init = { headers: { Authorization: `Bearer ${session?.token}` }, credentials: "omit" };
  if (body) Object.assign(init, { method: "POST", body: body instanceof FormData ? body : JSON.stringify(body) });
  let trouble = words.offline;
  try {
    const response = await fetch(`${location.pathname}/${path}`, init);
    const answer = await response.json();
    if (response.ok) return quietly || (problem.hidden = true), answer;
    trouble = answer.error.message;
    // A signed-in visitor's token lasts a day.
    if (response.status === 401 && path !== "session") inTurn(() => begin(started));
  } catch {}
  if (!quietly) Object.assign(problem, { textContent: trouble, hidden: false });
  return null;
}

function adopt(answer) {
  session = answer;
  if (answer.keep) tellSite({ keep: (started.token = answer.keep) });
  for (const [name, value] of Object.entries(answer.profile)) details.elements[name].value = value;
}

async function begin(start) {
  started = start;
  const before = session?.visitorId;
  const answer = await call("session", start);
  if (answer?.visitorId !== before) {
    stopFollowing?.();
    session = null;
    list.replaceChildren();
    if (before) outbox.replaceChildren();
  }
  if (!answer) return;
  adopt(answer);
  if (answer.visitorId === before) return;
  const getUrl = async () => (await call("stream", null, { quietly: true }))?.url;
  stopFollowing = follow(`conversas ${answer.visitorId}`, getUrl, () => inTurn(refresh));
}

function keepingEnd(change) {
  const wasAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
  change();
  if (wasAtEnd) scroller.scrollTop = scroller.scrollHeight;
}

async function refresh() {
  const page = session && (await call("items", null, { quietly: true }));
  if (!page) return;
  keepingEnd(() => {
    if (!page.items.some((item) => document.getElementById(item.id))) {
      list.replaceChildren();
      showOlderButton(page);
    }
    let next = null;
    for (const item of page.items.toReversed()) {
      let row = document.getElementById(item.id);
      if (row?.dataset.revision !== String(item.revision)) {
        row?.remove();
        list.insertBefore((row = render(item)), next);
      }
      next = row;
      document.getElementById(`sending-${item.clientId}`)?.remove();
    }
    const last = page.items.findLast((item) => item.type === "message" || item.parts[0].eventType?.match(/^re/));
    rating.hidden = last?.type !== "event" || last.parts[0].eventType !== "resolved";
  });
  unread = page.items.filter((item) => item.unread).map((item) => item.id);
  await markRead();
}

async function markRead() {
  if (unread.length && isOpen && !document.hidden && (await call("read", { ids: unread }, { quietly: true }))) unread = [];
  tellSite({ unread: unread.length });
}

function showOlderButton(page) {
  older.hidden = !page.nextCursor;
  older.value = page.nextCursor;
}

function send(text, file) {
  const body = new FormData();
  // The same id on a second try keeps the message from being stored twice.
  const clientId = crypto.getRandomValues(new Uint32Array(3)).join("-");
  for (const [name, value] of Object.entries({ clientId, text, file })) if (value) body.append(name, value);
  const row = element("li", "mine", "", { id: `sending-${clientId}`, dir: "" });
  const state = element("button", "link soft", "", { type: "button" });
  row.append(element("p", "bubble text", text || file.name), state);
  outbox.append(row);
  scroller.scrollTop = scroller.scrollHeight;
  state.onclick = () => {
    Object.assign(state, { textContent: words.sending, disabled: true });
    sending = sending.then(async () => {
      await (session ? queue : inTurn(() => session || begin(started)));
      if (session && (await call("messages", body))) inTurn(refresh);
      else Object.assign(state, { textContent: words.retry, disabled: false });
    });
  };
  state.click();
}

say.addEventListener("submit", (event) => {
  event.preventDefault();
  if (say.elements.text.value.trim()) send(say.elements.text.value.trim());
  say.reset();
});
say.elements.text.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  say.requestSubmit();
});
say.elements.attach.addEventListener("click", () => say.elements.file.click());
say.elements.file.addEventListener("change", ({ target }) => {
  for (const file of target.files) send("", file);
  target.value = "";
});
details.addEventListener("submit", async (event) => {
  event.preventDefault();
  const answer = await call("profile", Object.fromEntries(new FormData(details)));
  if (!answer) return;
  adopt(answer);
  details.closest("details").open = false;
});
rating.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (await call("feedback", { rating: Number(rating.elements.rating.value), comment: rating.elements.comment.value })) rating.reset();
  inTurn(refresh);
});
older.addEventListener("click", () =>
  inTurn(async () => {
    const page = await call(`items?before=${older.value}`);
    if (!page) return;
    const below = scroller.scrollHeight - scroller.scrollTop;
    list.prepend(...page.items.filter((item) => !document.getElementById(item.id)).map(render));
    showOlderButton(page);
    scroller.scrollTop = scroller.scrollHeight - below;
  }),
);
document.getElementById("close").addEventListener("click", () => tellSite({ close: true }));
document.addEventListener("keydown", (event) => event.key === "Escape" && tellSite({ close: true }));
document.addEventListener("visibilitychange", () => inTurn(refresh));

addEventListener("message", ({ source, origin, data }) => {
  if (source !== parent || !("isOpen" in Object(data))) return;
  siteOrigin = origin;
  isOpen = data.isOpen;
  if (data.start) inTurn(() => begin(data.start));
  if (!isOpen) return;
  scroller.scrollTop = scroller.scrollHeight;
  if (matchMedia("(pointer: fine)").matches) say.elements.text.focus();
  inTurn(markRead);
});
parent.postMessage({ ready: true }, "*");
