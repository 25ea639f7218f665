// Loads the page for the current URL, refreshes it, and runs the API calls of its buttons.

import { callAPI, clearAPIKey, getAPIKey, sendRequest, setNotice, storeAPIKey } from "./session.js";
import { runPlayground } from "./playground.js";

const refreshIntervalMs = 2000;
const $ = (selector) => document.querySelector(selector);
const main = $("main");

let loadController = new AbortController();
let currentHTML = "";

function showSignIn(errorMessage) {
  loadController.abort();
  clearAPIKey();
  main.replaceChildren();
  $("#console").hidden = true;
  $("#sign-in").hidden = false;
  setNotice($("#refusal"), errorMessage);
  $("#sign-in").key.focus();
}

// A page is refreshed while its root has the attribute data-live. A failed refresh keeps the content and shows a notice.
async function loadPage({ refresh = false } = {}) {
  if (!getAPIKey()) return showSignIn();
  loadController.abort();
  loadController = new AbortController();
  const { signal } = loadController;
  let failure;
  try {
    const response = await sendRequest(location.pathname.replace("/console/", "/console/pages/") + location.search, { signal });
    const html = await response.text();
    if (response.status === 401) return showSignIn("That key is not valid, or no longer.");
    if (response.status === 403) return showSignIn("The console needs an admin or a viewer key.");
    if (response.status >= 500) failure = `Muster answered ${response.status}.`;
    if (!refresh || (!failure && html !== currentHTML && !isUserInteracting())) replacePage(html, refresh);
  } catch {
    if (signal.aborted) return;
    failure = "Muster cannot be reached.";
  }
  $("#sign-in").hidden = true;
  $("#console").hidden = false;
  setNotice($("#connection-error"), failure && `${failure} What you see may be out of date. Trying again.`);
  if (failure || main.querySelector("[data-live]")) scheduleRefresh(signal);
  else if (!refresh && $("#playground")) runPlayground($("#playground"), signal);
}

function scheduleRefresh(signal) {
  setTimeout(() => {
    if (signal.aborted) return;
    if (document.hidden) scheduleRefresh(signal);
    else loadPage({ refresh: main.querySelector("[data-live]") !== null });
  }, refreshIntervalMs);
}

// Whether a refresh would discard a selection, an open dialog or the input of a focused field.
const isUserInteracting = () => !getSelection().isCollapsed || $("#confirm").open || main.querySelector("input:focus, select:focus") !== null;

// Replaces the page, and preserves the keyboard focus and each table's scroll offset.
function replacePage(html, refresh) {
  const getElementKey = (element) => element.name || (element.getAttribute("href") ?? element.dataset.call + element.dataset.body);
  const focused = main.contains(document.activeElement) && getElementKey(document.activeElement);
  const scrollOffsets = [...main.querySelectorAll(".scroll")].map((table) => table.scrollLeft);
  currentHTML = html;
  main.innerHTML = html;
  if (refresh) main.querySelectorAll(".scroll").forEach((table, i) => (table.scrollLeft = scrollOffsets[i] ?? 0));
  [...main.querySelectorAll("a, button, select, input")].find((element) => getElementKey(element) === focused)?.focus({ preventScroll: true });
  document.title = `${main.querySelector("h1")?.textContent ?? "Console"} · Muster`;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.pathname === location.pathname ? "page" : null;
}

async function navigateTo(url) {
  const isOtherPage = new URL(url, location).pathname !== location.pathname;
  history.pushState(null, "", url);
  await loadPage();
  if (isOtherPage) {
    main.focus();
    scrollTo(0, 0);
  }
}

const submitForm = (form) => navigateTo(`${form.getAttribute("action")}?${new URLSearchParams(new FormData(form))}`);

function confirmAction(button) {
  const { call: route, body, confirm: question } = button.dataset;
  $("#question").textContent = question;
  $("#proceed").textContent = button.textContent;
  setNotice($("#failure"));
  $("#proceed").onclick = async () => {
    try {
      await callAPI(route, body && JSON.parse(body));
      $("#confirm").close();
      loadPage({ refresh: true });
    } catch (error) {
      setNotice($("#failure"), error.message);
    }
  };
  $("#confirm").showModal();
}

function startConsole() {
  const linkedKey = new URLSearchParams(location.hash.slice(1)).get("key");
  if (linkedKey) {
    storeAPIKey(linkedKey, false);
    history.replaceState(null, "", location.pathname + location.search);
  }
  loadPage();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='/console/']:not([target])");
  const action = event.target.closest("button[data-call]");
  if (action) confirmAction(action);
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    navigateTo(link.href);
  }
});
document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target.hasAttribute("action")) submitForm(event.target);
});
document.addEventListener("change", (event) => {
  if (event.target.matches("form[action] select")) submitForm(event.target.form);
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, select, textarea")) return;
  event.preventDefault();
  $("#search").focus();
  $("#search").select();
});
$("#sign-in").addEventListener("submit", ({ target: form }) => {
  storeAPIKey(form.key.value.trim(), form.stay.checked);
  form.reset();
  loadPage();
});
$("#sign-out").addEventListener("click", () => showSignIn());
$("#back").addEventListener("click", () => $("#confirm").close());
addEventListener("popstate", startConsole);
startConsole();
