// What a pooled sandbox runs while it waits, so that the JVM has compiled QuickJS by the first call.
for (let round = 0; round < 40; round++) {
  await globalThis.__cordon__.rehearse(`{ const sum = [${round}, 2].map((n) => n * 2).join(); JSON.stringify({ sum }) }\n6 * 7`);
}
