// Messages that the server has not confirmed. Each keeps its key, so sending it again cannot double it.
import { oneAtATime } from "../shared/live_stream.js";
import { request } from "../shared/requests.js";

const STORE = `unsent ${document.body.dataset.user}`;
const { organization } = document.body.dataset;
const notice = document.getElementById("unsent");
// A message that was being sent when the page was left may not have arrived, so it counts as failed.
let entries = JSON.parse(sessionStorage.getItem(STORE) ?? "[]").map((entry) => ({ ...entry, hasFailed: true }));

export const of = (threadId) => entries.filter((entry) => entry.threadId === threadId);

// This tab may have been in another organization, whose threads do not open here.
const isHere = (entry) => (entry.organization ?? organization) === organization;

function changed() {
  sessionStorage.setItem(STORE, JSON.stringify(entries));
  const failed = entries.find((entry) => entry.hasFailed && isHere(entry));
  notice.hidden = !failed;
  if (failed) {
    const link = notice.querySelector("a");
    link.href = failed.url;
    link.textContent = failed.name;
  }
  document.dispatchEvent(new Event("unsent"));
}

export function note(entry, changes) {
  Object.assign(entry, changes, { organization });
  if (!entries.includes(entry)) entries.push(entry);
  changed();
}

export function drop(entry) {
  entries = entries.filter((each) => each !== entry);
  changed();
}

/** A message whose answer was lost may have arrived all the same. */
const dropArrived = oneAtATime(async () => {
  for (const entry of entries.filter((each) => each.hasFailed && isHere(each))) {
    const query = new URLSearchParams({ key: entry.draft.key });
    const answer = await request(`${entry.url}/was-sent?${query}`, undefined, { onMissing: () => drop(entry) });
    if (answer && JSON.parse(answer).sent) drop(entry);
  }
});

document.addEventListener("hint", dropArrived);
document.addEventListener("unsent", dropArrived);
changed();
