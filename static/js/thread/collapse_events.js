// Collapses consecutive events, and consecutive tool calls, into one line.
// The browser does this, because a run of them can be spread over several pages and updates.
function runsOf(list) {
  const runs = [];
  for (const item of list.querySelectorAll(":scope > [data-fold]")) {
    const before = item.previousElementSibling?.dataset;
    if (before?.fold === item.dataset.fold && before.day === item.dataset.day) runs.at(-1).push(item);
    else runs.push([item]);
  }
  return runs.filter((run) => run.length > 1);
}

function label(list, run) {
  const names = run.flatMap((item) => item.dataset.tools.split(", ")).filter(Boolean);
  const facts =
    names.length > 1
      ? { wording: list.dataset.manyTools, n: names.length, names: [...new Set(names)].join(", ") }
      : { wording: list.dataset.moreEvents, n: run.length - 1, first: run[0].querySelector(".sentence").textContent };
  return facts.wording.replace(/\{(\w+)\}/g, (_, name) => facts[name]);
}

export function foldRuns(list) {
  for (const run of runsOf(list)) {
    const isOpen = run.some((item) => "unfolded" in item.dataset || item.querySelector(".tool[open]"));
    for (const item of run.slice(1)) item.querySelector(".fold")?.remove();
    let button = run[0].querySelector(".fold");
    if (!button) {
      button = document.createElement("button");
      button.className = "event fold";
      run[0].lastElementChild.before(button);
    }
    const show = (open) => {
      button.ariaExpanded = String(open);
      for (const item of run) {
        item.toggleAttribute("data-folded", !open);
        item.toggleAttribute("data-unfolded", open);
      }
    };
    button.textContent = label(list, run);
    button.onclick = () => show(button.ariaExpanded !== "true");
    show(isOpen);
  }
}
