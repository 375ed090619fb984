// Forms are sent from here, so that a refused or failed save leaves the page as it was typed.
"use strict";

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const refusal = one("#refusal");
const typedIn = new Set();
let isSaving = false;

function read(form, button) {
  const values = {};
  for (const [name, value] of new FormData(form, button)) {
    if (name === "items") (values.items ??= []).push(Number(value));
    else if (name === "seen") (values.seen ??= {})[value.split(" ")[0]] = value.split(" ")[1];
    else if (name === "score" || name === "points") values[name] = value ? Number(value) : null;
    else values[name] = name === "remove" || value;
  }
  return values;
}

async function save(form, values) {
  isSaving = true;
  let response, text;
  try {
    response = await fetch(form.action, {
      method: "POST",
      headers: { "X-Heldout-Write": one("meta[name=write-key]").content },
      body: JSON.stringify(values),
    });
    text = await response.text();
  } catch {
    return refuse("The server did not answer. Is heldout review still running?");
  }
  if (response.ok) {
    sessionStorage.setItem("toast", JSON.parse(text).message);
    return leave(form, form.dataset.next);
  }
  if (response.status !== 409) return refuse(text);
  const { message, seen } = JSON.parse(text);
  one("#theirs").onclick = () => leave(form, form.dataset.next);
  one("#mine").onclick = () => {
    refusal.close();
    save(form, { ...values, seen: { ...values.seen, ...seen } });
  };
  refuse(message, true);
}

function refuse(message, isConflict = false) {
  isSaving = false;
  one(".message", refusal).textContent = message;
  one("#theirs").hidden = one("#mine").hidden = !isConflict;
  refusal.showModal();
}

function leave(form, address) {
  typedIn.delete(form);
  if (address) location.assign(address);
  else location.reload();
}

// An empty score field shows the score that would be saved.
function showScore(form) {
  const score = form.elements.score;
  if (!score) return;
  const ticked = all("[name=items]:checked", form);
  const sum = ticked.reduce((total, box) => total + Number(box.dataset.points), 0);
  const capped = Math.min(Math.max(sum, 0), Number(score.max));
  score.placeholder = ticked.length ? Number(capped.toFixed(2)) : score.dataset.auto || "–";
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const question = event.submitter?.dataset.confirm;
  if (!isSaving && (!question || confirm(question))) {
    save(event.target, read(event.target, event.submitter));
  }
});

document.addEventListener("input", ({ target }) => {
  if (target.id === "find") {
    const wanted = target.value.toLowerCase();
    for (const row of all("#found tr")) {
      row.hidden = !row.cells[0].textContent.toLowerCase().includes(wanted);
    }
  } else if (target.name === "items") {
    target.form.elements.score.value = "";
    showScore(target.form);
  } else if (target.type !== "checkbox") {
    typedIn.add(target.form);
  }
});

document.addEventListener("keydown", (event) => {
  if (refusal.open || event.isComposing || event.altKey) return;
  const { key, target } = event;
  const isTyping = target.matches("textarea, input:not([type=checkbox])");
  if (event.ctrlKey || event.metaKey) {
    if (key === "Enter" && target.matches("textarea")) target.form.requestSubmit();
    return;
  }
  if (key === "Escape") target.blur?.();
  if (isTyping || (key === "Enter" && target.matches("a, button, summary"))) return;
  const control = all("[data-key]").find((element) => element.dataset.key === key);
  if (!control) return;
  event.preventDefault();
  // A key that is held down, or pressed ahead, must not mark an answer that nobody has seen.
  if (isSaving || event.repeat) return;
  if (control.matches("textarea, input:not([type=checkbox])")) control.focus();
  else control.click();
});

for (const button of all("[data-score]")) {
  button.onclick = () => {
    button.form.elements.score.value = Number(button.dataset.score);
    button.blur();
  };
}
// Opening a student's mark brings the same exercise of their report into view.
for (const line of all(".line")) {
  line.ontoggle = () => {
    for (const { contentWindow: frame } of line.open ? all("iframe") : []) {
      const exercise = one(`[data-exercise="${CSS.escape(line.id)}"]`, frame.document);
      if (!exercise) continue;
      exercise.open = true;
      frame.scrollTo(0, exercise.offsetTop - 8);
    }
  };
}
one("[aria-current=true]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
one("#back").onclick = () => refusal.close();
addEventListener("beforeunload", (event) => {
  if (!typedIn.size) return;
  isSaving = false;
  event.preventDefault();
});
// Going back must show the marks of now.
addEventListener("pageshow", (event) => event.persisted && location.reload());
all("form").forEach(showScore);
one("#toast").textContent = sessionStorage.getItem("toast");
sessionStorage.removeItem("toast");
