// The one place that speaks HTTP. Paths are relative, so the console also works under a proxy's prefix.

import { inConsoleWords } from "./store/wording.js";

const TIMEOUT_MS = 20_000;
/** A body gets a second more for each 20 kB. */
const SLOWEST_BYTES_PER_MS = 20;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const NO_ANSWER = {
  unreachable: "The service does not answer. Check the network, and that robosight is running.",
  timeout: "The service did not answer in time. Check the network.",
};

/** Something that the user can act on: a problem document from the service, or one made here. */
export class Problem extends Error {
  constructor({ detail, code, status, rejected }) {
    super(inConsoleWords(detail, code));
    Object.assign(this, { code, status, rejected });
  }

  /** No word came from the service itself, so it may or may not have done what it was asked. */
  get unanswered() {
    return this.code in NO_ANSWER || this.code === "proxy";
  }
}

/** Give a route's address. Options that are null or undefined are left out. */
export function url(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  const pairs = given.map(([name, value]) => [name, value.toJSON?.() ?? value]);
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}

/**
 * Give the reply as JSON, as a Blob if it is a picture, or null if it is empty.
 * `timeout` is in milliseconds. The body is `json`, or `files` with `fields` as a form, or any `body`.
 */
export async function call(method, path, query, { json, files, fields, ifMatch, timeout, signal, ...request } = {}) {
  if (ifMatch) request.headers = { "If-Match": ifMatch };
  if (json) request.body = new Blob([JSON.stringify(json)], { type: "application/json" });
  if (files) request.body = form(files, fields);
  const address = url(path, query);
  timeout ??= TIMEOUT_MS + sizeOf(request.body) / SLOWEST_BYTES_PER_MS;

  const ending = new AbortController();
  const timer = setTimeout(() => ending.abort(), Math.min(timeout, LONGEST_TIMER_MS));
  const giveUp = () => ending.abort();
  signal?.addEventListener("abort", giveUp);
  let response, reply;
  try {
    signal?.throwIfAborted();
    response = await fetch(address, { method, signal: ending.signal, ...request });
    const isJson = response.headers.get("content-type")?.includes("json");
    reply = response.status === 204 ? null : await (isJson ? response.json() : response.blob());
  } catch {
    signal?.throwIfAborted();
    const code = ending.signal.aborted ? "timeout" : "unreachable";
    throw new Problem({ status: 0, code, detail: NO_ANSWER[code] });
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", giveUp);
  }
  if (response.ok) return reply;
  if (response.status === 401) dispatchEvent(new Event("locked"));
  throw new Problem(reply.code ? reply : fromProxy(response.status));
}

export const get = (path, query, request) => call("GET", path, query, request);
export const post = (path, query, request) => call("POST", path, query, request);

/** Give a multipart body of image files, and of other fields as JSON. */
function form(files, fields = {}) {
  const body = new FormData();
  for (const file of files) body.append("image", file, file.name);
  for (const [name, value] of Object.entries(fields)) body.append(name, JSON.stringify(value));
  return body;
}

function sizeOf(body) {
  const parts = body instanceof FormData ? [...body.values()] : [body];
  return parts.reduce((sum, part) => sum + (part?.size ?? 0), 0);
}

function fromProxy(status) {
  if (status === 413) return { status, code: "too_large", detail: "A proxy on the way allows no upload this large." };
  return { status, code: "proxy", detail: `A proxy answered in the service's place, with status ${status}.` };
}
