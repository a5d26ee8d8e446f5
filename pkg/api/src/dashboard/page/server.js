// The two requests that the page makes. Their URLs are relative, so any path prefix will do.

import { byId, setText } from "./dom.js";

const PATIENCE_MS = 10_000;

/** The server lives, but does not simulate yet. */
export class StandingBy extends Error {}

export async function readView(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  const response = await request(`dashboard/view?${new URLSearchParams(given)}`);
  if (response.ok) return response.json();
  const reason = await reasonOf(response);
  // A proxy answers 503 too, for a server that has gone.
  throw response.status === 503 && reason.startsWith("starting") ? new StandingBy(reason) : new Error(reason);
}

let token;

/** Sends a control call, asking for the token as long as it is wanted. Throws if it is refused. */
export async function control(node, action) {
  for (;;) {
    const response = await request(`control/${encodeURIComponent(node)}`, {
      method: "POST",
      headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
      body: JSON.stringify(action),
    });
    if (response.ok) {
      const answer = await response.json();
      if (answer.ok) return;
      throw new Error(answer.message);
    }
    if (response.status !== 401) throw new Error(await reasonOf(response));
    token = await askForToken(token ? "The server did not accept that token." : "");
    if (!token) throw new Error("the change needs the token");
  }
}

async function request(url, options) {
  try {
    return await fetch(url, { ...options, cache: "no-store", signal: AbortSignal.timeout(PATIENCE_MS) });
  } catch {
    throw new Error("the server does not answer");
  }
}

async function reasonOf(response) {
  const isPlain = response.headers.get("Content-Type")?.startsWith("text/plain");
  return (isPlain && (await response.text()).trim()) || `the server answers with status ${response.status}`;
}

function askForToken(problem) {
  const dialog = byId("token");
  const input = dialog.querySelector("input");
  setText(dialog.querySelector(".problem"), problem);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      resolve(dialog.returnValue === "send" ? input.value.trim() : undefined);
      input.value = "";
    };
  });
}
