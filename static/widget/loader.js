// Conversas web chat: <script src="https://HUB/widget.js" data-channel="chan_…" async></script>
(() => {
  const { src, dataset } = document.currentScript;
  const hub = new URL(src).origin;
  const key = `conversas ${dataset.channel}`;
  const label = dataset.label || "Chat";
  const queued = window.Conversas?.queue ?? [];
  let user = dataset.userId ? { id: dataset.userId, signature: dataset.signature } : null;
  let frame;
  let isReady = false;
  let wasClicked = false;

  // The visitor is kept in the site's own storage, so no third-party cookie is needed.
  // Where that storage is blocked, the visitor lasts only as long as the page.
  function read(storage) {
    try {
      return JSON.parse(window[storage].getItem(key)) ?? {};
    } catch {
      return {};
    }
  }
  function write(storage, value) {
    try {
      window[storage].setItem(key, JSON.stringify(value));
    } catch {}
    return value;
  }
  let saved = read("localStorage");
  const save = (value) => (saved = write("localStorage", value));
  // These follow the visitor from page to page in one tab.
  let { isOpen = false, draft } = read("sessionStorage");
  const saveTab = () => write("sessionStorage", { isOpen, draft });

  const button = document.createElement("button");
  button.style.cssText =
    "all:initial;position:fixed;z-index:2147483000;right:20px;bottom:20px;padding:14px 22px;border-radius:26px;" +
    "color:#fff;font:600 15px/20px system-ui,sans-serif;box-shadow:0 4px 16px #0004;cursor:pointer;outline:revert";
  button.style.background = dataset.color || "#0b6b5c";
  button.textContent = label;
  button.onclick = () => show(true);

  const tell = (message) => isReady && frame.contentWindow.postMessage(message, hub);
  function start(isFirst) {
    if (user && saved.userId && saved.userId !== user.id) {
      save({});
      draft = undefined;
    }
    if (user) save({ ...saved, userId: user.id });
    tell({ start: { token: saved.token, user }, isOpen, draft: isFirst && draft, focus: wasClicked });
  }

  function load() {
    const own = document.createElement("iframe");
    frame = Object.assign(own, { src: `${hub}/widget/${dataset.channel}`, title: label });
    // An error page, such as that for a site that is not listed, never says that it is ready.
    own.onload = () => setTimeout(() => frame === own && !isReady && fail(), 2000);
    document.body.append(own);
    place();
  }

  function fail() {
    console.error("Conversas: the chat did not load. Is this site listed in the channel's settings?");
    const wasWanted = isOpen;
    unload();
    if (wasWanted) button.textContent = /^pt/.test(navigator.language) ? "Chat indisponível" : "Chat is unavailable";
  }

  function place() {
    if (!frame) return;
    const box =
      innerWidth < 500
        ? "inset:0;width:100%;height:100%"
        : "right:20px;bottom:20px;width:380px;height:min(620px,100% - 40px);border-radius:16px;box-shadow:0 8px 32px #0004";
    frame.style.cssText = `position:fixed;z-index:2147483001;border:0;background:#fff;${box};display:${isOpen && isReady ? "block" : "none"}`;
  }

  function show(open) {
    isOpen = wasClicked = open;
    saveTab();
    if (!frame) load();
    button.textContent = open && !isReady ? `${label}…` : button.textContent;
    place();
    (open ? frame : button).focus();
    tell({ isOpen, focus: true });
  }

  addEventListener("resize", place);
  addEventListener("message", ({ source, origin, data }) => {
    if (origin !== hub || source !== frame?.contentWindow) return;
    if (data.ready) {
      isReady = true;
      place();
      button.textContent = label;
      start(true);
    }
    if (data.draft) {
      draft = data.draft;
      saveTab();
    }
    if (data.keep) save({ ...saved, token: data.keep });
    if (data.close) show(false);
    if ("unread" in data) button.textContent = data.unread ? `${label} (${data.unread})` : label;
  });
  // Signing out in one tab forgets the visitor in the others too.
  addEventListener("storage", (event) => {
    if (event.key === key && event.newValue === "{}") forget();
  });

  function unload() {
    frame?.remove();
    frame = null;
    isOpen = isReady = false;
    button.textContent = label;
    saveTab();
  }

  function forget() {
    user = null;
    saved = {};
    draft = undefined;
    unload();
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
    if ((saved.token || isOpen) && !frame) load();
  }
  if (document.body) begin();
  else addEventListener("DOMContentLoaded", begin);
})();
