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

function encodingOf(options) {
  const encoding = typeof options === "string" ? options : options?.encoding;
  if (encoding && !/^utf-?8$/i.test(encoding)) throw new TypeError("This sandbox knows no encoding but utf8.");
  return encoding;
}

function readFile(path, options) {
  const data = (call("read", path).data?.[0] ?? bytes("")).slice();
  const decode = (encoding) => {
    encodingOf(encoding);
    return text(data);
  };
  return encodingOf(options) ? text(data) : Object.defineProperty(data, "toString", { value: decode });
}

function writeFile(path, data, options, usualFlag) {
  encodingOf(options);
  const flag = options?.flag ?? usualFlag;
  if (!/^[aw]\+?$/.test(flag)) throw new TypeError("This sandbox knows no flag but w and a.");
  call("write", path, { data: bytes(data), append: flag[0] === "a" ? 1 : [] });
}

function readdir(path, options) {
  if (options?.withFileTypes || options?.recursive) throw new TypeError("This sandbox lists only the names in one folder. Use statSync on each.");
  return (call("list", path).name ?? []).map(text).sort();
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
  readdir,
  writeFile: (path, data, options) => writeFile(path, data, options, "w"),
  appendFile: (path, data, options) => writeFile(path, data, options, "a"),
  mkdir: (path) => void call("mkdir", path),
  rename: (path, to) => void call("move", path, { to }),
};

exports.promises = {};
for (const [name, action] of Object.entries(calls)) {
  exports[`${name}Sync`] = action;
  exports.promises[name] = async (...given) => action(...given);
}
exports.existsSync = (path) => !ask("stat", { path }).errno;
