// Shortcuts. A key runs what is bound to it, or presses the control that names it in data-shortcut.
import { isOn } from "./preferences.js";

const bound = new Map();

/** If `action` returns false, the key presses the control that names it, as if nothing were bound. */
export function bind(key, action) {
  bound.set(key, action);
}

export function press(control) {
  if (control.matches("[type=search]")) {
    control.focus();
    control.select();
    return;
  }
  control.click();
  if (control.matches("[type=radio]")) control.form.elements.text.focus();
}

export function pressControlOf(key, within = document) {
  const control = [...within.querySelectorAll(`[data-shortcut="${key}"]`)].find((each) => !each.closest("[hidden]"));
  if (control) press(control);
  return Boolean(control);
}

export const takesText = (element) => element.matches("textarea, select, input:not([type=checkbox], [type=radio])");

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.isComposing || document.querySelector("dialog[open]")) return;
  // Some layouts need AltGr for / and ?, and Windows reports it as Ctrl and Alt.
  const isChord = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  const key = isChord ? `Ctrl+${event.key}` : event.key;
  const isTyping = !isChord && takesText(event.target);
  if (key !== "Escape" && (isTyping || !isOn("shortcuts"))) return;
  if (isChord && event.altKey) return;
  // A key that is held down must not resolve one conversation after another.
  if (event.repeat && !["j", "k"].includes(key)) return;
  const isDone = bound.has(key) && bound.get(key)(event) !== false;
  if (isDone || pressControlOf(CSS.escape(key))) event.preventDefault();
});
