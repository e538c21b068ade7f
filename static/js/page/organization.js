// Keeps this tab's address and links in the organization that drew the page, so that a reload stays there too.
// The server does most of this for a user who has several. A page that was drawn while the user had only one
// learns of the second from another tab.
const HOLDERS_OF_PATHS = [
  ["a", "href"],
  ["form", "action"],
  ["#commands", "data-search"],
];
const OWN_PATH = /^\/(?!\/|static\/)/;
const { organization, hasOrganizationPrefix } = document.body.dataset;
const tabs = new BroadcastChannel("organizations");
const prefixed = (path) => (path.startsWith("/o/") ? path : `/o/${organization}${path}`);

function addPrefix() {
  history.replaceState(history.state, "", prefixed(location.pathname) + location.search + location.hash);
  for (const [selector, name] of HOLDERS_OF_PATHS) {
    for (const element of document.querySelectorAll(selector)) {
      const path = element.getAttribute(name) ?? "";
      if (OWN_PATH.test(path)) element.setAttribute(name, prefixed(path));
    }
  }
}

tabs.onmessage = addPrefix;
if (hasOrganizationPrefix !== undefined) {
  addPrefix();
  tabs.postMessage("");
}
