// Writing a reply or a note. The draft outlives a reload, a change of thread and a failed send.
import { Completions } from "./completions.js";
import { request } from "./requests.js";

const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
let uploads = 0;

export class Composer {
  #file = null;
  // Tells the server that a second try is the same message.
  #key = newKey();
  #translation = "";
  #sending = Promise.resolve();

  constructor(form, thread) {
    this.form = form;
    this.thread = thread;
    this.text = form.elements.text;
    this.attached = form.querySelector(".attached");
    this.preview = form.querySelector(".translation-preview");
    this.completions = new Completions(this.text, form.querySelector(".completions"));
    this.storageKey = `draft ${thread.id}`;
    this.#restore(JSON.parse(sessionStorage.getItem(this.storageKey) ?? "{}"));

    const picker = form.querySelector("[type=file]");
    form.addEventListener("input", () => this.#edited());
    form.addEventListener("submit", (event) => (event.preventDefault(), this.#send()));
    form.querySelector("[data-attach]").addEventListener("click", () => picker.click());
    form.querySelector("[data-detach]").addEventListener("click", () => this.#attach(null));
    picker.addEventListener("change", () => this.#upload(picker.files[0]).then(() => (picker.value = "")));
    form.addEventListener("click", ({ target }) => target.dataset.preview && this.#previewTranslation(target));
    this.text.addEventListener("paste", (event) => this.#upload(event.clipboardData.files[0]));
    this.text.addEventListener("keydown", (event) => {
      if (event.defaultPrevented || event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.#send();
    });
    if (matchMedia("(pointer: fine)").matches) this.text.focus({ preventScroll: true });
  }

  get #draft() {
    const { visibility, route, translate } = this.form.elements;
    return {
      text: this.text.value,
      visibility: visibility.value,
      route: route?.value ?? "",
      file: this.#file,
      key: this.#key,
      // A language that the page has not announced yet must not take the writer by surprise.
      as_written: !translate?.checked,
      translation: this.#translation,
    };
  }

  #restore({ text = "", visibility = "public", route, file = null, key = newKey(), translation = "" }) {
    const { elements } = this.form;
    this.text.value = text;
    elements.visibility.value = visibility;
    if (elements.route && route) elements.route.value = route;
    [this.#file, this.#key, this.#translation] = [file, key, translation];
    this.#show();
  }

  #edited() {
    [this.#key, this.#translation] = [newKey(), ""];
    this.#show();
    this.form.dataset.inUse = "true";
  }

  #show() {
    const mode = this.form.querySelector("[name=visibility]:checked").dataset;
    this.text.placeholder = mode.placeholder;
    this.form.querySelector("[data-send]").textContent = mode.submit;
    this.preview.hidden = !this.#translation;
    this.preview.textContent = this.#translation && JSON.parse(this.#translation).text;
    this.attached.hidden = !this.#file;
    this.attached.ariaBusy = String(Boolean(this.#file?.upload));
    this.attached.firstElementChild.textContent = this.#file?.filename ?? "";
    const hasContent = Boolean(this.text.value || this.#file);
    this.form.dataset.inUse = hasContent ? "true" : "";
    const kept = { ...this.#draft, file: this.#file?.url ? this.#file : null };
    if (hasContent) sessionStorage.setItem(this.storageKey, JSON.stringify(kept));
    else sessionStorage.removeItem(this.storageKey);
  }

  async #previewTranslation(button) {
    const text = this.text.value;
    button.disabled = true;
    const part = await request(button.dataset.preview, new URLSearchParams({ text }));
    button.disabled = false;
    if (!part || text !== this.text.value) return;
    this.#translation = part;
    this.#show();
    this.text.focus();
  }

  #attach(file) {
    this.#file = file;
    this.#edited();
  }

  async #upload(file) {
    if (!file) return;
    const upload = ++uploads;
    this.#attach({ filename: file.name, upload });
    const body = new FormData();
    body.append("file", file);
    const answer = await request("/api/files", body);
    if (this.#file?.upload === upload) this.#attach(answer && JSON.parse(answer));
  }

  #send() {
    const draft = this.#draft;
    if (draft.file?.upload || !(draft.text.trim() || draft.file)) return;
    // Emptied at once, so that a second Enter sends nothing and the next message can begin.
    this.#restore({ visibility: draft.visibility });
    this.#sending = this.#sending.then(async () => {
      const body = new URLSearchParams({ ...draft, file: draft.file?.url ?? "" });
      if ((await request(this.form.action, body)) === null) return this.#takeBack(draft);
      await this.thread.showNewest();
      this.form.dispatchEvent(new Event("changed", { bubbles: true }));
    });
  }

  #takeBack(draft) {
    const since = this.#draft;
    if (!since.text && !since.file) return this.#restore(draft);
    // If either was a note, the two together must not go out as a reply.
    const visibility = draft.visibility === "private" ? "private" : since.visibility;
    this.#restore({ ...draft, visibility, text: `${draft.text}\n${since.text}`, file: draft.file ?? since.file, key: newKey(), translation: "" });
  }
}
