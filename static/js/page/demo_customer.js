// On the demo's customer page, empties the message box once the server has stored the message.
document.querySelector(".say")?.addEventListener("htmx:afterRequest", (event) => {
  if (event.detail.successful) event.currentTarget.reset();
});
