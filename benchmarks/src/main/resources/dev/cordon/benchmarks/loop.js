// Arithmetic, strings and a map.
(() => {
  const counts = new Map();
  for (let i = 0; i < 100000; i++) {
    const key = `k${(i * 31) % 1009}`;
    counts.set(key, (counts.get(key) ?? 0) + i);
  }
  return counts.get("k7");
})();
