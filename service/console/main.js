// Starts the console: asks for the key if one is needed, then shows the screens.

import { get, Problem } from "./api.js";
import { shell } from "./shell.js";
import { signIn } from "./sign-in.js";
import { button, emptyState } from "./ui/parts.js";
import { closeDialogs } from "./ui/dialogs.js";
import { showError } from "./ui/toasts.js";

const app = document.getElementById("app");
let running = null;

async function start() {
  try {
    const session = await get("v1/session");
    running = new AbortController();
    app.replaceChildren(shell(session, running.signal));
  } catch (error) {
    if (error.status === 401) return app.replaceChildren(signIn(start));
    app.replaceChildren(emptyState("alert", "The console cannot start", error.message, button("Try again", start)));
  }
}

addEventListener("locked", () => {
  if (!running) return;
  running.abort();
  running = null;
  closeDialogs();
  app.replaceChildren(signIn(start));
});

// Any action may fail, so its handler simply throws, and the service's own advice is shown here.
addEventListener("unhandledrejection", (event) => {
  const { name, status } = event.reason;
  if (name === "AbortError" || event.reason instanceof Problem) event.preventDefault();
  if (name !== "AbortError" && status !== 401) showError(event.reason);
});

// A file that misses its target would otherwise replace the page.
for (const type of ["dragover", "drop"])
  addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());

start();
