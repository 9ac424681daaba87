// The commonest parts of fetch. A request is over, with its whole body, before the next begins.
// biome-ignore-all lint/correctness/noUndeclaredVariables: guest.js supplies ask, bytes and text

class Pairs {
  #pairs = [];

  constructor(given) {
    for (const [name, value] of given?.[Symbol.iterator] ? given : Object.entries(given ?? {})) this.append(name, value);
  }
  spell(name) {
    return String(name);
  }
  append(name, value) {
    this.#pairs.push([this.spell(name), String(value)]);
  }
  delete(name) {
    this.#pairs = this.#pairs.filter(([key]) => key !== this.spell(name));
  }
  set(name, value) {
    this.delete(name);
    this.append(name, value);
  }
  getAll(name) {
    return this.#pairs.filter(([key]) => key === this.spell(name)).map(([, value]) => value);
  }
  get(name) {
    return this.getAll(name)[0] ?? null;
  }
  has(name) {
    return this.getAll(name).length > 0;
  }
  forEach(action) {
    for (const [name, value] of this) action(value, name, this);
  }
  entries() {
    return this.#pairs.values();
  }
  [Symbol.iterator]() {
    return this.entries();
  }
}

class Headers extends Pairs {
  spell(name) {
    return String(name).toLowerCase();
  }
  get(name) {
    return this.has(name) ? this.getAll(name).join(", ") : null;
  }
}

class URLSearchParams extends Pairs {
  constructor(given) {
    const split = (pair) => [...pair.match(/([^=]*)=?(.*)/s)].slice(1).map((part) => decodeURIComponent(part.replaceAll("+", " ")));
    super(typeof given === "string" ? given.replace(/^\?/, "").split("&").filter(Boolean).map(split) : given);
  }
  toString() {
    return [...this].map((pair) => pair.map((part) => encodeURIComponent(part).replaceAll("%20", "+")).join("=")).join("&");
  }
}

function content(body, headers) {
  if (body instanceof ArrayBuffer) return new Uint8Array(body);
  if (ArrayBuffer.isView(body)) return new Uint8Array(body.buffer, body.byteOffset, body.byteLength);
  if (body != null && !headers.has("content-type")) {
    const type = body instanceof URLSearchParams ? "application/x-www-form-urlencoded" : "text/plain";
    headers.set("content-type", `${type};charset=UTF-8`);
  }
  return bytes(body ?? "");
}

async function fetch(url, options = {}) {
  const headers = new Headers(options.headers);
  const body = content(options.body, headers);
  headers.set("accept-encoding", "identity");
  const reply = ask("http", {
    url,
    body,
    method: String(options.method ?? "GET").toUpperCase(),
    name: [...headers].map(([name]) => name),
    value: [...headers].map(([, value]) => value),
    follow: (options.redirect ?? "follow") === "follow" ? 1 : [],
  });
  if (!reply.status) throw new TypeError(`fetch failed: ${text(reply.text[0])}`);
  const status = Number(text(reply.status[0]));
  if (options.redirect === "error" && reply.location && status >= 300) throw new TypeError("fetch failed: it was redirected");
  const [data] = reply.body;
  return {
    status,
    ok: status >= 200 && status < 300,
    statusText: text(reply.reason[0]),
    url: text(reply.url[0]),
    redirected: text(reply.hops[0]) !== "0",
    headers: new Headers((reply.name ?? []).map((name, at) => [text(name), text(reply.value[at])])),
    text: async () => text(data),
    json: async () => JSON.parse(text(data)),
    bytes: async () => data.slice(),
    arrayBuffer: async () => data.slice().buffer,
  };
}

Object.assign(exports, { fetch, Headers, URLSearchParams });
