// Prints the milliseconds that sandbox-runtime takes to its first command, once for each input line.
import { spawnSync } from "node:child_process";
import { createInterface } from "node:readline";
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";

const config = {
  network: { allowedDomains: [], deniedDomains: [] },
  filesystem: { denyRead: [], allowWrite: [], denyWrite: [] },
};

for await (const _ of createInterface({ input: process.stdin })) {
  const began = performance.now();
  await SandboxManager.initialize(config);
  const ran = spawnSync(await SandboxManager.wrapWithSandbox("true"), { shell: true });
  const took = performance.now() - began;
  await SandboxManager.reset();
  console.log(ran.status === 0 ? took : `failed: ${JSON.stringify(String(ran.stderr))}`);
}
