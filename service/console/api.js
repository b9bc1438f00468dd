// The one place that speaks HTTP. Paths are relative, so the console also works under a proxy's prefix.

/** Something that the user can act on: a problem document from the service, or one made here. */
export class Problem extends Error {
  constructor(problem) {
    super(problem.detail);
    this.code = problem.code;
    this.status = problem.status;
    this.rejected = problem.rejected;
  }
}

const UNREACHABLE = {
  status: 0,
  code: "unreachable",
  detail: "The service does not answer. Check the network, and that robosight serve is running.",
};

/** Give a route's address. Options that are null or undefined are left out. */
export function url(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

/** Give the reply as JSON, as a Blob if it is a picture, or null if it is empty. */
export async function call(method, path, query, { json, ifMatch, ...request } = {}) {
  if (ifMatch) request.headers = { "If-Match": ifMatch };
  if (json) request.body = new Blob([JSON.stringify(json)], { type: "application/json" });
  let response, reply;
  try {
    response = await fetch(url(path, query), { method, ...request });
    const isJson = response.headers.get("content-type")?.includes("json");
    reply = response.status === 204 ? null : await (isJson ? response.json() : response.blob());
  } catch (error) {
    throw request.signal?.aborted ? error : new Problem(UNREACHABLE);
  }
  if (response.ok) return reply;
  if (response.status === 401) dispatchEvent(new Event("locked"));
  const { status } = response;
  throw new Problem(reply.code ? reply : { status, code: "proxy", detail: `A proxy answered with status ${status}.` });
}

export const get = (path, query, request) => call("GET", path, query, request);
export const post = (path, query, request) => call("POST", path, query, request);

/** Give a multipart body of image files, and of other fields as JSON. */
export function form(files, fields = {}) {
  const body = new FormData();
  for (const file of files) body.append("image", file, file.name);
  for (const [name, value] of Object.entries(fields)) body.append(name, JSON.stringify(value));
  return body;
}
