// The application's functions, which run outside the sandbox. Each returns a promise.
//
//   const { find_order } = require("cordon");
//   const order = await find_order({ id: 7 });
const net = require("node:net");
const catalog = require("./catalog.json");

const MOST_LINES = 64;
const idle = new Set();
const busy = new Map();
const waiting = [];

/** A call failed. Its kind is invalid, unavailable, limit, failed or interrupted. */
class HostFunctionError extends Error {
  constructor(message, kind) {
    super(message);
    this.name = "HostFunctionError";
    this.kind = kind;
  }
}

function connect() {
  const line = net.connect(`${__dirname}/socket`).setEncoding("utf8");
  let reply = "";
  let problem = "the connection was closed";
  const finish = (...outcome) => {
    const call = busy.get(line);
    busy.delete(line);
    call?.settle(...outcome);
    sendWaiting();
  };
  line.on("data", (more) => {
    reply += more;
    if (more.endsWith("\n") && reply.indexOf("\n") < reply.length - 1) {
      const [status, text] = reply.split("\n");
      reply = "";
      idle.add(line.unref());
      finish(status, text);
    }
  });
  line.on("error", (error) => {
    problem = error.message;
  });
  line.on("close", () => {
    idle.delete(line);
    finish("unavailable", `The application did not answer: ${problem}`);
  });
  return line;
}

function sendWaiting() {
  while (waiting.length && busy.size < MOST_LINES) {
    const [line = connect()] = idle;
    const call = waiting.shift();
    idle.delete(line);
    busy.set(line, call);
    line.ref().write(call.request);
  }
}

function isPlain(value) {
  return value !== null && typeof value === "object" && !Array.isArray(value) && !value.toJSON;
}

/** Takes one object of named arguments, or else the arguments in the order of the signature. */
function named({ name, parameters }, given) {
  if (given.length === 1 && isPlain(given[0])) return given[0];
  if (given.length > parameters.length) {
    throw new TypeError(`${name}() takes ${parameters.length} arguments, or one object of named ones`);
  }
  return Object.fromEntries(given.map((value, at) => [parameters[at].name, value]));
}

function finite(_key, value) {
  if (typeof value === "number" && !Number.isFinite(value)) throw new TypeError(`JSON cannot hold ${value}`);
  return value instanceof Set ? [...value] : value;
}

for (const entry of catalog) {
  const call = async (...given) => {
    const request = `${entry.name}\0${JSON.stringify(named(entry, given), finite)}\0`;
    const [status, text] = await new Promise((resolve) => {
      waiting.push({ request, settle: (...outcome) => resolve(outcome) });
      sendWaiting();
    });
    if (status !== "ok") throw new HostFunctionError(`${entry.name}: ${text}`, status);
    return JSON.parse(text);
  };
  exports[entry.name] = Object.defineProperties(call, { name: { value: entry.name }, doc: { value: entry.doc } });
}
exports.HostFunctionError = HostFunctionError;

// For the interpreter, whose cells last until their calls are answered or they are interrupted.
process[Symbol.for("cordon.calls")] = {
  count: () => busy.size,
  // Hanging up interrupts the handlers. The promises stay pending, so the cell goes no further.
  abandon() {
    waiting.length = 0;
    for (const line of busy.keys()) line.destroy();
    busy.clear();
  },
};
