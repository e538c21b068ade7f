// Talking to the server, and saying so when that fails.
const problem = document.getElementById("problem");
let clearsItself = false;

function csrfToken() {
  // Signing in again in another tab changes the cookie, and leaves the page's own token stale.
  return document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? document.body.dataset.csrf;
}

const headers = () => ({ "HX-Request": "true", "X-CSRFToken": csrfToken() });

export function complain(text) {
  problem.textContent = text;
  problem.hidden = clearsItself = false;
}

function showProblem(status, body) {
  try {
    problem.textContent = JSON.parse(body).error.message;
  } catch {
    problem.textContent = document.body.dataset.unreachable;
  }
  problem.hidden = false;
  clearsItself = status === 0 || status === 401 || status > 500;
}

function noteSuccess(method) {
  if (problem.hidden || (!clearsItself && method === "GET")) return;
  problem.hidden = true;
  document.body.dispatchEvent(new Event("online"));
}

/** Resolves to the answer's text, or to null once the reader has been told what went wrong. */
export async function request(url, body) {
  const method = body ? "POST" : "GET";
  try {
    const response = await fetch(url, { method, body, headers: headers() });
    const text = await response.text();
    if (response.ok) {
      noteSuccess(method);
      return text;
    }
    showProblem(response.status, text);
  } catch {
    showProblem(0, "");
  }
  return null;
}

/** For what matters too little to complain about, and may be sent as the page closes. */
export function post(url, body) {
  fetch(url, { method: "POST", body, headers: headers(), keepalive: true }).catch(() => {});
}

export function parseHtml(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

problem.addEventListener("click", () => (problem.hidden = true));
document.addEventListener("htmx:configRequest", ({ detail }) => (detail.headers["X-CSRFToken"] = csrfToken()));
document.addEventListener("htmx:responseError", ({ detail: { elt, xhr } }) => {
  showProblem(xhr.status, xhr.responseText);
  // The server names a field as programs know it.
  for (const box of elt.closest("form")?.elements ?? []) {
    const label = box.ariaLabel ?? box.labels?.[0]?.firstChild.textContent.trim();
    if (box.name && label) problem.textContent = problem.textContent.replace(`${box.name}: `, () => `${label}: `);
  }
});
document.addEventListener("htmx:sendError", () => showProblem(0, ""));
document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.successful) noteSuccess(detail.requestConfig.verb.toUpperCase());
});

// A double click is one wish: its second half would add another agent, or reopen what the first resolved.
document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  const posts = button?.matches("[hx-post]") || (button?.type === "submit" && button.form?.matches("[hx-post]"));
  if (posts && event.detail > 1) event.preventDefault(), event.stopPropagation();
}, { capture: true });
