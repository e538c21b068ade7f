// Messages that the server has not confirmed. Each keeps its key, so sending it again cannot double it.
const STORE = `unsent ${document.body.dataset.user}`;
const notice = document.getElementById("unsent");
// Whatever was on its way when the page was left is in doubt.
let entries = JSON.parse(sessionStorage.getItem(STORE) ?? "[]").map((entry) => ({ ...entry, hasFailed: true }));

export const of = (threadId) => entries.filter((entry) => entry.threadId === threadId);

function changed() {
  sessionStorage.setItem(STORE, JSON.stringify(entries));
  const failed = entries.find((entry) => entry.hasFailed);
  notice.hidden = !failed;
  if (failed) Object.assign(notice.querySelector("a"), { href: failed.url, textContent: failed.name });
  document.dispatchEvent(new Event("unsent"));
}

export function note(entry, changes) {
  Object.assign(entry, changes);
  if (!entries.includes(entry)) entries.push(entry);
  changed();
}

export function drop(entry) {
  entries = entries.filter((each) => each !== entry);
  changed();
}

changed();
