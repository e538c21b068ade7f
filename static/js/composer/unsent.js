// Messages that the server has not confirmed. Each keeps its key, so sending it again cannot double it.
const STORE = `unsent ${document.body.dataset.user}`;
const notice = document.getElementById("unsent");
// A message that was being sent when the page was left may not have arrived, so it counts as failed.
let entries = JSON.parse(sessionStorage.getItem(STORE) ?? "[]").map((entry) => ({ ...entry, hasFailed: true }));

export const of = (threadId) => entries.filter((entry) => entry.threadId === threadId);

function changed() {
  sessionStorage.setItem(STORE, JSON.stringify(entries));
  const failed = entries.find((entry) => entry.hasFailed);
  notice.hidden = !failed;
  if (failed) {
    const link = notice.querySelector("a");
    link.href = failed.url;
    link.textContent = failed.name;
  }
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
