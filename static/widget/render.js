// Draws one item of the chat. All content is inserted as text, never as HTML.
export const words = JSON.parse(document.getElementById("words").textContent);

export function element(tag, className, text = "", properties = {}) {
  return Object.assign(document.createElement(tag), { className, textContent: text, dir: "auto", ...properties });
}

const link = (url, text) => element("a", "", text, { href: url, target: "_blank", rel: "noreferrer" });

function prose(text) {
  const paragraph = element("p", "text");
  // Splitting on a captured group puts the links at the odd indexes.
  const pieces = text.split(/(https?:\/\/[^\s<>"]*[^\s<>".,;:!?)\]'])/);
  pieces.forEach((piece, index) => paragraph.append(index % 2 ? link(piece, piece) : piece));
  return paragraph;
}

function file(part) {
  const anchor = link(part.url, part.filename || words.file);
  const isOurs = part.url.startsWith("/");
  if (isOurs && part.mediaType.startsWith("audio/")) return element("audio", "", "", { src: part.url, controls: true });
  if (isOurs && part.type === "image") {
    anchor.replaceChildren(element("img", "", "", { src: part.url, alt: anchor.textContent }));
  }
  return anchor;
}

function reasoning(part) {
  const details = element("details", "soft");
  details.append(element("summary", "", words.reasoning), prose(part.text));
  return details;
}

const TOOL_MARKS = { partial: "…", result: " ✓", error: "" };
const PARTS = {
  image: file,
  file,
  reasoning,
  "reply-to": (part) => (part.text ? element("blockquote", "soft", part.text) : null),
  location: (part) =>
    link(`https://www.openstreetmap.org/?mlat=${part.latitude}&mlon=${part.longitude}`, part.name || words.location),
  contact: (part) => prose([part.name, ...(part.phones ?? [])].join(" ")),
  "source-url": (part) => link(part.url, part.title || part.url),
  "source-document": (part) => element("p", "soft", part.title),
  "tool-call": (part) => element("p", "soft", `${part.progressMessage || words.working}${TOOL_MARKS[part.state]}`),
  feedback: (part) => prose(`${"★".repeat(part.rating).padEnd(5, "☆")} ${part.comment ?? ""}`),
  event: (part) =>
    element(
      "p",
      "soft",
      words[part.eventType]?.replace("{name}", () => part.target?.name ?? ""),
    ),
};

function sideOf(item) {
  if (item.type !== "message") return "aside";
  return item.direction === "INBOUND" ? "mine" : "theirs";
}

export function render(item) {
  const row = element("li", sideOf(item), "", { id: item.id, dir: "" });
  const body = element("div", item.type === "message" ? "bubble" : "");
  const translation = item.parts.findLast((part) => part.type === "translation");
  const text = item.deletedAt ? words.deleted : (translation?.text ?? item.text);
  const parts = item.parts.map((part) => PARTS[part.type]?.(part)).filter(Boolean);
  body.append(...parts.filter((part) => part.matches("blockquote")));
  if (text) body.append(prose(text));
  body.append(...parts.filter((part) => !part.matches("blockquote")));
  row.append(body);
  if (item.type === "message") {
    const time = new Date(item.createdAt).toLocaleTimeString([], { timeStyle: "short" });
    const author = item.author || (item.authorType === "AGENT" ? words.assistant : "");
    row.append(element("p", "soft", [author, time].filter(Boolean).join(" · ")));
  }
  row.dataset.revision = item.revision;
  row.dataset.time = item.createdAt;
  return row;
}

function dayName(date) {
  const { lang } = document.documentElement;
  const daysAgo = Math.round((new Date().setHours(0, 0, 0, 0) - new Date(date).setHours(0, 0, 0, 0)) / 86_400_000);
  if (daysAgo > 1) return date.toLocaleDateString(lang, { dateStyle: "long" });
  return new Intl.RelativeTimeFormat(lang, { numeric: "auto" }).format(-daysAgo, "day");
}

/** Puts the date above each day's first item. */
export function markDays(list) {
  let before = "";
  for (const row of list.children) {
    const day = dayName(new Date(row.dataset.time));
    if (day === before) delete row.dataset.day;
    else row.dataset.day = day;
    before = day;
  }
}
