"""An OTLP receiver on loopback that wants TLS with a client certificate, a token and gzip.

It prints its port. It is busy for the first request on each path, and appends all later ones to
received.jsonl. Its certificates are in the working directory.
"""

import gzip
import ssl
from http.server import BaseHTTPRequestHandler, HTTPServer

known_paths: set[str] = set()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = gzip.decompress(self.rfile.read(int(self.headers["Content-Length"])))
        path = "/v1/logs" if body.startswith(b'{"resourceLogs"') else "/v1/metrics"
        if self.path != path or self.headers["Authorization"] != "Bearer token":
            self.send_response(403)
        elif path not in known_paths:
            known_paths.add(path)
            self.send_response(503)
            self.send_header("Retry-After", "0")
        else:
            with open("received.jsonl", "ab") as received:
                received.write(body)
            self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()


context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="client.crt")
context.load_cert_chain("server.crt", "server.key")
context.verify_mode = ssl.CERT_REQUIRED
server = HTTPServer(("127.0.0.1", 0), Receiver)
server.socket = context.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
server.serve_forever()
