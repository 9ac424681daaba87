// The commonest calls of Node's fs, over the session's files. Bytes are a Uint8Array.
// biome-ignore-all lint/correctness/noUndeclaredVariables: guest.js supplies ask, bytes and text

function call(kind, path, more) {
  const reply = path === 0 ? ask("input") : ask(kind, { path, ...more });
  if (!reply.errno) return reply;
  const code = text(reply.errno[0]);
  throw Object.assign(new Error(`${code}: ${text(reply.text[0])}, ${kind} '${path}'`), { code, path });
}

function stat(path) {
  const reply = call("stat", path);
  const [mode, size, mtimeMs] = ["mode", "size", "modified"].map((key) => Number(text(reply[key][0])));
  const isDirectory = () => (mode & 0o170000) === 0o040000;
  return { mode, size, mtimeMs, mtime: new Date(mtimeMs), isDirectory, isFile: () => !isDirectory() };
}

function readFile(path, options) {
  const data = (call("read", path).data?.[0] ?? bytes("")).slice();
  const encoding = typeof options === "string" ? options : options?.encoding;
  if (encoding && !/^utf-?8$/i.test(encoding)) throw new TypeError("This sandbox knows no encoding but utf8.");
  return encoding ? text(data) : Object.defineProperty(data, "toString", { value: () => text(data) });
}

function rm(path, options) {
  if (!options?.force || exports.existsSync(path)) call("delete", path, { recursive: options?.recursive ? 1 : [] });
}

const calls = {
  stat,
  readFile,
  rm,
  rmdir: rm,
  unlink: rm,
  writeFile: (path, data) => void call("write", path, { data: bytes(data) }),
  appendFile: (path, data) => void call("write", path, { data: bytes(data), append: 1 }),
  readdir: (path) => (call("list", path).name ?? []).map(text).sort(),
  mkdir: (path) => void call("mkdir", path),
  rename: (path, to) => void call("move", path, { to }),
};

exports.promises = {};
for (const [name, action] of Object.entries(calls)) {
  exports[`${name}Sync`] = action;
  exports.promises[name] = async (...given) => action(...given);
}
exports.existsSync = (path) => !ask("stat", { path }).errno;
