// Runs a cell as a notebook does. QuickJS offers only eval here, which allows no await at the top
// level and forgets let, const and class. QuickJS itself is asked every question about syntax.

// biome-ignore lint/security/noGlobalEval: running the user's code is this file's job
export const globalEval = globalThis.eval;
const AsyncFunction = (async () => {}).constructor;
const IMPORT = /^([ \t]*)import\s+(?:([\w$\s,{}*]+?)\s+from\s*)?(["'][^"'\n]+["'])/gm;
const NAME = /[\p{ID_Start}_$][\p{ID_Continue}$]*/gu;
const RESERVED = new Set(
  `arguments await break case catch class const continue debugger default delete do else enum eval export extends false
  finally for function if import in instanceof let new null return super switch this throw true try typeof var void while
  with yield`.split(/\s+/),
);
const MOST_TRIES = 60;

function compiles(code) {
  try {
    return Boolean(AsyncFunction(code));
  } catch {
    return false;
  }
}

/** Rewrites a module's syntax as a script's, keeping each statement on its line. */
function withoutImports(code) {
  if (!/\b(import|export)\b/.test(code)) return code;
  const declare = (whole, indent, names, from) => {
    const targets = (names?.match(/\{[^}]*\}|\*\s*as\s+[\w$]+|[\w$]+/g) ?? ["{}"]).map((part) =>
      part.replace(/\*\s*as\s+/, "").replace(/\s+as\s+/g, ": ").replace(/\s+/g, " "),
    );
    return `${indent}const ${targets.map((target) => `${target} = require(${from})`)}${whole.replace(/[^\n]/g, "")}`;
  };
  const script = compiles(code)
    ? code
    : code.replace(IMPORT, declare).replace(/^export\s+(default\s+|(?=const|let|var|function|class|async))/gm, "");
  // In a string or a comment, any text would compile.
  return script.replace(/(?<![.\w$])import(?=\s*\()/g, (word, at) =>
    compiles(`${script.slice(0, at)}@${script.slice(at)}`) ? word : "__cordon__.load",
  );
}

/** Finds what the code declares at its top level: the names that do not fall through to outside. */
function declarations(code) {
  const found = { lexical: [], hoisted: [] };
  if (!/\b(let|const|class|var|function)\b/.test(code)) return found;
  const names = [...new Set(code.match(NAME))].filter((name) => !RESERVED.has(name));
  const outside = Symbol();
  const all = new Proxy({}, { has: () => true, get: (_, key) => (key === Symbol.unscopables ? undefined : outside) });
  const readers = names.map((name) => `() => ${name}`);
  const take = (made) =>
    made.forEach((read, at) => {
      try {
        if (read() !== outside) found.hoisted.push(names[at]);
      } catch {
        found.lexical.push(names[at]);
      }
    });
  globalEval(`(function () { with (arguments[0]) (async function () { this([${readers}]); return; ${code}\n}).call(this) })`).call(take, all);
  return found;
}

/** Makes the code return its last statement's value, if that is an expression. */
function returningLast(code) {
  const ends = [...code.matchAll(/[;\n}]/g)].map((match) => match.index + 1).reverse();
  for (const at of [...ends.slice(0, MOST_TRIES), 0]) {
    const [head, tail] = [code.slice(0, at), code.slice(at).replace(/;\s*(\/\/.*\s*)?$/, "")];
    const start = tail.trimStart();
    const continues = /^[([`+\-/]/.test(start) && !/(^|;)\s*$/.test(head);
    if (continues || /^(\{|(async\s+)?function\b|class\b)/.test(start)) continue;
    const returning = `${head};return (${tail}\n)`;
    // The last test fails if the head ends inside a comment or a string.
    if (compiles(`(${tail}\n)`) && compiles(head) && compiles(returning) && !compiles(`${head}@`)) return returning;
  }
  return code;
}

/** Returns the cell's value in a box, and makes what it declared global even if it fails. */
export async function evaluate(given) {
  const code = withoutImports(given);
  const waits = /\bawait\b/.test(code);
  const { lexical, hoisted } = declarations(code);
  const kept = waits ? [...lexical, ...hoisted] : lexical;
  const accessors = kept.map((name) => `{ get: () => ${name}, set: (__value__) => { ${name} = __value__ } }`);
  const opening = kept.length ? `void __cordon__.keep([${accessors}]);` : "";
  let bindings = [];
  globalThis.__cordon__.keep = (made) => {
    bindings = made;
  };
  try {
    if (!waits) {
      for (const name of hoisted) redeclare(name);
      const value = globalEval(opening + code);
      // Nothing reports an unhandled rejection here, so a closing main() would fail in silence.
      return [value instanceof Promise ? await value : value];
    }
    // A var keeps the value that it had.
    const carried = hoisted.map((name) => `${name} ??= globalThis.${name};`).join("");
    return [await globalEval(`(async () => {${opening}${carried}${returningLast(code)}\n})`)()];
  } finally {
    bindings.forEach((binding, at) => {
      publish(kept[at], binding);
    });
  }
}

/** Lets a var or a function take over a name that an earlier cell gave to a const. */
function redeclare(name) {
  if (Object.getOwnPropertyDescriptor(globalThis, name)?.get) {
    Object.defineProperty(globalThis, name, { value: globalThis[name], writable: true });
  }
}

function publish(name, binding) {
  try {
    binding.get();
    Object.defineProperty(globalThis, name, { ...binding, configurable: true });
  } catch {
    // The cell failed before it came to this declaration.
  }
}
