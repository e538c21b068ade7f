// Conversas web chat: <script src="https://HUB/widget.js" data-channel="chan_…" async></script>
(() => {
  const { src, dataset } = document.currentScript;
  const hub = new URL(src).origin;
  const key = `conversas ${dataset.channel}`;
  const label = dataset.label || "Chat";
  const queued = window.Conversas?.queue ?? [];
  let user = dataset.userId ? { id: dataset.userId, signature: dataset.signature } : null;
  let saved = {};
  let frame;
  let isOpen = false;

  // The visitor is kept in the site's own storage, so no third-party cookie is needed.
  // Where that storage is blocked, the visitor lasts only as long as the page.
  try {
    saved = JSON.parse(localStorage.getItem(key)) ?? {};
  } catch {}
  function save(value) {
    saved = value;
    try {
      localStorage.setItem(key, JSON.stringify(value));
    } catch {}
  }

  const button = document.createElement("button");
  button.style.cssText =
    "all:initial;position:fixed;z-index:2147483000;right:20px;bottom:20px;padding:14px 22px;border-radius:26px;" +
    "color:#fff;font:600 15px/20px system-ui,sans-serif;box-shadow:0 4px 16px #0004;cursor:pointer;outline:revert";
  button.style.background = dataset.color || "#0b6b5c";
  button.textContent = label;
  button.onclick = () => show(true);

  const tell = (message) => frame?.contentWindow?.postMessage(message, hub);
  function start() {
    if (user && saved.userId && saved.userId !== user.id) save({});
    if (user) save({ ...saved, userId: user.id });
    tell({ start: { token: saved.token, user }, isOpen });
  }

  function load() {
    frame = Object.assign(document.createElement("iframe"), { src: `${hub}/widget/${dataset.channel}`, title: label });
    document.body.append(frame);
    place();
  }

  function place() {
    if (!frame) return;
    const box =
      innerWidth < 500
        ? "inset:0;width:100%;height:100%"
        : "right:20px;bottom:20px;width:380px;height:min(620px,100% - 40px);border-radius:16px;box-shadow:0 8px 32px #0004";
    frame.style.cssText = `position:fixed;z-index:2147483001;border:0;background:#fff;${box};display:${isOpen ? "block" : "none"}`;
  }

  function show(open) {
    isOpen = open;
    if (!frame) load();
    place();
    tell({ isOpen });
    if (open) frame.focus();
    else button.focus();
  }

  addEventListener("resize", place);
  addEventListener("message", ({ source, origin, data }) => {
    if (origin !== hub || source !== frame?.contentWindow) return;
    if (data.ready) start();
    if (data.keep) save({ ...saved, token: data.keep });
    if (data.close) show(false);
    if ("unread" in data) button.textContent = data.unread ? `${label} (${data.unread})` : label;
  });
  // Signing out in one tab forgets the visitor in the others too.
  addEventListener("storage", (event) => {
    if (event.key === key && event.newValue === "{}") forget();
  });

  function forget() {
    user = null;
    saved = {};
    frame?.remove();
    frame = null;
    isOpen = false;
    button.textContent = label;
  }

  window.Conversas = {
    open: () => show(true),
    close: () => show(false),
    identify(given) {
      user = { ...given, id: String(given.id) };
      start();
    },
    reset() {
      forget();
      save({});
    },
  };

  function begin() {
    document.body.append(button);
    for (const [name, argument] of queued) Conversas[name](argument);
    // The frame loads before a click only if the visitor has chatted, so that the button can count new replies.
    if (saved.token && !frame) load();
  }
  if (document.body) begin();
  else addEventListener("DOMContentLoaded", begin);
})();
