// A <details class="menu"> closes on a click elsewhere and on Escape, and the arrow keys move in it.
function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!menu.contains(except)) menu.open = false;
  }
}

const entriesOf = (menu) => [...menu.querySelectorAll(".menu-items :is(a, button, input:not([type=hidden]))")];

document.addEventListener("click", (event) => {
  closeMenus(event.target);
  const menu = event.target.closest(".menu > summary")?.parentElement;
  const isByKeyboard = event.detail === 0;
  if (!menu || menu.open || !isByKeyboard) return;
  // The focus moves now. The "toggle" event comes later, and the next key could arrive before it.
  event.preventDefault();
  menu.open = true;
  (menu.querySelector("[data-first]") ?? entriesOf(menu)[0]).focus();
});

document.addEventListener(
  "keydown",
  (event) => {
    const menu = document.querySelector(".menu[open]");
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (menu && event.key === "Escape") {
      menu.open = false;
      menu.querySelector("summary").focus();
      event.preventDefault();
    } else if (step && menu?.contains(event.target) && !event.target.matches("input")) {
      const entries = entriesOf(menu);
      entries.at((entries.indexOf(event.target) + step) % entries.length).focus();
      event.preventDefault();
    }
  },
  { capture: true },
);

// After a successful request, the menu that made it closes and its form is emptied.
document.addEventListener("htmx:afterRequest", ({ detail: { elt, xhr } }) => {
  if (xhr.status !== 204) return;
  const details = elt.closest(".menu, .identify");
  if (details?.contains(document.activeElement)) details.querySelector("summary").focus();
  details?.removeAttribute("open");
  if (elt.matches("form")) elt.reset();
});
