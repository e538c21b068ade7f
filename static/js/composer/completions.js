// A list over the composer that completes what follows a trigger, such as a teammate's name after @.

/** Removes accents and case, so that typed words match however they are written. */
export const simplify = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

export class Completions {
  constructor(box, list) {
    this.box = box;
    this.list = list;
    box.addEventListener("input", () => this.#filter());
    box.addEventListener("blur", () => {
      list.hidden = true;
    });
    box.addEventListener("keydown", (event) => this.#handleKey(event));
    list.addEventListener("pointerdown", (event) => {
      event.preventDefault();
      const option = event.target.closest("[data-insert]");
      if (option) this.#choose(option);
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
    const [whole, trigger, word] = typed ?? [];
    // A teammate can be named only in a note.
    const applies = typed && (trigger !== "@" || this.box.form.elements.visibility.value === "private");
    this.typedLength = whole?.length;
    for (const option of this.list.children) {
      option.hidden =
        !applies || option.dataset.trigger !== trigger || !simplify(option.textContent).includes(simplify(word));
    }
    this.list.hidden = !this.#shown.length;
    const best = this.#shown.find((option) => simplify(option.textContent).startsWith(simplify(word)));
    this.#select(best ?? this.#shown[0]);
  }

  #select(chosen) {
    this.selected = chosen;
    for (const option of this.list.children) option.ariaSelected = String(option === chosen);
    chosen?.scrollIntoView({ block: "nearest" });
  }

  #handleKey(event) {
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
