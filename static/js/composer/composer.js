// Writing a reply or a note. The draft outlives a reload, a change of thread and a failed send.
import { Completions } from "./completions.js";
import { complain, parseHtml, request } from "../shared/requests.js";
import { RouteLimits } from "./channel_limits.js";
import * as unsent from "./unsent.js";

const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
const draftKey = (thread) => `draft ${document.body.dataset.user} ${thread.id}`;
const BOXES = ["text", "subject", "cc", "forwardTo"];
const CLOCK_MILLISECONDS = 30_000;
let newest = null;

/**
 * The composer that is on screen for this conversation, or null. A send or an upload can finish after the
 * conversation was left, or left and opened again with a new composer.
 */
function composerOf(thread) {
  return newest.thread.id === thread.id && newest.form.isConnected ? newest : null;
}

const storedDraft = (thread) => JSON.parse(sessionStorage.getItem(draftKey(thread)) ?? "{}");
export const dropDraft = (thread) => sessionStorage.removeItem(draftKey(thread));

export class Composer {
  // The parts of the draft that are in no text box. Its key tells the server that a second try is the same message.
  #state = {};
  #hasSavedReplies = false;
  #isLoadingReplies = false;

  constructor(form, thread) {
    newest = this;
    this.form = form;
    this.thread = thread;
    this.text = form.elements.text;
    this.limits = new RouteLimits(form, thread);
    this.completions = new Completions(this.text, form.querySelector(".completions"));
    this.#restore(storedDraft(thread));

    const picker = form.querySelector("[type=file]");
    const whole = form.closest(".thread");
    form.addEventListener("input", () => this.#change({}));
    form.addEventListener("redrawn", () => this.#show());
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#send();
    });
    whole.addEventListener("click", ({ target }) => {
      if (target.matches("[data-attach]")) picker.click();
      if (target.matches("[data-preview]")) this.#previewTranslation(target);
      if (target.matches("[data-answer]")) this.#answer(target);
      if (target.matches("[data-stop-answering]")) this.#change({ answers: null });
    });
    picker.addEventListener("change", () => {
      this.#upload(picker.files);
      picker.value = "";
    });
    this.text.addEventListener("paste", (event) => this.#upload(event.clipboardData.files));
    whole.addEventListener("dragover", (event) => {
      if (event.dataTransfer.types.includes("Files")) event.preventDefault();
    });
    whole.addEventListener("drop", (event) => {
      if (!event.dataTransfer.files.length) return;
      event.preventDefault();
      this.#upload(event.dataTransfer.files);
    });
    form.addEventListener("keydown", (event) => {
      if (event.defaultPrevented || event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      if (!event.target.matches("input, textarea")) return;
      event.preventDefault();
      const endsInShortcut = /(^|\s)\/\S*$/.test(this.text.value);
      if (event.target !== this.text) {
        this.text.focus();
      } else if (endsInShortcut && !this.#hasSavedReplies) {
        // The saved replies have not loaded yet, so sending now would send "/thanks" itself.
        this.#loadSavedReplies();
      } else {
        this.#send();
      }
    });
    const clock = setInterval(() => {
      if (form.isConnected) this.#show();
      else clearInterval(clock);
    }, CLOCK_MILLISECONDS);
    this.text.addEventListener("focus", () => this.#loadSavedReplies());
    this.text.addEventListener("input", () => this.#loadSavedReplies());
    document.addEventListener("unsent", () => this.#showUnsent(), { signal: thread.signal });
    this.#showUnsent();
  }

  async #loadSavedReplies() {
    if (this.#hasSavedReplies || this.#isLoadingReplies) return;
    this.#isLoadingReplies = true;
    const options = await request(`${this.thread.url}/saved-replies`);
    this.#isLoadingReplies = false;
    this.#hasSavedReplies = options !== null;
    this.completions.add(parseHtml(options ?? ""));
  }

  get #draft() {
    const { elements } = this.form;
    const boxes = Object.fromEntries(BOXES.map((name) => [name, elements[name].value]));
    // Without the "Send in …" box, the reply goes as written, even if the server has learnt the language meanwhile.
    return {
      ...this.#state,
      ...boxes,
      visibility: elements.visibility.value,
      route: elements.route?.value ?? "",
      asWritten: !elements.translate?.checked,
    };
  }

  #restore({
    visibility = "public",
    route,
    files = [],
    answers = null,
    key = newKey(),
    translation = "",
    asWritten,
    ...boxes
  }) {
    const { elements } = this.form;
    for (const name of BOXES) elements[name].value = boxes[name] ?? "";
    elements.visibility.value = visibility;
    if (elements.route && route) elements.route.value = route;
    if (elements.translate && asWritten !== undefined) elements.translate.checked = !asWritten;
    this.#state = { files, answers, key, translation };
    this.#show();
  }

  #change(changes) {
    Object.assign(this.#state, { key: newKey(), translation: "" }, changes);
    this.#show();
    this.form.dataset.inUse = "true";
  }

  #show() {
    if (!this.form.isConnected) return;
    const { files, answers, translation } = this.#state;
    const part = (selector) => this.form.querySelector(selector);
    const mode = part("[name=visibility]:checked").dataset;
    this.text.placeholder = mode.placeholder;
    part("[data-send]").textContent = mode.submit;
    part(".translation-preview").hidden = !translation;
    part(".translation-preview").textContent = translation ? JSON.parse(translation).text : "";
    part(".answering").hidden = !answers;
    part(".answering bdi").textContent = answers?.text ?? "";
    part(".mail-fields").hidden = !("isMail" in this.limits.route);
    this.form.elements.forwardTo.hidden = !answers?.forwards;
    part(".attachments").replaceChildren(...files.map((file) => this.#chip(file)));
    this.limits.show(this.text.value, files.length > 0);

    const hasContent = Boolean(this.text.value || files.length || answers);
    if (hasContent) this.form.dataset.inUse = "true";
    sessionStorage.removeItem(this.storageKey);
    // A merge can move the open thread to another id.
    this.storageKey = draftKey(this.thread);
    if (hasContent) {
      sessionStorage.setItem(
        this.storageKey,
        JSON.stringify({ ...this.#draft, files: files.filter((file) => file.url) }),
      );
    }
  }

  #chip(file) {
    const chip = this.form.querySelector("template").content.firstElementChild.cloneNode(true);
    chip.ariaBusy = String(!file.url);
    chip.firstElementChild.textContent = file.filename;
    chip.lastElementChild.onclick = () => this.#change({ files: this.#state.files.filter((each) => each !== file) });
    return chip;
  }

  #answer(button) {
    const message = button.closest(".message");
    const { route, cc, forwardTo } = this.form.elements;
    if (route) route.value = message.dataset.route;
    if (button.dataset.cc) cc.value = button.dataset.cc;
    const text = (message.querySelector(".subject, .text") ?? message.querySelector(".bubble")).textContent
      .trim()
      .slice(0, 200);
    const forwards = "forward" in button.dataset;
    this.#change({ answers: { id: message.closest("li").id, text, forwards } });
    if (forwards) forwardTo.focus();
    else this.text.focus();
  }

  async #previewTranslation(button) {
    const text = this.text.value;
    button.disabled = true;
    const translation = await request(`${this.thread.url}/preview`, new URLSearchParams({ text }));
    button.disabled = false;
    if (translation && text === this.text.value) this.#change({ translation });
    this.text.focus();
  }

  #upload(chosen) {
    const most = Number(this.limits.route.files ?? Infinity);
    if (!chosen.length) return;
    if (this.#draft.visibility === "public" && this.#state.files.length + chosen.length > most) {
      complain(this.form.dataset.tooMany.replace("{n}", most));
      return;
    }
    for (const file of [...chosen]) this.#uploadOne(file);
  }

  async #uploadOne(file) {
    const entry = { filename: file.name };
    this.#change({ files: [...this.#state.files, entry] });
    const body = new FormData();
    body.append("file", file);
    const answer = await request("/api/files", body);
    entry.url = answer ? JSON.parse(answer).url : null;

    const withoutFailed = (files) => files.filter((each) => answer || each !== entry);
    // A stored draft leaves out the files that were still uploading, so this one must be added to it.
    const withResult = (files = []) => withoutFailed([...new Set([...files, entry])]);
    const live = composerOf(this.thread);
    if (live === this) {
      this.#change({ files: withoutFailed(this.#state.files) });
    } else if (live) {
      live.#change({ files: withResult(live.#state.files) });
    } else {
      const draft = storedDraft(this.thread);
      const changed = { ...draft, files: withResult(draft.files), key: newKey() };
      sessionStorage.setItem(draftKey(this.thread), JSON.stringify(changed));
    }
  }

  #send() {
    const draft = this.#draft;
    const { text, visibility, route, subject, cc, key, translation, files, answers } = draft;
    if (files.some((file) => !file.url) || !(text.trim() || files.length || answers?.forwards)) return;
    const body = new URLSearchParams({
      text,
      visibility,
      route,
      subject,
      cc,
      key,
      translation,
      as_written: draft.asWritten,
      answers: answers?.id ?? "",
    });
    for (const file of files) body.append("file", file.url);
    if (answers?.forwards) body.append("forwardTo", draft.forwardTo);
    // Emptied at once, so that a second Enter sends nothing and the next message can begin.
    delete this.form.dataset.inUse;
    this.#restore({ visibility });
    this.form.dispatchEvent(new Event("sent"));
    const { id: threadId, url } = this.thread;
    this.#deliver({
      threadId,
      url,
      name: document.querySelector("#thread-heading h2").textContent,
      draft,
      body: String(body),
    });
  }

  #deliver(entry) {
    unsent.note(entry, { hasFailed: false });
    this.thread.send(new URLSearchParams(entry.body), (isTaken) => {
      const live = composerOf(this.thread);
      // A refused message returns to the box only if the box is empty and no other message waits.
      const fitsBack = live && !live.text.value && !live.#state.files.length && unsent.of(entry.threadId).length === 1;
      if (isTaken) {
        unsent.drop(entry);
        document.dispatchEvent(new Event("changed"));
      } else if (fitsBack) {
        live.#takeBack(entry);
      } else {
        unsent.note(entry, { hasFailed: true });
      }
    });
  }

  #showUnsent() {
    const { scroller } = this.thread;
    const model = scroller.querySelector(":scope > template");
    const list = scroller.querySelector(".pending");
    list.replaceChildren(
      ...unsent.of(this.thread.id).map((entry) => {
        const { files, text, visibility } = entry.draft;
        const bubble = model.content.firstElementChild.cloneNode(true);
        bubble.classList.toggle("note", visibility === "private");
        bubble.querySelector(".text").textContent = [...files.map((file) => file.filename), text.trim()]
          .join("\n")
          .trim();
        bubble.querySelector("[data-retry]").onclick = () => this.#deliver(entry);
        bubble.querySelector("[data-edit]").onclick = () => {
          this.#takeBack(entry);
          this.text.focus();
        };
        bubble.querySelector(entry.hasFailed ? "[data-sending]" : "[data-failed]").remove();
        return bubble;
      }),
    );
  }

  #takeBack(entry) {
    const { draft } = entry;
    unsent.drop(entry);
    const current = this.#draft;
    if (!current.text && !current.files.length) {
      this.#restore(draft);
      return;
    }
    // The two texts are joined. If either was a note, the result is a note, so that it cannot reach the contact.
    const visibility = draft.visibility === "private" ? "private" : current.visibility;
    this.#restore({
      ...draft,
      visibility,
      text: `${draft.text}\n${current.text}`,
      files: [...draft.files, ...current.files],
      key: newKey(),
      translation: "",
    });
  }
}
