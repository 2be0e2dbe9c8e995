// Sends a message with Enter, and shows an upload's replay as it goes.

const END_OF_PART = "<!-- end -->";
const BROKEN_OFF = "The connection was lost. Upload the file again to carry on: nothing is learned twice.";

function chat(form) {
  const message = form.elements.message;
  message.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  });
  // A model may take longer than the page's own guard against a second click lasts.
  form.addEventListener("submit", () => Object.assign(form.querySelector("button"), { disabled: true, textContent: "Waiting for the reply…" }));
  addEventListener("pageshow", () => Object.assign(form.querySelector("button"), { disabled: false, textContent: "Send" }));
  if (document.getElementById("talk") && !("refused" in form.dataset)) message.focus();
}

async function* parts(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read; !(read = await reader.read()).done; ) {
    const found = (rest + read.value).split(END_OF_PART);
    rest = found.pop();
    if (found.length) yield found.at(-1);
  }
  if (rest) yield rest;
}

// The form is left as it is, so that after an error it still holds the file.
async function replay(form, button, place) {
  const refuse = (text) => place.replaceChildren(Object.assign(document.createElement("p"), { className: "notice bad", role: "alert", textContent: text }));
  const { files, dataset } = form.elements.file;
  const size = [...files].reduce((sum, file) => sum + file.size, 0);
  if (size > +dataset.limit) return refuse(`That is over the limit of ${dataset.limit / 1e6} MB. Use “hardwon replay”, or split it.`);
  // The preview's button is about to leave the page.
  const body = new FormData(form, button);
  place.replaceChildren(Object.assign(document.createElement("p"), { className: "notice", role: "status", textContent: "Reading the file…" }));
  place.scrollIntoView({ block: "nearest" });
  try {
    const response = await fetch(form.action, { method: "POST", body, headers: { "HX-Request": "true" } });
    for await (const part of parts(response)) {
      place.innerHTML = part;
      drawCharts();
    }
    if (place.querySelector("progress")) refuse(BROKEN_OFF);
    if (response.status === 422 || place.querySelector(".facts")) form.querySelector("details").open = true;
    // On a phone the answer is below the form, which has just grown.
    place.querySelector("[role=alert]")?.scrollIntoView({ block: "nearest" });
    document.getElementById("outcome")?.focus();
    if (response.ok) place.scrollIntoView({ block: "nearest" });
  } catch {
    refuse("The file could not be sent, or the connection was lost. Choose it again: nothing is learned twice.");
  }
}

function upload(form) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    await replay(form, event.submitter, document.getElementById("replay"));
    form.ariaBusy = null;
  });
}

document.querySelectorAll("form.chat").forEach(chat);
document.querySelectorAll("form.upload").forEach(upload);
