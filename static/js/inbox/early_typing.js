// Keeps the keys that are typed while a thread loads, and puts them into its message box.
// Otherwise they would act as shortcuts, and an "e" would resolve the conversation.
const PAUSE_MILLISECONDS = 1500;

/** `ready` resolves to whether the composer has the focus. */
export async function keepTypingUntil(ready) {
  const done = new AbortController();
  let typed = "";
  let typedAt = Date.now();
  addEventListener(
    "keydown",
    (event) => {
      if (event.key.length > 1 || event.ctrlKey || event.metaKey || event.target.matches("input, textarea")) return;
      typed += event.key;
      typedAt = Date.now();
      event.preventDefault();
    },
    { capture: true, signal: done.signal },
  );
  if (await ready) {
    if (typed) document.execCommand("insertText", false, typed);
  } else {
    // The thread did not open. Keys are still held back until the typing pauses.
    while (typed && Date.now() < typedAt + PAUSE_MILLISECONDS) {
      await new Promise((wake) => setTimeout(wake, 100));
    }
  }
  done.abort();
}
