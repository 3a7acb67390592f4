import hashlib
import http.server
import threading

import pytest

from tests.data.conftest import loopback_only as loopback_only


class Handler(http.server.BaseHTTPRequestHandler):
    """Answers as a file server does, and with the headers of Hugging Face."""

    def do_HEAD(self):
        if self.server.faults[:1] == ["busy at first"]:
            self.server.faults.pop(0)
            self.send_error(503)
        else:
            self.send_head()

    def send_head(self):
        content = self.server.files.get(self.path)
        self.send_response(404 if content is None else 200)
        self.send_header("Content-Length", str(len(content or b"")))
        self.send_header("ETag", self.server.etag or hashlib.sha256(content or b"").hexdigest())
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()
        return content or b""

    def do_GET(self):
        fault = None
        if self.path in self.server.files:
            self.server.downloads.append(self.path)
            fault = self.server.faults.pop(0) if self.server.faults else None
        if fault == "busy":
            self.send_error(503)
        else:
            content = self.send_head()
            self.wfile.write(content[: len(content) // 2] if fault == "cut" else content)

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    """Stands for both stores. It serves `files` by path, after the `faults`, and lists the `downloads`."""
    from huggingface_hub import constants

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.faults, server.downloads, server.etag = {}, [], [], None
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("MXNET_GLUON_REPO", url)
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path):
    """An empty folder for weights. Compiled kernels stay where they are."""
    monkeypatch.setattr("gluonlike.model_zoo.pretrained.files.cache_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache" / "models"
