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

addEventListener("keydown", (event) => {
  const menu = event.key === "Escape" && document.querySelector(".switcher[open]");
  if (!menu) return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

addEventListener("hashchange", signInByLink);
signInByLink();
showMistake();
