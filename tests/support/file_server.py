"""A web server on loopback, with ranges, and with errors on request."""

import re
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, handler, context=None):
        super().__init__(("127.0.0.1", 0), handler)
        if context:
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' * bool(context)}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *details):
        self.shutdown()
        super().__exit__(*details)


class Quiet(BaseHTTPRequestHandler):
    def reply(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *arguments):
        pass


def self_signed(folder):
    """A context for a server, and the certificate that a client must be told to trust."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1,DNS:localhost"
    subprocess.run(
        [*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, certificate


class FileServer(Server):
    def __init__(self, root, context=None):
        super().__init__(Handler, context)
        self.root = root
        root.mkdir(exist_ok=True)
        self.requests = []
        self.names = {}  # For Content-Disposition.
        self.takes_ranges = True
        self.refuse = lambda path: None  # A status instead of the file.
        self.cuts = []  # For the next replies: how many bytes go before the connection breaks.


class Handler(Quiet):
    def do_GET(self):
        server, name = self.server, urlsplit(self.path).path[1:]  # As a proxy, it gets a whole URL.
        server.requests.append(self)
        file = server.root / name
        if status := server.refuse(name) or (not file.is_file() and 404):
            return self.reply(status, {"Content-Length": 0})
        data, status, headers = file.read_bytes(), 200, {}
        if server.takes_ranges and (
            asked := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        ):
            first, last = int(asked[1]), min(int(asked[2]), len(data) - 1)
            if first > last:
                return self.reply(416, {"Content-Length": 0})
            data, status, headers = (
                data[first : last + 1],
                206,
                {"Content-Range": f"bytes {first}-{last}/{len(data)}"},
            )
        if name in server.names:
            headers["Content-Disposition"] = f'attachment; filename="{server.names[name]}"'
        self.reply(status, headers | {"Content-Length": len(data)})
        self.wfile.write(data[: server.cuts.pop(0)] if server.cuts else data)
