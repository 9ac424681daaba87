"""Answers the questions of `bin/cordon mcp --ask` with the official MCP client."""

import asyncio
import os
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.client import ClientRequestContext
from mcp.types import ElicitRequestParams, ElicitResult

from analyse import ROOT, check, expect


class Hello(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"hello")


async def converse(server: StdioServerParameters, mode: str, url: str) -> None:
    answers = ["once", "deny", "session"]

    async def ask(context: ClientRequestContext, params: ElicitRequestParams) -> ElicitResult:
        print(params.message, "\n>", answers[0])
        return ElicitResult(action="accept", content={"answer": answers.pop(0)})

    async with Client(server, mode=mode, elicitation_callback=ask) as client:
        for paths, words in (("a", "hello"), ("a", "refused it"), ("b c", "hellohello")):
            command = "curl -sS " + " ".join(f"{url}/{path}" for path in paths.split())
            expect(await client.call_tool("run_command", {"command": command}), words)
    check(not answers, "it asked three times")


async def main(policy: Path) -> None:
    web = HTTPServer(("127.0.0.1", 0), Hello)
    threading.Thread(target=web.serve_forever, daemon=True).start()
    policy.write_text("hosts: {files.test: 127.0.0.1}\n")
    names = ["JAVA_HOME", "CORDON_RUNSC", "CORDON_STATE"]
    server = StdioServerParameters(
        command=str(ROOT / "bin/cordon"),
        args=["mcp", "--ask", "--policy", str(policy)],
        env={name: os.environ[name] for name in names if name in os.environ},
    )
    for mode in ("auto", "legacy"):
        await converse(server, mode, f"http://files.test:{web.server_port}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder, "policy.yaml")))
