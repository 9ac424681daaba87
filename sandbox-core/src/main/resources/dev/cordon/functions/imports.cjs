// Lets an ES module import "cordon", since Node looks in NODE_PATH only for require().
const Module = require("node:module");

const url = `file://${__dirname}/cordon.mjs`;

exports.resolve = (specifier, context, next) =>
  specifier === "cordon" && [...context.conditions].includes("import")
    ? { url, shortCircuit: true }
    : next(specifier, context);

/** An older Node needs a thread for a hook, which only a program that may import should pay for. */
function mayImport() {
  if (process.execArgv.some((argument) => argument.includes("__cordon__"))) return false;
  try {
    return !/\/(node_modules|nodejs)\/(npm|corepack)\//.test(require("node:fs").realpathSync(process.argv[1]));
  } catch {
    return true;
  }
}

if (Module.registerHooks) {
  Module.registerHooks(exports);
} else if (Module.register && require("node:worker_threads").isMainThread && mayImport()) {
  Module.register(`file://${__filename}`);
}
