// Shows values much as Node does. This, script.js and guest.js are run as one module.

const DEEPEST = 4;
const MOST_SHOWN = 100;

function quote(text) {
  return `'${JSON.stringify(text).slice(1, -1).replaceAll('\\"', '"').replaceAll("'", "\\'")}'`;
}

export function inspect(value, outer = []) {
  if (typeof value === "string") return quote(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return `[Function: ${value.name || "(anonymous)"}]`;
  if (value === null || typeof value !== "object") return Object.is(value, -0) ? "-0" : String(value);
  if (value instanceof Error || value instanceof RegExp) return String(value);
  if (value instanceof Date) return value.toJSON() ?? "Invalid Date";
  if (outer.includes(value)) return "[Circular]";
  const kind = value.constructor?.name ?? "Object";
  if (outer.length > DEEPEST) return `[${kind}]`;
  const show = (part) => inspect(part, [...outer, value]);
  const list = (all, size, each, open, close) => {
    const parts = [];
    for (const item of all) {
      if (parts.length === MOST_SHOWN) break;
      parts.push(each(item));
    }
    if (size > parts.length) parts.push(`... ${size - parts.length} more items`);
    return size ? `${open} ${parts.join(", ")} ${close}` : open + close;
  };
  if (Array.isArray(value)) return list(value, value.length, show, "[", "]");
  if (ArrayBuffer.isView(value) && value.length >= 0) return list(value, value.length, show, `${kind}(${value.length}) [`, "]");
  if (value instanceof Set) return list(value, value.size, show, `Set(${value.size}) {`, "}");
  if (value instanceof Map) return list(value, value.size, (pair) => pair.map(show).join(" => "), `Map(${value.size}) {`, "}");
  const keys = Object.keys(value);
  const field = (key) => `${/^[A-Za-z_$][\w$]*$/.test(key) ? key : quote(key)}: ${show(value[key])}`;
  return list(keys, keys.length, field, kind === "Object" ? "{" : `${kind} {`, "}");
}

/** Joins what console.log is given. */
export function format(given) {
  const show = (value) => (typeof value === "string" ? value : inspect(value));
  const [first, ...rest] = given;
  if (typeof first !== "string" || !rest.length) return given.map(show).join(" ");
  const filled = first.replace(/%[sdifoOj%]/g, (mark) => (mark === "%%" ? "%" : rest.length ? show(rest.shift()) : mark));
  return [filled, ...rest.map(show)].join(" ");
}
