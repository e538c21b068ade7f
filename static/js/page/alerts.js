// Desktop notifications and a sound, once for each message however many tabs are open.
import { isOn } from "../shared/preferences.js";

const REMEMBERED = 100;
// A tab that has the conversation on screen gets this long to mark its messages as seen.
const GRACE_MILLISECONDS = 300;
const seen = () => JSON.parse(localStorage.getItem("alerted") ?? "[]");

export const wantsAlerts = () => isOn("notifications") || isOn("sound");

export function noteSeen(alerts) {
  if (!alerts.length) return;
  const ids = new Set([...seen(), ...alerts.map(({ id }) => id)]);
  localStorage.setItem("alerted", JSON.stringify([...ids].slice(-REMEMBERED)));
}

export function alertOf(alerts) {
  setTimeout(() => {
    const fresh = alerts.filter(({ id }) => !seen().includes(id));
    noteSeen(fresh);
    if (fresh.length && isOn("sound")) chime();
    // A notification replaces earlier ones of the same conversation, so the newest must be shown last.
    if (isOn("notifications")) fresh.reverse().forEach(notify);
  }, GRACE_MILLISECONDS);
}

function notify({ title, body, url }) {
  const notification = new Notification(title, { body, tag: url });
  notification.onclick = () => {
    window.focus();
    location.assign(url);
  };
}

function chime() {
  const audio = new AudioContext();
  const tone = new OscillatorNode(audio, { frequency: 660 });
  const volume = new GainNode(audio);
  tone.frequency.setValueAtTime(880, 0.12);
  volume.gain.setValueAtTime(0.2, 0).exponentialRampToValueAtTime(0.001, 0.5);
  tone.connect(volume).connect(audio.destination);
  tone.start();
  setTimeout(() => audio.close(), 1000);
}

document.querySelector("[data-preference=sound]")?.addEventListener("change", ({ target }) => {
  if (target.checked) chime();
});
