// What is typed while a thread loads belongs in its message: as shortcuts, an "e" would resolve it.
const PAUSE_MILLISECONDS = 1500;

/** `ready` resolves to whether the composer has the focus. */
export async function keepTypingUntil(ready) {
  const done = new AbortController();
  let typed = "";
  let typedAt = Date.now();
  addEventListener("keydown", (event) => {
    if (event.key.length > 1 || event.ctrlKey || event.metaKey || event.target.matches("input, textarea")) return;
    [typed, typedAt] = [typed + event.key, Date.now()];
    event.preventDefault();
  }, { capture: true, signal: done.signal });
  if (await ready) {
    if (typed) document.execCommand("insertText", false, typed);
  } else {
    while (typed && Date.now() < typedAt + PAUSE_MILLISECONDS) await new Promise((wake) => setTimeout(wake, 100));
  }
  done.abort();
}
