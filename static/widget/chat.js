// The chat inside the frame. The page around it keeps the visitor's token and says who is signed in.
import { follow } from "../js/shared/live_stream.js";
import { element, render, words } from "./render.js";

const scroller = document.getElementById("scroller");
const list = document.getElementById("items");
const outbox = document.getElementById("outbox");
const problem = document.getElementById("problem");
const older = document.getElementById("older");
const { say, details, rating } = document.forms;
let session = null;
let started = null;
let siteOrigin = null;
let isOpen = false;
let stopFollowing = null;
let queue = Promise.resolve();
let sending = Promise.resolve();
let unread = [];

/** Runs `step` after the steps that came before it, so that two of them never change the list at once. */
function inTurn(step) {
  queue = queue.then(step).catch(reportError);
  return queue;
}

const tellSite = (message) => parent.postMessage(message, siteOrigin);

async function call(path, body, { quietly = false } = {}) {
  const init = { headers: { Authorization: `Bearer ${session?.token}` }, credentials: "omit" };
  if (body) {
    init.method = "POST";
    init.body = body instanceof FormData ? body : JSON.stringify(body);
  }
  let trouble = words.offline;
  try {
    const response = await fetch(`${location.pathname}/${path}`, init);
    const answer = await response.json();
    if (response.ok) {
      if (!quietly) problem.hidden = true;
      return answer;
    }
    trouble = answer.error.message;
    // A signed-in visitor's token expires after a day, and a new session replaces it.
    if (response.status === 401 && path !== "session") inTurn(() => begin(started));
  } catch {
    // No answer could be read, so the visitor is told that the connection is down.
  }
  if (!quietly) {
    problem.textContent = trouble;
    problem.hidden = false;
  }
  return null;
}

function adopt(answer) {
  session = answer;
  if (answer.keep) {
    started.token = answer.keep;
    tellSite({ keep: answer.keep });
  }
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

async function beginIfNeeded() {
  if (!session) await begin(started);
}

function keepingEnd(change) {
  const wasAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
  change();
  if (wasAtEnd) scroller.scrollTop = scroller.scrollHeight;
}

async function refresh() {
  if (!session) return;
  const page = await call("items", null, { quietly: true });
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
        row = render(item);
        list.insertBefore(row, next);
      }
      next = row;
      document.getElementById(`sending-${item.clientId}`)?.remove();
    }
    // The rating form shows from a resolution until the next message or reopening.
    const last = page.items.findLast(
      (item) => item.type === "message" || ["resolved", "reopened"].includes(item.parts[0].eventType),
    );
    rating.hidden = last?.type !== "event" || last.parts[0].eventType !== "resolved";
  });
  unread = page.items.filter((item) => item.unread).map((item) => item.id);
  await markRead();
}

async function markRead() {
  if (unread.length && isOpen && !document.hidden) {
    const answer = await call("read", { ids: unread }, { quietly: true });
    if (answer) unread = [];
  }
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
  for (const [name, value] of Object.entries({ clientId, text, file })) {
    if (value) body.append(name, value);
  }
  const row = element("li", "mine", "", { id: `sending-${clientId}`, dir: "" });
  const state = element("button", "link soft", "", { type: "button" });
  row.append(element("p", "bubble text", text || file.name), state);
  outbox.append(row);
  scroller.scrollTop = scroller.scrollHeight;
  state.onclick = () => {
    state.textContent = words.sending;
    state.disabled = true;
    sending = sending.then(async () => {
      if (!session) inTurn(beginIfNeeded);
      await queue;
      if (session && (await call("messages", body))) {
        inTurn(refresh);
      } else {
        state.textContent = words.retry;
        state.disabled = false;
      }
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
  const feedback = { rating: Number(rating.elements.rating.value), comment: rating.elements.comment.value };
  if (await call("feedback", feedback)) rating.reset();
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
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") tellSite({ close: true });
});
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
