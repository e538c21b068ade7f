// An open thread. It holds a range of the items, loads more as the reader scrolls, and applies changes.
import { foldRuns } from "./collapse_events.js";
import { parseHtml, request } from "../shared/requests.js";

const LOAD_WITHIN_PIXELS = 600;
const AT_END_PIXELS = 60;
const READ_AFTER_MILLISECONDS = 300;
const SPEEDS = [1, 1.5, 2];

/** Whether redrawing the element would end the reader's text selection, or stop a voice note that is playing. */
function isInUse(element) {
  const selection = getSelection();
  const isSelected = !selection.isCollapsed && selection.containsNode(element, true);
  return isSelected || [...element.querySelectorAll("audio, video")].some((player) => !player.paused);
}

function speedUp(button) {
  const player = button.previousElementSibling;
  const speed = SPEEDS[(SPEEDS.indexOf(player.playbackRate) + 1) % SPEEDS.length];
  player.playbackRate = speed;
  player.defaultPlaybackRate = speed;
  button.textContent = `${player.playbackRate.toLocaleString(document.documentElement.lang)}×`;
}

export class Thread {
  #queue = Promise.resolve();
  #waiting = new Set();
  #readTimer = null;
  #closing = new AbortController();
  #postponed = new Map();
  #postponedItems = new Map();
  // Settles when what was last seen has been marked as read.
  reading = null;
  // Resolves to whether the server accepted all the messages that are being sent.
  sending = Promise.resolve(true);

  constructor(element, { onRedrawn, onGone }) {
    this.onRedrawn = onRedrawn;
    this.onGone = onGone;
    this.scroller = element.querySelector(".thread-scroller");
    this.items = element.querySelector(".items");
    this.toNewest = element.querySelector(".to-newest");
    foldRuns(this.items);
    const { signal } = this;
    const unreadLine = this.items.querySelector(".unread-line");
    const hit = this.items.querySelector(".hit mark") ?? this.items.querySelector(".hit");
    if (hit) this.scroller.scrollTop = this.#offsetOf(hit) - this.scroller.clientHeight / 3;
    else if (unreadLine) this.scroller.scrollTop = this.#offsetOf(unreadLine) - AT_END_PIXELS;
    else this.#scrollToEnd();
    this.scroller.addEventListener("click", ({ target }) => {
      if (target.matches("[data-speed]")) speedUp(target);
      else if (matchMedia("(hover: none)").matches) target.closest(".message")?.classList.add("tapped");
    });
    this.scroller.addEventListener("scroll", () => this.#followScroll());
    for (const name of ["toggle", "selectionchange", "ended"]) {
      document.addEventListener(name, () => this.#drawPostponed(), { capture: true, signal });
    }
    this.toNewest.addEventListener("click", () => this.showNewest());
    // The composer grows as one types, which must not hide the last message.
    this.resizing = new ResizeObserver(() => {
      if (this.wasAtEnd) this.#scrollToEnd();
    });
    this.resizing.observe(this.scroller);
    this.#followScroll();
  }

  get id() {
    return this.items.dataset.id;
  }

  get url() {
    return this.items.dataset.url;
  }

  get signal() {
    return this.#closing.signal;
  }

  get #closed() {
    return this.signal.aborted;
  }

  close() {
    this.#closing.abort();
    this.resizing.disconnect();
    clearTimeout(this.#readTimer);
  }

  refresh() {
    return this.#load("changes", () => this.#changesPath);
  }

  async showNewest() {
    await this.#load("newest", () => this.#newestPath);
    this.#scrollToEnd();
  }

  /**
   * `settle` gets "taken", "refused" or "unknown". It is called right after the stored message is drawn, so that it
   * can remove the "Sending" bubble at once.
   */
  send(body, settle) {
    this.#scrollToEnd();
    const sent = this.#enqueue(async () => {
      let failure = "unknown";
      const onRefused = () => {
        failure = "refused";
      };
      const isTaken = (await request(`${this.url}/reply`, body, { onRefused })) !== null;
      if (isTaken) await this.#fetch(this.#newestPath);
      settle(isTaken ? "taken" : failure);
      this.#scrollToEnd();
      return isTaken;
    });
    const all = Promise.all([this.sending, sent]).then((results) => {
      if (this.sending === all) this.sending = Promise.resolve(true);
      return results.every(Boolean);
    });
    this.sending = all;
  }

  get #changesPath() {
    return `changes?since=${this.items.dataset.version}`;
  }

  get #newestPath() {
    return this.items.dataset.newer ? "items" : this.#changesPath;
  }

  /** Null unless the reader is near the top and there are older items. */
  get #olderPath() {
    const { older } = this.items.dataset;
    return older && this.scroller.scrollTop < LOAD_WITHIN_PIXELS ? `items?before=${older}` : null;
  }

  /** Null unless the reader is near the bottom and there are newer items. */
  get #newerPath() {
    const { newer } = this.items.dataset;
    return newer && this.#pixelsBelow() < LOAD_WITHIN_PIXELS ? `items?after=${newer}` : null;
  }

  /** Requests run one at a time, because each depends on the version and the cursors that the previous one left. */
  #enqueue(work) {
    this.#queue = this.#queue.catch(reportError).then(work);
    return this.#queue;
  }

  #load(purpose, path) {
    if (this.#waiting.has(purpose)) return this.#queue;
    this.#waiting.add(purpose);
    return this.#enqueue(() => {
      this.#waiting.delete(purpose);
      return this.#fetch(path());
    });
  }

  async #fetch(path) {
    if (!path || this.#closed) return;
    const html = await request(`${this.url}/${path}`, undefined, { onMissing: () => this.#noteGone(path) });
    if (html === null || this.#closed) return;
    if (html) this.#apply(parseHtml(html));
    this.#drawPostponed();
    this.onRedrawn();
    this.#followScroll();
  }

  /** A page of items can also be missing because the item that it starts from has moved, so the thread itself is asked. */
  #noteGone(path) {
    if (this.#closed) return;
    if (path.startsWith("changes")) this.onGone(this);
    else this.refresh();
  }

  #apply(update) {
    const fresh = update.querySelector(".items");
    const { mode, older, newer, version } = fresh.dataset;
    const state = this.items.dataset;
    if (mode === "replace") {
      this.items.replaceWith(fresh);
      this.items = fresh;
      this.#postponedItems.clear();
      foldRuns(fresh);
      htmx.process(fresh);
      this.#scrollToEnd();
    } else {
      const follows = mode === "patch" && this.#isAtEnd();
      const last = this.items.lastElementChild?.id;
      this.#putAll([...fresh.children], mode);
      if (mode === "before") state.older = older;
      if (mode === "after") state.newer = newer;
      if (mode === "patch") state.version = version;
      if (follows) this.#scrollToEnd();
      else if (mode === "patch" && last !== this.items.lastElementChild?.id) this.toNewest.hidden = false;
    }
    for (const part of [...update.children].filter((element) => element.id)) this.#postponed.set(part.id, part);
  }

  #putAll(items, mode) {
    this.#keepingPlace(() => {
      for (const item of items) this.#put(item, mode);
      this.#markDays();
      foldRuns(this.items);
    });
    htmx.process(this.items);
  }

  #put(item, mode) {
    const old = document.getElementById(item.id);
    if (old) {
      if (old.dataset.revision === item.dataset.revision) return;
      this.#postponedItems.set(item.id, item);
      // An item that is in use is redrawn later, unless it was deleted.
      if (isInUse(old) && !item.querySelector(".stub")) return;
      this.#postponedItems.delete(item.id);
      const opened = [...old.querySelectorAll("details")].map((details) => details.open);
      item.querySelectorAll("details").forEach((details, index) => {
        details.open = opened[index] ?? details.open;
      });
      old.replaceWith(item);
      return;
    }
    const next = [...this.items.children].find((other) => other.dataset.key > item.dataset.key);
    const { older, newer } = this.items.dataset;
    // An item outside the loaded range is skipped. It will come with its page when the reader scrolls there.
    const isOutside = next ? older && !next.previousElementSibling : newer;
    if (mode !== "patch" || !isOutside) this.items.insertBefore(item, next ?? null);
  }

  #markDays() {
    for (const item of this.items.children) {
      item.querySelector(".day").hidden = item.dataset.day === item.previousElementSibling?.dataset.day;
    }
  }

  #keepingPlace(change) {
    // An item's place is that of its last child, because the date above the item can appear or disappear.
    const place = (id) => this.#offsetOf(document.getElementById(id).lastElementChild);
    const anchor = [...this.items.children].find(
      (item) => !item.dataset.fold && place(item.id) >= this.scroller.scrollTop,
    )?.id;
    const before = anchor ? place(anchor) - this.scroller.scrollTop : 0;
    change();
    if (anchor) this.scroller.scrollTop = place(anchor) - before;
  }

  /** Redraws the parts of the page that changed, except those in which the reader is still typing or choosing. */
  #drawPostponed() {
    if (this.#postponedItems.size) this.#putAll([...this.#postponedItems.values()], "patch");
    for (const fresh of this.#postponed.values()) {
      const old = document.getElementById(fresh.id);
      const focused = old.contains(document.activeElement) ? document.activeElement : null;
      if (old.querySelector("details[open]") || focused?.matches("input[list]:valid") || isInUse(old)) continue;
      this.#postponed.delete(fresh.id);
      if (fresh.dataset.language && fresh.dataset.language === old.dataset.language) continue;
      // A message on another channel must not redirect the reply being written.
      const route = old.querySelector("select[name=route]")?.value;
      const kept = [...fresh.querySelectorAll("[name=route] option")].find((option) => option.value === route);
      if (route && old.closest("form").dataset.inUse) {
        if (kept) kept.selected = true;
        else fresh.querySelector("select")?.prepend(new Option(fresh.dataset.choose, "", true, true));
      }
      const { scrollTop } = old;
      old.replaceWith(fresh);
      fresh.scrollTop = scrollTop;
      htmx.process(fresh);
      fresh.dispatchEvent(new Event("redrawn", { bubbles: true }));
      if (focused?.id) document.getElementById(focused.id)?.focus({ preventScroll: true });
    }
  }

  #followScroll() {
    this.wasAtEnd = this.#isAtEnd();
    if (this.wasAtEnd) this.toNewest.hidden = true;
    // The path is worked out again when the request's turn comes, because it may be needless by then.
    if (this.#olderPath) this.#load("older", () => this.#olderPath);
    if (this.#newerPath) this.#load("newer", () => this.#newerPath);
    this.#readTimer ??= setTimeout(() => this.#markRead(), READ_AFTER_MILLISECONDS);
  }

  /** Marks what has been on the screen or was scrolled past, and nothing further down. */
  async #markRead() {
    const bottom = this.scroller.scrollTop + this.scroller.clientHeight;
    const shown = [...this.items.querySelectorAll("[data-unread]")].filter((item) => this.#offsetOf(item) < bottom);
    if (shown.length && !document.hidden && !this.#closed) {
      const batch = shown.slice(0, 500);
      const body = new URLSearchParams(batch.map((item) => ["message", item.id]));
      this.reading = request(`${this.url}/read`, body);
      if ((await this.reading) !== null) {
        for (const item of batch) delete item.dataset.unread;
      }
    }
    this.#readTimer = null;
  }

  #offsetOf(element) {
    return element.getBoundingClientRect().top - this.scroller.getBoundingClientRect().top + this.scroller.scrollTop;
  }

  #pixelsBelow() {
    return this.scroller.scrollHeight - this.scroller.scrollTop - this.scroller.clientHeight;
  }

  #isAtEnd() {
    return !this.items.dataset.newer && this.#pixelsBelow() < AT_END_PIXELS;
  }

  #scrollToEnd() {
    this.scroller.scrollTop = this.scroller.scrollHeight;
  }
}
