// What every signed-in page follows: the stream's hints, the counts and the tab's title.
import { alertOf, noteSeen, wantsAlerts } from "./alerts.js";
import { follow, oneAtATime } from "../shared/live_stream.js";
import { request } from "../shared/requests.js";

// Besides the hints: for one that was lost, and for times such as "2 min".
const POLL_MILLISECONDS = 30_000;
const { stream, news: newsUrl } = document.body.dataset;
const tabs = new BroadcastChannel(newsUrl);
const announce = (name, detail) => document.dispatchEvent(new CustomEvent(name, { detail }));
let title = document.title;

export function showTitle(text = title) {
  title = text;
  const unread = document.querySelector("[data-count=unread]").textContent;
  document.title = unread ? `(${unread}) ${title}` : title;
}

function show({ counts, alerts }) {
  for (const count of document.querySelectorAll("[data-count]")) count.textContent = counts[count.dataset.count];
  showTitle();
  if (document.hasFocus()) noteSeen(alerts.filter(({ url }) => url === location.pathname));
}

const fetchNews = oneAtATime(async () => {
  const answer = await request(newsUrl + (wantsAlerts() ? "&alerts" : ""));
  if (!answer) return;
  const news = JSON.parse(answer);
  show(news);
  tabs.postMessage(news);
  alertOf(news.alerts);
});

tabs.onmessage = ({ data }) => show(data);
showTitle();
setInterval(() => (fetchNews(), announce("hint", [""])), POLL_MILLISECONDS);
document.addEventListener("visibilitychange", () => document.hidden || (fetchNews(), announce("hint", [""])));

follow(stream, () => request(stream), (subjects, isOwn) => {
  const changes = subjects.filter((subject) => !subject.startsWith("@"));
  for (const subject of subjects) if (subject.startsWith("@")) announce("presence", subject.slice(1).split("."));
  if (!changes.length) return;
  announce("hint", changes);
  // The tab that holds the stream asks for all of them.
  if (isOwn) fetchNews();
});
