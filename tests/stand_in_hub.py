"""A local server that answers as the Hugging Face hub does, for tests of downloads."""

import hashlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread


class Hub(ThreadingHTTPServer):
    """Serves `files`, {"owner/model/file": bytes}. Set `refuse` to fail, and clear `flowing` to pause halfway."""

    def __init__(self, files):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.sent, self.refuse, self.flowing = files, [], False, Event()
        self.flowing.set()
        self.url = f"http://127.0.0.1:{self.server_port}"


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        model, _, rest = self.path[1:].partition("/resolve/")
        self.file = f"{model}/{rest.partition('/')[2]}"
        content = self.server.files.get(self.file)
        if content is None:
            known = any(name.startswith(f"{model}/") for name in self.server.files)
            self.reply(404, {"X-Error-Code": "EntryNotFound" if known else "RepoNotFound"})
        elif self.server.refuse and self.command == "GET":
            self.reply(503, {})
        else:
            self.reply(200, {"ETag": hashlib.sha256(content).hexdigest(), "Content-Length": len(content)})
            return content

    def do_GET(self):
        if content := self.do_HEAD():
            self.server.sent.append(self.file)
            self.wfile.write(content[: len(content) // 2])
            self.server.flowing.wait(30)
            self.wfile.write(content[len(content) // 2 :])

    def reply(self, status, headers):
        self.send_response(status)
        for name, value in {"X-Repo-Commit": "1" * 40, "Content-Length": 0, **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def serving(files):
    """A running `Hub`. Another process reaches it with HF_ENDPOINT=hub.url and an empty HF_HOME."""
    with Hub(files) as hub:
        Thread(target=hub.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        try:
            yield hub
        finally:
            hub.flowing.set()
            hub.shutdown()


def point_at(hub, monkeypatch, cache):
    """Make this process download from `hub` into `cache`."""
    settings = {
        "ENDPOINT": hub.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": hub.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(cache),
        "HF_HUB_OFFLINE": False,
        "DOWNLOAD_CHUNK_SIZE": 1000,
    }
    for name, value in settings.items():
        monkeypatch.setattr(f"huggingface_hub.constants.{name}", value)
