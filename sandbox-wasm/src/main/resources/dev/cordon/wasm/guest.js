// The interpreter and the js command of a WebAssembly sandbox. Line.java answers it.
// biome-ignore-all lint/correctness/noUndeclaredVariables: inspect.js and script.js come before it

const LARGEST = 16 << 20;
const LONGEST_ERROR = 20000;
const { readSync, writeSync } = Javy.IO;
const encoder = new TextEncoder();
const decoder = new TextDecoder();
const bytes = (value) => (value instanceof Uint8Array ? value : encoder.encode(String(value)));
const text = (data) => (data.length ? decoder.decode(data) : "");

function read(size) {
  const data = new Uint8Array(size);
  for (let at = 0; at < size; ) at += readSync(0, data.subarray(at));
  return data;
}

/** Sends a message, in which a list is a repeated field. Every field of the reply is a list. */
function ask(kind, given = {}) {
  const pieces = [];
  let size = 0;
  for (const [key, values] of Object.entries({ kind, ...given })) {
    for (const value of Array.isArray(values) ? values : [values]) {
      const piece = [bytes(key), bytes(value)];
      size += 5 + piece[0].length + piece[1].length;
      pieces.push(piece);
    }
  }
  if (size > LARGEST + 65536) throw new RangeError("This sandbox passes on up to 16 MiB at once.");
  const request = new Uint8Array(4 + size);
  const view = new DataView(request.buffer);
  view.setUint32(0, size);
  let at = 4;
  for (const [key, value] of pieces) {
    request[at] = key.length;
    request.set(key, at + 1);
    view.setUint32(at + 1 + key.length, value.length);
    at += 5 + key.length;
    request.set(value, at);
    at += value.length;
  }
  writeSync(1, request);
  return decode(read(new DataView(read(4).buffer).getUint32(0)));
}

function decode(data) {
  const fields = {};
  const view = new DataView(data.buffer);
  for (let at = 0; at < data.length; ) {
    const start = at + 5 + data[at];
    const key = text(data.subarray(at + 1, start - 4));
    at = start + view.getUint32(start - 4);
    fields[key] ??= [];
    fields[key].push(data.subarray(start, at));
  }
  return fields;
}

/** Runs a library with what it needs, and returns its exports. */
function run(name, given) {
  const source = ask("source", { name }).data;
  if (!source) throw new Error("This session has no host functions.");
  const scope = { exports: {}, ask, bytes, text, ...given };
  Function(...Object.keys(scope), text(source[0]))(...Object.values(scope));
  return scope.exports;
}

/** Gives the usual library of host functions the line in place of its socket. */
function loadFunctions() {
  const connect = () => {
    const listeners = {};
    const line = {
      on: (event, listener) => Object.assign(listeners, { [event]: listener }),
      write: (data) => queueMicrotask(() => listeners.data(text(ask("call", { data }).data[0]))),
    };
    line.setEncoding = line.ref = line.unref = () => line;
    return line;
  };
  const require = (name) =>
    name === "node:net" ? { connect } : JSON.parse(text(ask("source", { name: "catalog.json" }).data[0]));
  return run("cordon.js", { require, __dirname: "", process: {} });
}

const loaded = new Map();
const libraries = new Map([
  ["cordon", loadFunctions],
  ["fs", () => run("fs")],
  ["fs/promises", () => require("node:fs").promises],
  ["fetch", () => run("fetch")],
]);

function require(given) {
  const name = String(given).replace(/^node:/, "");
  if (!libraries.has(name)) {
    throw new Error(
      `Cannot find module '${given}' in this WebAssembly sandbox: it is not Node, and has no npm, sockets or processes. It has fs, cordon and fetch().`,
    );
  }
  if (!loaded.has(name)) loaded.set(name, libraries.get(name)());
  return loaded.get(name);
}

function print(data, error) {
  const all = bytes(data);
  for (let at = 0; at < all.length; at += 1 << 20) ask("print", { data: all.subarray(at, at + (1 << 20)), error });
  return true;
}

const timers = new Map();
let lastTimer = 0;

function later(repeats) {
  return (action, delay, ...rest) => {
    const millis = Math.min(Math.max(Number(delay) || 0, 0), 2 ** 31);
    timers.set(++lastTimer, { due: Date.now() + millis, millis, repeats, run: () => action(...rest) });
    return lastTimer;
  };
}

function takeVariables(request) {
  for (const name of request.unset ?? []) delete environment[text(name)];
  for (const entry of (request.set ?? []).map(text)) {
    environment[entry.slice(0, entry.indexOf("="))] = entry.slice(entry.indexOf("=") + 1);
  }
}

const start = ask("start");
const argv = (start.arg ?? []).map(text);
const isCommand = argv.length > 0;
const environment = {};
const log = (...given) => void print(`${format(given)}\n`, []);
const warn = (...given) => void print(`${format(given)}\n`, 1);
const cancel = (id) => void timers.delete(id);
const exit = (code) => {
  if (!isCommand) throw new Error(`process.exit(${code ?? 0}) ended the cell.`);
  ask("exit", { code: code & 255 });
};

takeVariables(start);
for (const name of ["Javy", "java_invoke", "plugin"]) delete globalThis[name];
Object.assign(globalThis, {
  console: { log, info: log, debug: log, dir: log, table: log, warn, error: warn },
  process: {
    argv,
    env: environment,
    exit,
    cwd: () => text(start.cwd[0]),
    stdout: { write: (data) => print(data, []) },
    stderr: { write: (data) => print(data, 1) },
  },
  require,
  fetch: (...given) => require("fetch").fetch(...given),
  setTimeout: later(false),
  setInterval: later(true),
  clearTimeout: cancel,
  clearInterval: cancel,
});
for (const name of ["Headers", "URLSearchParams"]) {
  Object.defineProperty(globalThis, name, { get: () => require("fetch")[name], configurable: true });
}

// Null between cells. Otherwise it gets a value or an error, once the code has settled.
let cell = null;

function begin(source) {
  const own = {};
  cell = own;
  (async () => evaluate(source()))().then(
    (value) => Object.assign(own, { value }),
    (error) => Object.assign(own, { error: [error] }),
  );
}

function commandSource() {
  const first = argv[1] ?? "-";
  if (first === "-e") return argv.splice(1, 2)[1] ?? "";
  return require("node:fs").readFileSync(first === "-" ? 0 : first, "utf8");
}

function describe(error) {
  const isError = error instanceof Error;
  const name = isError ? String(error.name) : "Error";
  const message = (isError ? String(error.message) : inspect(error)).slice(0, LONGEST_ERROR);
  const frames = (isError ? String(error.stack) : "").split("\n").filter((line) => line.includes("<input>"));
  return { name, message, traceback: [`${name}: ${message}`, ...frames].join("\n").slice(0, 2 * LONGEST_ERROR) };
}

function finish({ value, error }) {
  cell = null;
  let failure = {};
  try {
    if (error) throw error[0];
    if (!isCommand && value[0] !== undefined) {
      ask("value", { type: "text/plain", content: inspect(value[0]).slice(0, LARGEST / 4) });
    }
  } catch (thrown) {
    failure = describe(thrown);
  }
  if (!isCommand) return void ask("done", failure);
  if (failure.name) warn(failure.traceback);
  exit(failure.name ? 1 : globalThis.process.exitCode);
}

function runNextTimer() {
  const [id, timer] = [...timers].reduce((first, other) => (other[1].due < first[1].due ? other : first));
  ask("sleep", { millis: Math.max(0, Math.ceil(timer.due - Date.now())) });
  timer.due = Date.now() + timer.millis;
  if (!timer.repeats) timers.delete(id);
  try {
    timer.run();
  } catch (error) {
    cell.error ??= [error];
  }
}

/** Takes one step, when no promise job is left. A cell waits for timeouts, and not for intervals. */
function turn() {
  if (cell === null) {
    if (isCommand) return begin(commandSource);
    const request = ask("next");
    takeVariables(request);
    return begin(() => text(request.code[0]));
  }
  const awaited = [...timers.values()].some((timer) => isCommand || !timer.repeats);
  if (cell.error || (cell.value && !awaited)) finish(cell);
  else if (timers.size) runNextTimer();
  else finish({ error: [new Error("The code awaits a promise that nothing is left to settle.")] });
}

Object.defineProperty(globalThis, "__cordon__", {
  value: {
    turn,
    load: async (name) => ({ ...require(name), default: require(name) }),
    async rehearse(code) {
      inspect((await evaluate(code))[0]);
      ask("sleep", { millis: 0 });
    },
  },
});
