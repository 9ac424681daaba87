// The JavaScript interpreter. Requests come on descriptor 3, and records go to 4 and 5, which are
// copies of standard output and error. Records.java describes them.
const fs = require("node:fs");
const inspector = require("node:inspector");
const Module = require("node:module");
const net = require("node:net");
const util = require("node:util");
const vm = require("node:vm");

const FIRST = 1;
const LAST = 2;
const LARGEST_PART = 4000;
const LONGEST_ERROR = 20000;
const FUNCTIONS = "/run/cordon/functions/cordon.mjs";
const CALLS = Symbol.for("cordon.calls");
// What keeps a script running, less the servers and intervals that a notebook leaves running.
const AWAITED = /^(Timeout|Immediate|FSReq.*|.*ReqWrap|ConnectWrap|TCPSocketWrap|ProcessWrap)$/;
const IMPORT = /^([ \t]*)import\s+(?:([\w$\s,{}*]+?)\s+from\s*)?(["'][^"'\n]+["'])/gm;

// The code shares this global scope, and may give these names other meanings.
const { setTimeout: later, setInterval: every, Promise: OwnPromise } = globalThis;
const { Buffer, clearTimeout, process, setImmediate } = globalThis;
const session = new inspector.Session();
const own = { load, evaluate: null, taken: null };
let marker;
let count = 0;
// An error that no call is left to fail with is printed, as it would be by a script.
const report = (error) => fs.writeSync(5, `Uncaught ${util.inspect(error)}\n`);
let abort = report;
let timers = null;
let interrupted = false;

class Exit extends Error {}

/** The library of host functions is found with no hook, which in an older Node takes a thread. */
function load(name) {
  return import(name === "cordon" && fs.existsSync(FUNCTIONS) ? FUNCTIONS : name);
}

function sized(bytes) {
  const length = Buffer.alloc(4);
  length.writeUInt32BE(bytes.length);
  return Buffer.concat([length, bytes]);
}

function encode(fields) {
  const field = ([key, value]) => [Buffer.from([key.length]), Buffer.from(key), sized(Buffer.from(value))];
  return Buffer.concat(Object.entries(fields).flatMap(field));
}

function decode(data) {
  const fields = { set: [], unset: [] };
  for (let at = 0; at < data.length; ) {
    const key = data.toString("latin1", at + 1, at + 1 + data[at]);
    const start = at + 5 + key.length;
    at = start + data.readUInt32BE(start - 4);
    fields[key] = [...(fields[key] ?? []), data.subarray(start, at)];
  }
  return fields;
}

function record(fd, flags, part) {
  const header = Buffer.from([flags, part.length >> 8, part.length & 255]);
  fs.writeSync(fd, Buffer.concat([marker, header, part]));
}

function send(fields) {
  const data = encode(fields);
  for (let at = 0; at < data.length; at += LARGEST_PART) {
    const flags = (at === 0 ? FIRST : 0) | (at + LARGEST_PART >= data.length ? LAST : 0);
    record(4, flags, data.subarray(at, at + LARGEST_PART));
  }
}

function post(method, parameters) {
  return new OwnPromise((resolve, reject) => {
    session.post(method, parameters, (error, reply) => (error ? reject(error) : resolve(reply)));
  });
}

/** Turns the inspector's description of a value back into the value, in a box. */
async function take({ objectId, value, unserializableValue }) {
  const { result } = await post("Runtime.evaluate", { expression: "__cordon__", objectGroup: "cell" });
  await post("Runtime.callFunctionOn", {
    objectId: result.objectId,
    functionDeclaration: "function (value) { this.taken = [value]; }",
    arguments: [{ objectId, value, unserializableValue }],
  });
  return own.taken;
}

/** Rewrites a module's syntax as a script's, keeping each statement on its line. */
function asScript(code) {
  const declare = (whole, indent, names, from) => {
    const parts = (names ?? "").match(/\{[^}]*\}|\*\s*as\s+[\w$]+|[\w$]+/g) ?? [];
    const targets = parts.map((part) => {
      if (part.startsWith("{")) return part.replace(/\s+as\s+/g, ": ").replace(/\s+/g, " ");
      return part.startsWith("*") ? part.replace(/\*\s*as\s+/, "") : `{ default: ${part} }`;
    });
    const load = `await __cordon__.load(${from})`;
    const statement = targets.length ? `const ${targets.map((target) => `${target} = ${load}`)}` : load;
    return indent + statement + whole.replace(/[^\n]/g, "");
  };
  return code
    .replace(IMPORT, declare)
    .replace(/^export\s+(default\s+|(?=const|let|var|function|class|async))/gm, "");
}

function isScript(code) {
  try {
    new vm.Script(`async () => {${code}\n}`);
    return true;
  } catch {
    return false;
  }
}

/** Rewrites import(), which the inspector lacks. In a string or a comment, any text would parse. */
function withLoads(code) {
  return code.replace(/(?<![.\w$])import(?=\s*\()/g, (word, at) =>
    isScript(`${code.slice(0, at)}@${code.slice(at)}`) ? word : "__cordon__.load",
  );
}

async function evaluate(code) {
  const script = withLoads(isScript(code) ? code : asScript(code));
  const expression = `${script}\n//# sourceURL=cell-${++count}`;
  // The inspector's REPL mode allows await at the top level, and declaring a name again.
  own.evaluate = () => post("Runtime.evaluate", { expression, replMode: true, awaitPromise: true, objectGroup: "cell" });
  const reply = await vm.runInThisContext("__cordon__.evaluate()", { breakOnSigint: true });
  const [value] = await take(reply.exceptionDetails?.exception ?? reply.result);
  if (!reply.exceptionDetails) return value;
  if (value instanceof SyntaxError && !/cell-\d/.test(value.stack)) {
    value.stack += `\n    at cell-${count}:${reply.exceptionDetails.lineNumber + 1}`;
  }
  throw value;
}

function pending() {
  const calls = process[CALLS]?.count() ?? 0;
  return calls + process.getActiveResourcesInfo().filter((kind) => AWAITED.test(kind)).length;
}

function pause() {
  return new OwnPromise((resolve) => later(resolve, 5).unref());
}

async function runToItsEnd(code, before, isOver) {
  const value = await evaluate(code);
  while (!isOver() && pending() > before) await pause();
  return value;
}

/** Starves an interrupted call of its timers. If it runs on regardless, the JVM kills this process. */
async function stop(before) {
  do {
    for (const timer of timers) clearTimeout(timer);
    process[CALLS]?.abandon();
    await pause();
  } while (pending() > before);
}

function tracked(timer) {
  timers?.add(timer);
  return timer;
}

function describe(error) {
  if (error instanceof Exit && error.message === "0") return {};
  if (error instanceof Exit) {
    return { name: "ExitStatus", message: `The script exited with code ${error.message}.`, traceback: "" };
  }
  const isError = util.types.isNativeError(error) || error instanceof Error;
  const lines = (isError ? String(error.stack) : "").split("\n");
  const users = lines.filter((line) => !/^\s+at /.test(line) || /cell-\d|\/workspace\/(?!node_modules|\[eval)/.test(line));
  return {
    name: String(isError ? error.name : "Uncaught").slice(0, 200),
    message: (isError ? String(error.message) : util.inspect(error)).slice(0, LONGEST_ERROR),
    traceback: users.join("\n").slice(0, LONGEST_ERROR),
  };
}

function failOnce(reject) {
  return (error) => {
    abort = report;
    reject(error);
  };
}

async function run(request) {
  [marker] = request.marker;
  for (const name of request.unset) delete process.env[name];
  for (const entry of request.set) {
    const [, name, value] = entry.toString().match(/^([^=]*)=(.*)$/s);
    process.env[name] = value;
  }
  // Or output could still be on its way when the call ends. A child may have changed it back.
  for (const stream of [process.stdout, process.stderr]) stream._handle.setBlocking(true);
  send({ kind: "begun" });
  let error = {};
  let over = false;
  const before = pending();
  timers = new Set();
  interrupted = false;
  try {
    const value = await new OwnPromise((resolve, reject) => {
      abort = failOnce(reject);
      runToItsEnd(request.code[0].toString(), before, () => over).then(resolve, reject);
    });
    // A rejection that nobody handles is only reported once the loop has turned.
    await new OwnPromise((resolve, reject) => {
      abort = failOnce(reject);
      setImmediate(resolve);
    });
    if (value !== undefined) send({ kind: "value", type: "text/plain", content: util.inspect(value) });
  } catch (thrown) {
    error = describe(thrown);
    interrupted ||= thrown?.code === "ERR_SCRIPT_EXECUTION_INTERRUPTED";
  }
  over = true;
  abort = report;
  if (interrupted) await stop(before);
  timers = null;
  session.post("Runtime.releaseObjectGroup", { objectGroup: "cell" });
  record(5, FIRST | LAST, Buffer.alloc(0));
  send({ kind: "done", ...error });
}

function serve() {
  let unread = Buffer.alloc(0);
  const requests = new net.Socket({ fd: 3, writable: false });
  requests.on("end", () => process.reallyExit(0));
  requests.on("data", (more) => {
    unread = Buffer.concat([unread, more]);
    if (unread.length >= 4 && unread.length === 4 + unread.readUInt32BE(0)) {
      const request = decode(unread.subarray(4));
      unread = Buffer.alloc(0);
      run(request);
    }
  });
}

session.connect();
Object.defineProperty(globalThis, "__cordon__", { value: own });
globalThis.setInterval = (...given) => tracked(every(...given)).unref();
globalThis.setTimeout = Object.assign((...given) => tracked(later(...given)), {
  [util.promisify.custom]: later[util.promisify.custom],
});
process.exit = (code) => {
  throw new Exit(String(code ?? 0));
};
process.on("uncaughtException", (error) => abort(error));
process.on("unhandledRejection", (error) => abort(error));
process.on("SIGINT", () => {
  interrupted = true;
  if (abort !== report) abort(new Error("The code was interrupted."));
});
// Node remembers for good that a package had no manifest, so it must not look for one too early.
const findPath = Module._findPath;
Module._findPath = (request, folders, ...rest) => {
  const name = /^(@[^/]+\/)?[^./][^/]*/.exec(request)?.[0];
  const mayHoldIt = (folder) =>
    folder !== "/workspace/node_modules" ||
    ["", ...Object.keys(Module._extensions)].some((end) => fs.existsSync(`${folder}/${name}${end}`));
  return findPath(request, name ? folders?.filter(mayHoldIt) : folders, ...rest);
};
// Later, since Node puts some of these back once it has evaluated this file.
setImmediate(() => {
  const __filename = "/workspace/main.js";
  const main = { exports: {} };
  const ownRequire = Object.assign(Module.createRequire(__filename), { main });
  Object.assign(globalThis, { __dirname: "/workspace", __filename, module: main, require: ownRequire });
  serve();
});
