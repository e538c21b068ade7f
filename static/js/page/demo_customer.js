// Empties the customer's box once the message is in.
document.querySelector(".say")?.addEventListener("htmx:afterRequest", (event) => {
  if (event.detail.successful) event.currentTarget.reset();
});
