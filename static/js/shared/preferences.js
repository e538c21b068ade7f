// Choices that belong to this browser, such as sound. A checkbox names one in data-preference.
const ON_AT_FIRST = ["shortcuts"];
const keyOf = (name) => `${name} ${document.body.dataset.user}`;

export function isOn(name) {
  return JSON.parse(localStorage.getItem(keyOf(name))) ?? ON_AT_FIRST.includes(name);
}

function showChoices() {
  for (const box of document.querySelectorAll("[data-preference]")) box.checked = isOn(box.dataset.preference);
  document.body.classList.toggle("with-shortcuts", isOn("shortcuts"));
}

document.addEventListener("change", async ({ target }) => {
  const name = target.dataset.preference;
  if (!name) return;
  let isRefused = false;
  if (name === "notifications") {
    if (target.checked) isRefused = (await window.Notification?.requestPermission()) !== "granted";
    document.getElementById("notifications-refused").hidden = !isRefused;
  }
  localStorage.setItem(keyOf(name), target.checked && !isRefused);
  showChoices();
});
addEventListener("storage", showChoices);
showChoices();
