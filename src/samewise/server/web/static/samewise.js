// Conveniences only: every page works without this file.
"use strict";

const LIVE_MILLISECONDS = 1000;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

async function fetchPage(address, options) {
  const response = await fetch(address, options);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// Replaces an element with its newer self, and keeps the focus and what was unfolded.
function renew(element, page) {
  const newer = page.getElementById(element.id);
  if (!newer) return location.reload();
  const focused = element.contains(document.activeElement) && document.activeElement.id;
  for (const details of all("details[open][id]", element)) page.getElementById(details.id)?.setAttribute("open", "");
  if (element.dataset.live && newer.outerHTML === element.outerHTML) return;
  element.replaceWith(newer);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

// A region marked data-live is fetched again until the server stops marking it.
async function followLiveRegions() {
  const regions = all("[data-live]");
  if (!regions.length) return;
  try {
    if (!document.hidden) {
      const page = await fetchPage(regions[0].dataset.live);
      for (const region of regions) renew(region, page);
    }
  } finally {
    setTimeout(followLiveRegions, LIVE_MILLISECONDS);
  }
}

// A picker that others depend on has the server draw its form again.
async function redraw(form) {
  const entries = () => new URLSearchParams([...new FormData(form), ["do", "redraw"]]);
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  try {
    let body, page;
    do {
      body = entries();
      page = await fetchPage(form.getAttribute("action"), { method: "POST", body });
    } while (`${body}` !== `${entries()}`); // More was typed meanwhile, and must not be lost.
    for (const { id, value } of all("[type=password]", form)) Object.assign(page.getElementById(id) ?? {}, { value });
    renew(form, page);
  } finally {
    form.ariaBusy = null;
  }
}

// The server never sends a password back, so a test that left the page would lose it.
async function testConnection(form, button) {
  button.ariaBusy = "true";
  try {
    const body = new URLSearchParams(new FormData(form, button));
    const page = await fetchPage(form.getAttribute("action"), { method: "POST", body });
    const answer = page.querySelector("#reached > *, [role=alert]");
    if (!answer) return location.reload();
    document.getElementById("reached").replaceChildren(answer);
    answer.scrollIntoView({ block: "center" });
  } finally {
    button.ariaBusy = null;
  }
}

function countTicked(form) {
  const boxes = all("[name=id]", form);
  const ticked = boxes.filter((box) => box.checked).length;
  const every = form.querySelector("[data-tick-all]");
  every.checked = ticked === boxes.length;
  every.indeterminate = ticked > 0 && ticked < boxes.length;
  form.querySelector("output").value = `${ticked} selected`;
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-redraws]")) redraw(target.form);
  if (target.matches("[data-tick-all]")) for (const box of all("[name=id]", target.form)) box.checked = target.checked;
  if (target.matches("[data-tick-all], [name=id]")) countTicked(target.form);
});

document.addEventListener("input", ({ target }) => {
  if (!target.matches("[data-narrows]")) return;
  const wanted = target.value.toLowerCase();
  for (const option of all(".ticks label, .tiles a", target.closest("fieldset, section"))) {
    option.hidden = !option.textContent.toLowerCase().includes(wanted);
  }
});

document.addEventListener("click", ({ target }) => {
  if (target.matches("input[readonly]")) target.select();
});

document.addEventListener("submit", (event) => {
  const { submitter, target: form } = event;
  const question = submitter?.dataset.confirm;
  if (form.classList.contains("sending") || (question && !confirm(question))) return event.preventDefault();
  if (submitter?.matches("[data-in-place]")) {
    event.preventDefault();
    return testConnection(form, submitter);
  }
  if (form.method !== "post") return;
  form.classList.add("sending"); // A second click must not create a second check.
  submitter?.setAttribute("aria-busy", "true");
});

addEventListener("pageshow", () => {
  for (const form of all("form.sending")) form.classList.remove("sending");
  for (const button of all("button[aria-busy]")) button.removeAttribute("aria-busy");
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("[data-narrows]")) event.preventDefault();
  const search = document.querySelector("[role=search] [type=search]");
  if (event.key !== "/" || !search || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  search.focus();
});

document.querySelector("form[data-sends-itself]")?.requestSubmit();
setTimeout(followLiveRegions, LIVE_MILLISECONDS);
