// Forms are sent from here, so that a refusal leaves the chosen file and the typed text in place.
"use strict";

const one = (selector, within = document) => within.querySelector(selector);
const prefix = document.currentScript.dataset.prefix;
const MAX_BYTES = {{ most }};

async function post(address, values) {
  let response, text;
  try {
    const headers = { "X-Heldout-Write": one("meta[name=write-key]").content };
    response = await fetch(address, { method: "POST", headers, body: JSON.stringify(values) });
    text = await response.text();
  } catch {
    throw new Error("The server did not answer. Try again. Work is handed in only once you have a receipt.");
  }
  if (response.ok) return JSON.parse(text);
  const isOurs = response.headers.get("Content-Type")?.startsWith("text/plain");
  throw new Error(isOurs ? text : `The server answers ${response.status}. Try again, or tell staff.`);
}

// Brings the parts of the page that a request may have changed up to date.
async function refresh() {
  const response = await fetch(location.pathname).catch(() => null);
  if (!response?.ok) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of fresh.querySelectorAll("[data-live]")) one(`#${part.id}`)?.replaceWith(part);
}

function onSubmit(form, send, refuse) {
  form?.addEventListener("submit", async (event) => {
    event.preventDefault();
    // Only its own button waits, so that a slow check does not keep anyone from handing in.
    const button = event.submitter;
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    await send(button.value).catch((error) => refuse(error.message));
    await refresh();
    button.ariaBusy = null;
  });
}

// Checking and handing in.

const upload = one("#upload");

function tell(place, text, kind) {
  place.replaceChildren(Object.assign(document.createElement("p"), { className: kind, textContent: text }));
}

function encoded(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve([file.name, reader.result.split("base64,")[1] ?? ""]);
    reader.onerror = () => {
      upload.reset();
      reject(new Error(`${file.name} has changed since you chose it, or is a folder. Choose the file again.`));
    };
    reader.readAsDataURL(file);
  });
}

function agrees(cost) {
  const dialog = one("#late");
  one("p", dialog).textContent = cost;
  dialog.returnValue = "";
  dialog.onclick = ({ target }) => target.matches("button") && dialog.close(target.value);
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

async function sendFiles(action, place) {
  const chosen = [...upload.elements.files.files];
  if (chosen.reduce((sum, file) => sum + file.size, 0) > MAX_BYTES) throw new Error({{ too_large|tojson }});
  tell(place, action === "check" ? "Checking…" : "Handing in…", "quiet");
  const files = Object.fromEntries(await Promise.all(chosen.map(encoded)));
  const values = { assignment: upload.dataset.assignment, files };
  let answer = await post(`${prefix}/${action}`, values);
  while (answer.late_days) {
    if (!(await agrees(answer.text))) return tell(place, "Nothing was handed in. Your earlier work stands.", "note");
    answer = await post(`${prefix}/${action}`, { ...values, late_days: answer.late_days });
  }
  place.innerHTML = answer.fragment;
  place.focus();
}

onSubmit(upload, (action) => {
  // An earlier request's answer goes to its own place, which is gone by then.
  const place = Object.assign(document.createElement("div"), { tabIndex: -1 });
  one("#reply").replaceChildren(place);
  return sendFiles(action, place).catch((error) => tell(place, error.message, "note alert"));
});

// A file that is dropped beside the box counts too, and does not replace the page.
for (const kind of upload ? ["dragover", "dragleave", "drop"] : []) {
  document.addEventListener(kind, (event) => {
    event.preventDefault();
    one(".drop").classList.toggle("over", kind === "dragover");
    if (kind !== "drop" || !event.dataTransfer.files.length) return;
    upload.elements.files.files = event.dataTransfer.files;
    upload.dispatchEvent(new Event("change"));
  });
}
// What was said of one file must not pass for the next.
upload?.addEventListener("change", () => one("#reply").replaceChildren());

// Asking about a mark.

const ask = one("#ask");

async function sendQuestion() {
  one("[role=alert]", ask).hidden = true;
  await post(ask.action, Object.fromEntries(new FormData(ask)));
  ask.reset();
}

onSubmit(ask, sendQuestion, (textContent) => Object.assign(one("[role=alert]", ask), { textContent, hidden: false }));

// Partners.

for (const form of document.querySelectorAll("#partners form")) {
  const send = async (action) => {
    const data = new FormData(form);
    await post(form.action, { action, names: data.getAll("names"), version: data.get("version") ?? "" });
    location.reload();
  };
  onSubmit(form, send, (textContent) => Object.assign(one("#partners [role=alert]"), { textContent, hidden: false }));
}

one("#sign-out").onclick = () => post(`${prefix}/sign-out`, {}).then(({ next }) => location.assign(next), () => location.reload());
// Going back must not show another person's page, or an old state.
addEventListener("pageshow", (event) => event.persisted && location.reload());
