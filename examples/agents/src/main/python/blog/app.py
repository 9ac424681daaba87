"""A web server that turns the title in a request's path into a slug."""

from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

from slugs import slug


def page(path: str) -> str:
    return f"<h1>{slug(unquote(path))}</h1>"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(page(self.path).encode())


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", 8000), Handler)
    print("listening")
    server.serve_forever()
