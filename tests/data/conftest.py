import http.server
import socket
import threading

import pytest


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch, tmp_path):
    """Fail a test that would reach another machine, and hide the user's MXNet folder."""
    resolve = socket.getaddrinfo

    def resolve_loopback(host, *args, **kwargs):
        if host != "127.0.0.1":
            pytest.fail(f"the test tried to reach {host}")
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback)
    monkeypatch.setattr("gluonlike.data.transfer.RETRY_PAUSES_SECONDS", (0, 0))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("MXNET_HOME", str(tmp_path / "mxnet"))


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.lstrip("/")
        self.server.requests.append(name)
        if name not in self.server.files or "python" in self.headers["User-Agent"].lower():
            self.send_error(404)
            return
        content = self.server.files[name]
        self.send_response(200)
        if name.startswith("encoded"):
            self.send_header("Content-Encoding", "gzip")
        if not name.startswith("unsized"):
            self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if name.startswith("cut") else content)

    def log_message(self, *args):
        pass


@pytest.fixture
def server():
    """Serves the dict `files` under `url`, and lists the names asked for in `requests`."""
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.url = {}, [], f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield server
        server.shutdown()
        thread.join()
