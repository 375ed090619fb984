// Forms are sent from here, so that a refused or failed save leaves the page as it was typed.
"use strict";

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const toNumber = (text) => (text.trim() ? Number(text.replace(",", ".")) : null);
const refusal = one("#refusal");
// Whether this page is on its way out. A key pressed ahead must not mark what nobody has seen.
let isLeaving = false;

// What is typed or ticked is kept as a draft until it is saved, whichever way the page is left.

const drafted = all("form[autocomplete=off]");
const fields = (form) => all("input, textarea", form);
const isBox = (field) => field.type === "checkbox";
const isEdited = (form) =>
  fields(form).some((f) => (isBox(f) ? f.checked !== f.defaultChecked : f.value !== f.defaultValue));
// A version starts with the answer's digest and a dot, so a draft never meets another answer.
const fieldKey = (f) => (isBox(f) || f.type === "hidden" ? f.name + f.value.split(".")[0] : f.name);

function draftKey(form) {
  const question = form.elements.question?.value;
  const group = form.elements.is_group && new URLSearchParams(location.search).get("group");
  const subject = group || all("[name=seen], [name=version]", form).map(fieldKey);
  // By page, so that a draft left at an answer is not saved unseen with the student's other marks.
  const place = [location.pathname, form.action, question, subject];
  return JSON.stringify([document.documentElement.dataset.who, ...place]);
}

function keepDraft(form) {
  // With the versions that it began from, so that a colleague's later mark is still a conflict.
  const draft = Object.fromEntries(fields(form).map((f) => [fieldKey(f), [f.value, f.checked]]));
  if (isEdited(form)) localStorage.setItem(draftKey(form), JSON.stringify(draft));
  else dropDraft(form);
  showState(form);
}

function dropDraft(form) {
  localStorage.removeItem(draftKey(form));
}

function restoreDraft(form) {
  const draft = JSON.parse(localStorage.getItem(draftKey(form))) ?? {};
  for (const field of fields(form)) {
    if (fieldKey(field) in draft) [field.value, field.checked] = draft[fieldKey(field)];
  }
  const details = form.closest("details") ?? one("details", form);
  if (details && isEdited(form)) details.open = true;
  showState(form);
}

function showState(form) {
  const score = form.elements.score;
  if (!score) return;
  one(".unsaved", form).hidden = !isEdited(form);
  const ticked = all("[name=items]:checked", form).map((box) => Number(box.dataset.points));
  const total = ticked.reduce((sum, points) => sum + points, 0);
  const sum = Number(Math.min(Math.max(total, 0), Number(score.dataset.most)).toFixed(2));
  // An empty score field shows the score that would be saved.
  score.placeholder = ticked.length ? sum : score.dataset.auto || "–";
  const differs = one(".differs", form);
  if (!differs) return;
  differs.hidden = !ticked.some(Boolean) || [null, sum].includes(toNumber(score.value));
  one("span", differs).textContent = `The score is ${score.value}, but the ticked items give ${sum}.`;
}

// Saving.

function read(form, button) {
  const values = form.elements.question ? { seen: {} } : {};
  for (const [name, value] of new FormData(form, button)) {
    if (name === "items") values.items = all("[name=items]:checked", form).map((box) => box.dataset.version);
    else if (name === "seen") values.seen[value.split(" ")[0]] = value.split(" ")[1];
    else if (name === "question") values.question = value.split("/");
    else if (name === "score" || name === "points") values[name] = toNumber(value);
    else values[name] = name === "remove" || name === "is_group" || value;
  }
  return values;
}

function submit(form, button) {
  if (button?.dataset.confirm && !confirm(button.dataset.confirm)) return;
  if (!form.action.endsWith("/marks")) return save(form, [form], read(form, button));
  // All the edited marks of a page are saved together.
  const forms = drafted.filter((other) => other.elements.question && (other === form || isEdited(other)));
  for (const other of forms) {
    if (!other.checkValidity()) other.closest("details")?.setAttribute("open", "");
    if (!other.reportValidity()) return;
    // An item that is ticked after the score was given may have been meant to change it.
    const doubt = other.dataset.tickedLast && one(".differs:not([hidden]) span", other);
    if (doubt && !confirm(`${doubt.textContent} Save ${other.elements.score.value}?`)) return;
  }
  save(form, forms, { decisions: forms.map((other) => read(other)) });
}

async function save(form, sent, values) {
  isLeaving = true;
  let response, text;
  try {
    response = await fetch(form.action, {
      method: "POST",
      headers: { "X-Heldout-Write": one("meta[name=write-key]").content },
      body: JSON.stringify(values),
    });
    text = await response.text();
  } catch {
    return refuse("The server did not answer. Is heldout still running?");
  }
  if (!response.ok && response.status !== 409) return refuse(text);
  const { message, stay, conflicts, next } = JSON.parse(text);
  if (response.ok) {
    sent.forEach(dropDraft);
    sessionStorage.setItem("toast", message);
    if (next) return location.assign(next);
    return form.dataset.next && !stay ? location.assign(form.dataset.next) : location.reload();
  }
  const saveAgain = (isMine) => {
    for (const [question, handle, version] of conflicts) {
      const { seen } = values.decisions.find((decision) => decision.question.join("/") === question);
      if (isMine) seen[handle] = version;
      else delete seen[handle];
    }
    refusal.close();
    save(form, sent, { decisions: values.decisions.filter(({ seen }) => Object.keys(seen).length) });
  };
  one("#mine").onclick = () => saveAgain(true);
  one("#theirs").onclick = () => saveAgain(false);
  refuse(message, true);
}

function refuse(message, isConflict = false) {
  isLeaving = false;
  one(".message", refusal).textContent = message;
  one("#theirs").hidden = one("#mine").hidden = !isConflict;
  one("#reload").hidden = !message.includes("Reload the page");
  refusal.showModal();
}

// Searching. Accents, case, punctuation and the order of the words do not count.

const PLAIN_LETTERS = { ø: "o", ł: "l", đ: "d", ı: "i", ß: "ss", æ: "ae", œ: "oe" };

function words(text) {
  const bare = text.normalize("NFKD").toLowerCase().replace(/[\p{M}'’‘ʼʻ`]/gu, "");
  return bare.replace(/./gu, (letter) => PLAIN_LETTERS[letter] ?? letter).split(/[^\p{L}\p{N}]+/u);
}

function search() {
  if (!one("#find")) return;
  const wanted = words(one("#find").value);
  for (const row of all("#found tr")) {
    const name = words(row.cells[0].textContent).join(" ");
    row.hidden = !wanted.every((word) => name.includes(word));
  }
  one("#nobody").hidden = !one("#find").value || Boolean(one("#found tr:not([hidden])"));
}

// Keys and controls.

const SCROLLING = { ArrowDown: 0.2, ArrowUp: -0.2, PageDown: 0.9, PageUp: -0.9 };

document.addEventListener("keydown", (event) => {
  if (refusal.open || event.isComposing || event.altKey) return;
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey) {
    if (key === "Enter" && !event.repeat) target.form?.requestSubmit();
    return;
  }
  if (key === "Escape") {
    // It also stops a page from loading.
    isLeaving = false;
    target.blur?.();
  }
  if (target.matches("textarea, input:not([type=checkbox])")) return;
  if (key === "Enter" && target.matches("a, button, summary")) return;
  const answer = one(".answer:not([hidden])");
  if (key in SCROLLING && answer && answer.scrollHeight > answer.clientHeight) {
    event.preventDefault();
    answer.scrollBy(0, SCROLLING[key] * answer.clientHeight);
  }
  const control = all("[data-key]").find((element) => element.dataset.key === key);
  if (!control) return;
  event.preventDefault();
  if (isLeaving || event.repeat) return;
  if (control.matches("textarea, input:not([type=checkbox])")) control.focus();
  else control.click();
  if (isBox(control)) control.parentElement.scrollIntoView({ block: "nearest" });
  if (control.matches("a")) isLeaving = true;
  // What is typed replaces a score, and continues a comment.
  if (control.name === "note") control.selectionStart = control.value.length;
  else if (control === document.activeElement) control.select?.();
});

document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!isLeaving) submit(event.target, event.submitter);
});

document.addEventListener("input", ({ target }) => {
  if (target.id === "find") search();
  if (isLeaving || !drafted.includes(target.form)) return;
  if (target.name === "score") delete target.form.dataset.tickedLast;
  if (Number(target.dataset.points)) target.form.dataset.tickedLast = "yes";
  keepDraft(target.form);
});

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.matches("[data-score]")) {
    const score = button.form.elements.score;
    score.value = button.dataset.score && Number(button.dataset.score);
    score.dispatchEvent(new Event("input", { bubbles: true }));
  } else if (button?.matches("#as-typed")) {
    for (const view of all(".answer")) view.hidden = !view.hidden;
    button.ariaPressed = one(".answer").hidden;
  } else if (button?.matches(".discard, #reload")) {
    if (button.form) dropDraft(button.form);
    location.reload();
  } else return;
  // So that Enter saves, and does not press it again.
  button.blur();
});

// The exercise that a student has asked about is in view in their report from the start.
addEventListener("load", () => one(".line.asked")?.dispatchEvent(new Event("focusin")));
// Going to a student's mark brings the same exercise of their report into view.
for (const line of all(".line")) {
  line.addEventListener("focusin", () => {
    for (const { contentWindow: frame } of all("iframe")) {
      const exercise = one(`[data-exercise="${CSS.escape(line.id)}"]`, frame.document);
      if (!exercise) continue;
      exercise.open = true;
      frame.scrollTo(0, exercise.offsetTop - 8);
    }
  });
}
one("[aria-current=true]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
one("#back").onclick = () => refusal.close();
addEventListener("beforeunload", () => {
  isLeaving = true;
  // A link to a download or a mail address leaves the page standing.
  setTimeout(() => (isLeaving = false), 5000);
});
// Going back must show the marks of now.
addEventListener("pageshow", (event) => (event.persisted ? location.reload() : search()));
drafted.forEach(restoreDraft);
one("#toast").textContent = sessionStorage.getItem("toast");
sessionStorage.removeItem("toast");
