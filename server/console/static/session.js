// Stores the operator's API key, and sends requests with it. The key is in sessionStorage unless the operator chooses
// to stay signed in, and is only ever sent in a header.

const storageKey = "muster.key";

export function getAPIKey() {
  return sessionStorage.getItem(storageKey) ?? localStorage.getItem(storageKey);
}

export function clearAPIKey() {
  sessionStorage.removeItem(storageKey);
  localStorage.removeItem(storageKey);
}

export function storeAPIKey(apiKey, isPersistent) {
  clearAPIKey();
  const storage = isPersistent ? localStorage : sessionStorage;
  storage.setItem(storageKey, apiKey);
}

export function sendRequest(path, options) {
  const headers = { Authorization: `Bearer ${getAPIKey()}`, "Content-Type": "application/json" };
  return fetch(path, { ...options, headers });
}

// Calls a route such as "GET /api/fleet". For an error response it throws an Error with the problem's detail.
export async function callAPI(route, body) {
  const [method, path] = route.split(" ");
  const response = await sendRequest(path, { method, body: body && JSON.stringify(body) });
  const reply = await response.json().catch(() => ({}));
  if (!response.ok) {
    throw new Error(reply.detail ?? `${response.status} ${response.statusText}`);
  }
  return reply;
}

// Shows message in the notice element, or hides the element if there is no message.
export function setNotice(notice, message) {
  notice.textContent = message ?? "";
  notice.hidden = !message;
}
