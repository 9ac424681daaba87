"""A server that shows each request's head, and keeps them all in a file."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        head = f"{self.requestline}\n{self.headers}"
        with open("heads", "a") as log:
            log.write(head)
        self.send_response(200)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(head.encode())


server = ThreadingHTTPServer(("127.0.0.1", 8000), Mirror)
print(flush=True)
server.serve_forever()
