// The command palette offers the page's own controls: those with data-command, and menus with data-commands.
import { bind, press } from "../shared/shortcuts.js";
import { simplify } from "../composer/completions.js";

const palette = document.getElementById("palette");
const box = palette.querySelector("input");
const list = document.getElementById("commands");
let shown = [];
let place = 0;

function commands() {
  const textOf = (control) => control.textContent.trim();
  const found = [...document.querySelectorAll("[data-command], [data-commands]")].flatMap((control) => {
    const { command, commands: title } = control.dataset;
    if (title === undefined) return { control, label: command || textOf(control) };
    const entries = control.nextElementSibling.querySelectorAll(":scope > :is(a, button)");
    const prefix = title ? `${title}: ` : "";
    return [...entries].map((entry) => ({ control: entry, label: prefix + textOf(entry) }));
  });
  // The open thread's commands come first.
  const isInThread = ({ control }) => Boolean(control.closest("#pane"));
  return [...found.filter(isInThread), ...found.filter((command) => !isInThread(command))];
}

function offer() {
  const typed = box.value.trim();
  const words = simplify(typed).split(/\s+/);
  shown = commands().filter(({ label }) => words.every((word) => simplify(label).includes(word)));
  if (typed) {
    const control = Object.assign(document.createElement("a"), {
      href: list.dataset.search + encodeURIComponent(typed),
    });
    shown.push({ control, label: list.dataset.searchFor.replace("{words}", () => typed) });
  }
  list.replaceChildren(
    ...shown.map(({ control, label }, index) => {
      const option = Object.assign(document.createElement("div"), {
        id: `command-${index}`,
        role: "option",
        textContent: label,
      });
      if (control.dataset.shortcut) option.dataset.key = control.dataset.shortcut;
      option.onclick = () => {
        palette.close();
        press(current(label) ?? control);
      };
      return option;
    }),
  );
  point(0);
}

/** Finds the control again, because the thread's heading may have been redrawn while the palette was open. */
const current = (label) => commands().find((command) => command.label === label)?.control;

function point(index) {
  place = (index + shown.length) % shown.length;
  [...list.children].forEach((option, each) => {
    option.ariaSelected = String(each === place);
  });
  box.setAttribute("aria-activedescendant", list.children[place].id);
  list.children[place].scrollIntoView({ block: "nearest" });
}

box.addEventListener("input", offer);
box.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.isComposing || (!step && event.key !== "Enter")) return;
  event.preventDefault();
  if (step) point(place + step);
  else list.children[place].click();
});
bind("Ctrl+k", () => {
  box.value = "";
  palette.showModal();
  offer();
});

document.getElementById("show-shortcuts").onclick = () => document.getElementById("shortcuts").showModal();
for (const dialog of document.querySelectorAll("dialog")) {
  dialog.addEventListener("click", ({ clientX: x, clientY: y, target }) => {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    if (target === dialog && (x < left || x > right || y < top || y > bottom)) dialog.close();
  });
}
