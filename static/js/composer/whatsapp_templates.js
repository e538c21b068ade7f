// Choosing a WhatsApp template shows its words and the boxes for its parameters.
document.addEventListener("change", ({ target }) => {
  if (!target.matches(".templates select")) return;
  for (const group of target.closest(".templates").querySelectorAll("fieldset")) {
    group.disabled = group.dataset.template !== target.value;
  }
});
