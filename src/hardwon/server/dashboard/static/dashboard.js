// What every page does beyond its HTML. All of them work without it, but for live updates and sign-in links.

function signInByLink() {
  const form = document.getElementById("sign-in");
  if (!form || !location.hash) return;
  form.elements.code.value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  form.submit();
}

// The error moves next to the form that caused it.
function showMistake() {
  const form = document.querySelector("form[data-refused]");
  const mistake = document.getElementById("mistake");
  if (!form || !mistake) return;
  form.prepend(mistake);
  mistake.tabIndex = -1;
  mistake.focus();
}

// A second click must not cancel the answer to the first. The server acts once in any case.
addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" || event.defaultPrevented) return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), 3000);
});

// The second half of a double click may land on the next page, where another item's button has taken the same place.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
});

// Sending one card's form loads the page anew. What was typed on the other cards is carried over.
const DRAFTS = "hardwon-drafts";
const draftFields = () => [...document.querySelectorAll("[data-live] form :is(textarea, input:not([type=hidden]))")];
const draftName = (field) => `${field.form.getAttribute("action")} ${field.name}`;
const draftPart = (field) => (field.type === "checkbox" ? "checked" : "value");

addEventListener("submit", ({ target: form }) => {
  if (!form.closest("[data-live]")) return;
  const typed = draftFields().filter((it) => it.form !== form && it[draftPart(it)]);
  sessionStorage.setItem(DRAFTS, JSON.stringify(typed.map((it) => [draftName(it), it[draftPart(it)]])));
});

function restoreDrafts() {
  const drafts = new Map(JSON.parse(sessionStorage.getItem(DRAFTS)));
  sessionStorage.removeItem(DRAFTS);
  for (const field of draftFields().filter((it) => drafts.has(draftName(it)))) {
    field[draftPart(field)] = drafts.get(draftName(field));
    field.closest("details")?.setAttribute("open", "");
  }
}

// A live list only gains cards. One that someone else has dealt with stays, so nothing typed is lost or moves away.
function mergeLive(list, fresh) {
  let added = 0;
  for (const section of fresh.querySelectorAll("[data-queue]")) {
    const shown = document.getElementById(section.id);
    const cards = new Map([...section.querySelectorAll("article")].map((card) => [card.id, card]));
    for (const card of shown.querySelectorAll("article")) {
      if (!cards.delete(card.id) && !card.querySelector("form[aria-busy]")) settle(card);
    }
    shown.querySelector("[data-cards]").append(...cards.values());
    cards.forEach(arrive);
    added += cards.size;
    for (const part of section.querySelectorAll("[data-fresh]")) {
      const old = shown.querySelector(`[data-fresh=${part.dataset.fresh}]`);
      if (!old.isEqualNode(part) && !old.contains(document.activeElement)) old.replaceWith(part);
    }
    shown.hidden = !shown.querySelector("article");
  }
  document.getElementById("all-done").hidden = Boolean(list.querySelector("[data-needs-you] article"));
  if (added) document.getElementById("arrived").textContent = `${added} new in the inbox.`;
}

// A new card can slide under the pointer, and must not take a click that was meant for another.
function arrive(card) {
  card.classList.add("arrived");
  card.inert = true;
  setTimeout(() => (card.inert = false), 1000);
}

function settle(card) {
  if (!card.querySelector("form")) return card.remove();
  if (card.classList.contains("settled")) return;
  card.classList.add("settled");
  card.prepend(document.getElementById("settled").content.cloneNode(true));
  for (const button of card.querySelectorAll("button")) button.disabled = true;
}

document.addEventListener("htmx:after:request", ({ target, detail: { ctx } }) => {
  if (!target.matches?.("[data-live]")) return;
  document.getElementById("stalled").hidden = ctx.response.status === 200;
  if (ctx.response.status === 200) mergeLive(target, new DOMParser().parseFromString(ctx.text, "text/html"));
});

document.addEventListener("htmx:error", ({ target }) => {
  if (target.matches?.("[data-live]")) document.getElementById("stalled").hidden = false;
});

addEventListener("keydown", (event) => {
  const menu = event.key === "Escape" && document.querySelector(".switcher[open]");
  if (!menu) return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

addEventListener("hashchange", signInByLink);
signInByLink();
showMistake();
if (document.querySelector("[data-live]")) restoreDrafts();
// The keyboard and a screen reader go on from what was just done, not from the top of the menu.
if (!location.hash) document.getElementById("done")?.focus();

// Rows may be added while the page is open, so the box for all of them is read from the rows each time.
const picks = () => [...document.querySelectorAll("#rows input[name=ids]")];
addEventListener("change", ({ target }) => {
  const all = document.getElementById("pick-all");
  if (!all) return;
  if (target === all) picks().forEach((it) => (it.checked = all.checked));
  const count = picks().filter((it) => it.checked).length;
  Object.assign(all, { checked: count > 0 && count === picks().length, indeterminate: count > 0 && count < picks().length });
  document.getElementById("picked").textContent = `${count} selected`;
});
document.getElementById("pick-all")?.parentElement.removeAttribute("hidden");
