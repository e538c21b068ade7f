// A form that loads a new page is sent once. A second sending would throw away the answer to the first, and for an
// invitation it would be told that the link is used up.
const RETRY_MILLISECONDS = 10_000;
let sentAt = new WeakMap();

addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  // Nothing tells a page that its loading was stopped, so the form works again after a while.
  if (event.timeStamp - sentAt.get(form) < RETRY_MILLISECONDS) event.preventDefault();
  else sentAt.set(form, event.timeStamp);
});

addEventListener("pageshow", () => {
  sentAt = new WeakMap();
});
