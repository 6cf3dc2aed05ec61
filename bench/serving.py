"""Serves a folder on loopback, with each connection's speed capped if asked."""

import contextlib
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


@contextlib.contextmanager
def serve(root: Path, bytes_a_second: float | None, requests: list[str]) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            requests.append(self.path)
            path = root / self.path[1:]
            size = path.stat().st_size if path.exists() else 0
            self.send_response(200 if size else 404)
            self.send_header("Content-Length", str(size))
            self.end_headers()
            start, piece = time.monotonic(), 1 << 17 if bytes_a_second else 1 << 30
            with path.open("rb") if size else contextlib.nullcontext() as file:
                for offset in range(0, size, piece):
                    assert file
                    if bytes_a_second:
                        time.sleep(
                            max(
                                0,
                                start
                                + min(offset + piece, size) / bytes_a_second
                                - time.monotonic(),
                            )
                        )
                    self.connection.sendfile(file, offset, piece)

        def log_message(self, format: str, *arguments: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
