// Desktop notifications and a sound, once for each message however many tabs are open.
import { isOn } from "../shared/preferences.js";

const REMEMBERED = 100;
// Time for the tab that shows the thread to say so.
const GRACE_MILLISECONDS = 300;
const seen = () => JSON.parse(localStorage.getItem("alerted") ?? "[]");

export const wantsAlerts = () => isOn("notifications") || isOn("sound");

export function noteSeen(alerts) {
  if (alerts.length) localStorage.setItem("alerted", JSON.stringify([...new Set([...seen(), ...alerts.map(({ id }) => id)])].slice(-REMEMBERED)));
}

export function alertOf(alerts) {
  setTimeout(() => {
    const fresh = alerts.filter(({ id }) => !seen().includes(id));
    noteSeen(fresh);
    if (fresh.length && isOn("sound")) chime();
    // The newest comes last, since it replaces those of the same thread.
    if (isOn("notifications")) fresh.reverse().forEach(notify);
  }, GRACE_MILLISECONDS);
}

function notify({ title, body, url }) {
  new Notification(title, { body, tag: url }).onclick = () => (focus(), location.assign(url));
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

document.querySelector("[data-preference=sound]")?.addEventListener("change", ({ target }) => target.checked && chime());
