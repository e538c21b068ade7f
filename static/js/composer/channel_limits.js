// What the chosen channel allows: how many characters, and on WhatsApp until when.
import { request } from "../shared/requests.js";

const SHOW_COUNTER_FROM = 0.8;

function timeLeft(seconds) {
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor((seconds % 3600) / 60)];
  const unit = (value, name) => value.toLocaleString(document.documentElement.lang, { style: "unit", unit: name });
  return [hours && unit(hours, "hour"), unit(minutes, "minute")].filter(Boolean).join(" ");
}

export class RouteLimits {
  constructor(form, thread) {
    this.form = form;
    this.picker = form.parentElement.querySelector(".template-picker");
    form.querySelector("[data-templates]").addEventListener("click", () => this.#openPicker());
    this.picker.addEventListener("click", ({ target }) => target.matches("[data-cancel]") && (this.picker.hidden = true));
    this.picker.addEventListener("submit", async (event) => {
      event.preventDefault();
      const body = new URLSearchParams([...new FormData(this.picker), ["route", this.pickedRoute]]);
      if ((await request(`${thread.url}/template`, body)) === null) return;
      this.picker.hidden = true;
      thread.showNewest();
    });
  }

  get route() {
    return this.form.elements.route?.selectedOptions[0]?.dataset ?? {};
  }

  show(text, hasFiles) {
    const { characters, caption, window: endsAt } = this.route;
    const [counter, note] = [".counter", ".window"].map((selector) => this.form.querySelector(selector));
    const [length, most] = [[...text].length, Number((hasFiles && Number(caption)) || characters)];
    counter.textContent = length > most * SHOW_COUNTER_FROM ? `${length} / ${most}` : "";
    counter.classList.toggle("bad", length > most);
    const seconds = endsAt - Date.now() / 1000;
    note.textContent = !endsAt ? "" : seconds > 0 ? note.dataset.open.replace("{time}", timeLeft(seconds)) : note.dataset.closed;
    note.classList.toggle("bad", seconds <= 0);
    this.form.querySelector("[data-templates]").hidden = !endsAt;
    if (this.pickedRoute !== this.form.elements.route?.value) this.picker.hidden = true;
  }

  async #openPicker() {
    const route = (this.pickedRoute = this.form.elements.route.value);
    const html = await request(`${this.picker.dataset.url}?${new URLSearchParams({ route })}`);
    if (!html) return;
    this.picker.innerHTML = html;
    this.picker.hidden = false;
    this.picker.querySelector("select, input:not([type=hidden])")?.focus();
  }
}
