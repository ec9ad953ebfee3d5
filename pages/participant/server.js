// How the live page reaches its server. It goes before app.js, which calls `send`.

const TIMEOUT = 30_000;
const study = JSON.parse(document.getElementById("data").textContent);
const slot = `sidelight-${study.key}`;
const query = new URLSearchParams(location.search);
const names = [...study.idParameters, ...study.others];
const linked = Object.fromEntries(names.map((name) => [name, query.get(name)]));
const hasId = study.idParameters.some((name) => linked[name]);
let me = null;

// If the browser blocks local storage, the token is kept in the URL, so a reload still resumes.
function recall() {
  try {
    return JSON.parse(localStorage.getItem(slot));
  } catch {
    return location.hash ? { token: location.hash.slice(1) } : null;
  }
}

function remember() {
  try {
    localStorage.setItem(slot, JSON.stringify(me));
  } catch {
    history.replaceState(null, "", `#${me.token}`);
  }
}

function newToken() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

async function send(request) {
  me ??= hasId ? { ids: linked } : recall();
  if (request.action === "consent") {
    // The token is saved before sending, so a consent that is sent twice enrols only once.
    me = { token: newToken(), ...me };
    remember();
  }
  const timer = new AbortController();
  setTimeout(() => timer.abort(), TIMEOUT);
  const response = await fetch(location.pathname.replace(/\/?$/, "/call"), {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ ...request, ...me }),
    signal: timer.signal,
  });
  if (!response.ok && response.status !== 400) throw new Error(response.statusText);
  return response.json();
}
