// Writing a reply or a note. The draft outlives a reload, a change of thread and a failed send.
import { Completions } from "./completions.js";
import { draftsOf, hasContent, moveDrafts, storeDraft } from "./drafts.js";
import { complain, request } from "../shared/requests.js";
import { RouteLimits } from "./channel_limits.js";
import * as unsent from "./unsent.js";

const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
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

export class Composer {
  // The parts of the draft that are in no text box. Its key tells the server that a second try is the same message.
  #state = {};
  // Enter was pressed while a file was uploading.
  #sendsAfterUpload = false;
  #threadId;

  constructor(form, thread) {
    newest = this;
    this.form = form;
    this.thread = thread;
    this.text = form.elements.text;
    this.limits = new RouteLimits(form, thread);
    this.completions = new Completions(this.text, form.querySelector(".completions"), thread);
    this.#threadId = thread.id;
    this.#restoreOnOpening();

    const picker = form.querySelector("[type=file]");
    const whole = form.closest(".thread");
    form.addEventListener("input", ({ target }) => {
      if (target.name === "visibility") this.#showDraftFor(target.value);
      else this.#change({});
    });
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
      if (event.target === this.text) this.#send();
      else this.text.focus();
    });
    const clock = setInterval(() => {
      if (form.isConnected) this.#show();
      else clearInterval(clock);
    }, CLOCK_MILLISECONDS);
    document.addEventListener("unsent", () => this.#showUnsent(), { signal: thread.signal });
    this.#showUnsent();
  }

  /** On a slow connection, the box can be typed in before this script runs. */
  #restoreOnOpening() {
    const [typed, drafts] = [this.text.value, draftsOf(this.thread.id)];
    const kept = drafts[drafts.last] ?? drafts.public ?? drafts.private;
    const visibility = typed || !kept ? this.form.elements.visibility.value : kept.visibility;
    const draft = { ...drafts[visibility], visibility };
    if (typed) Object.assign(draft, { text: [draft.text, typed].filter(Boolean).join("\n"), key: newKey() });
    this.#restore(draft);
  }

  /** The draft on screen is stored already, since every change stores it. */
  #showDraftFor(visibility) {
    const stored = draftsOf(this.thread.id)[visibility];
    this.#restore({ ...stored, visibility });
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
    this.#sendsAfterUpload = false;
    this.#show();
  }

  #change(changes, { sendsAfterUpload = false } = {}) {
    this.#sendsAfterUpload = sendsAfterUpload;
    Object.assign(this.#state, { key: newKey(), translation: "" }, changes);
    this.#show();
    this.form.dataset.inUse = "true";
  }

  #show() {
    if (!this.form.isConnected) return;
    const part = (selector) => this.form.querySelector(selector);
    // The contact's language may have changed since the preview was made.
    const previewedIn = this.#state.translation && JSON.parse(this.#state.translation).targetLanguage;
    if (previewedIn !== part("#reply-language").dataset.language) this.#state.translation = "";
    const { files, answers, translation } = this.#state;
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

    part(".uploading").hidden = !this.#sendsAfterUpload;
    this.#store();
  }

  #store() {
    const { id } = this.thread;
    if (id !== this.#threadId) moveDrafts(this.#threadId, id);
    this.#threadId = id;
    if (hasContent(this.#draft)) this.form.dataset.inUse = "true";
    storeDraft(id, this.#draft);
    const drafts = draftsOf(id);
    for (const mode of this.form.elements.visibility) {
      mode.parentElement.toggleAttribute("data-has-draft", Boolean(drafts[mode.value]));
    }
  }

  #chip(file) {
    const chip = this.form.querySelector("template").content.firstElementChild.cloneNode(true);
    chip.ariaBusy = String(!file.url);
    chip.firstElementChild.textContent = file.filename;
    chip.lastElementChild.onclick = () => {
      file.isRemoved = true;
      this.#change({ files: this.#state.files.filter((each) => each !== file) });
    };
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
    const [entry, { visibility }] = [{ filename: file.name }, this.#draft];
    this.#change({ files: [...this.#state.files, entry] });
    const body = new FormData();
    body.append("file", file);
    const answer = await request("/api/files", body);
    entry.url = answer ? JSON.parse(answer).url : null;

    const live = composerOf(this.thread);
    const isOnScreen = live?.#draft.visibility === visibility;
    const draft = isOnScreen ? live.#draft : { files: [], ...draftsOf(this.thread.id)[visibility], visibility };
    // The reader may have removed the file meanwhile. A stored draft leaves out files that are still uploading.
    const files = [...new Set([...draft.files, entry])].filter((each) => each !== entry || (answer && !entry.isRemoved));
    if (isOnScreen) {
      const sendsAfterUpload = live.#sendsAfterUpload && Boolean(answer);
      live.#change({ files }, { sendsAfterUpload });
      if (sendsAfterUpload) live.#send();
    } else {
      storeDraft(this.thread.id, { ...draft, files, key: newKey() });
      live?.#show();
    }
  }

  #send() {
    const draft = this.#draft;
    const { text, visibility, route, subject, cc, key, translation, files, answers } = draft;
    if (!(text.trim() || files.length || answers?.forwards)) return;
    if (files.some((file) => !file.url)) {
      this.#sendsAfterUpload = true;
      this.#show();
      return;
    }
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
    this.thread.send(new URLSearchParams(entry.body), (outcome) => {
      const live = composerOf(this.thread);
      // A refused message returns to the box only if the box is empty and no other message waits.
      const fitsBack = live && !hasContent(live.#draft) && unsent.of(entry.threadId).length === 1;
      if (outcome === "taken") {
        unsent.drop(entry);
        document.dispatchEvent(new Event("changed"));
      } else if (outcome === "refused" && fitsBack) {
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
    const current = draftsOf(this.thread.id)[draft.visibility];
    if (!hasContent(current)) {
      this.#restore(draft);
      return;
    }
    this.#restore({
      ...draft,
      text: `${draft.text}\n${current.text ?? ""}`,
      files: [...draft.files, ...current.files],
      key: newKey(),
      translation: "",
    });
  }
}
