// A list over the composer that completes what follows a trigger, such as a teammate's name after @.
export const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

export class Completions {
  constructor(box, list) {
    this.box = box;
    this.list = list;
    box.addEventListener("input", () => this.#filter());
    box.addEventListener("blur", () => (list.hidden = true));
    box.addEventListener("keydown", (event) => this.#steer(event));
    list.addEventListener("pointerdown", (event) => {
      event.preventDefault();
      if (event.target.closest("[data-insert]")) this.#choose(event.target.closest("[data-insert]"));
    });
  }

  get #shown() {
    return [...this.list.children].filter((option) => !option.hidden);
  }

  add(options) {
    this.list.append(options);
    if (document.activeElement === this.box) this.#filter();
  }

  #filter() {
    const typed = this.box.value.slice(0, this.box.selectionStart).match(/(?<=^|\s)([@/])(\S*)$/);
    const applies = typed && (typed[1] !== "@" || this.box.form.elements.visibility.value === "private");
    this.typedLength = typed?.[0].length;
    for (const option of this.list.children) {
      option.hidden = !applies || option.dataset.trigger !== typed[1] || !fold(option.textContent).includes(fold(typed[2]));
    }
    this.list.hidden = !this.#shown.length;
    this.#select(this.#shown.find((option) => fold(option.textContent).startsWith(fold(typed[2]))) ?? this.#shown[0]);
  }

  #select(chosen) {
    this.selected = chosen;
    for (const option of this.list.children) option.ariaSelected = String(option === chosen);
    chosen?.scrollIntoView({ block: "nearest" });
  }

  #steer(event) {
    if (this.list.hidden || event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) this.#select(this.#shown.at((this.#shown.indexOf(this.selected) + step) % this.#shown.length));
    else if (event.key === "Enter" || event.key === "Tab") this.#choose(this.selected);
    else if (event.key === "Escape") this.list.hidden = true;
    else return;
    event.preventDefault();
  }

  #choose(option) {
    const end = this.box.selectionStart;
    this.box.setRangeText(option.dataset.insert, end - this.typedLength, end, "end");
    this.box.dispatchEvent(new Event("input", { bubbles: true }));
  }
}
