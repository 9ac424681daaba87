"""Answers GET /COUNT with what that many cost."""

from http.server import BaseHTTPRequestHandler, HTTPServer

from prices import total


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f"{total(int(self.path[1:]))} cents".encode())


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", 8000), Handler)
    print("Listening on 8000")
    server.serve_forever()
