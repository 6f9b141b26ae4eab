"""A local server that answers as the Hugging Face hub does, for tests of downloads."""

import hashlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread


class Hub(ThreadingHTTPServer):
    """Serves `files`, {"owner/model/file": bytes}, as the commit `commit`.

    Set `refuse` to fail, clear `flowing` to pause halfway, and set `cut` to hang up halfway and refuse from then on.
    """

    def __init__(self, files):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.commit, self.older = files, "1" * 40, {}
        self.refuse, self.cut, self.flowing = False, False, Event()
        self.gated, self.claimed_sizes = set(), {}
        self.sent, self.offsets, self.requests = [], [], 0
        self.flowing.set()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def publish(self, files):
        """A new commit on the main branch."""
        self.older[self.commit] = self.files
        self.files, self.commit = files, str(len(self.older) + 1) * 40


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub = self.server
        hub.requests += 1
        model, _, rest = self.path[1:].partition("/resolve/")
        revision, _, name = rest.partition("/")
        self.file, self.commit = f"{model}/{name}", revision if revision in hub.older else hub.commit
        files = hub.older.get(revision, hub.files)
        content = files.get(self.file)
        if not any(name.startswith(f"{model}/") for name in files):
            self.reply(401, {"X-Error-Code": "RepoNotFound"})
        elif model in hub.gated and "Authorization" not in self.headers:
            self.reply(401, {"X-Error-Code": "GatedRepo"})
        elif revision != "main" and len(revision) != 40:
            self.reply(404, {"X-Error-Code": "RevisionNotFound"})
        elif content is None:
            self.reply(404, {"X-Error-Code": "EntryNotFound"})
        elif hub.refuse and self.command == "GET":
            self.reply(503, {})
        else:
            self.offset = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").partition("-")[0])
            size = hub.claimed_sizes.get(self.file, len(content))
            headers = {"ETag": hashlib.sha256(content).hexdigest(), "Content-Length": size - self.offset}
            if self.offset:
                headers["Content-Range"] = f"bytes {self.offset}-{size - 1}/{size}"
            self.reply(206 if self.offset else 200, headers)
            return content[self.offset :]

    def do_GET(self):
        hub = self.server
        if content := self.do_HEAD():
            hub.sent.append(self.file)
            hub.offsets.append(self.offset)
            self.wfile.write(content[: len(content) // 2])
            if hub.cut:
                hub.refuse = True
                return
            hub.flowing.wait(30)
            self.wfile.write(content[len(content) // 2 :])

    def reply(self, status, headers):
        self.send_response(status)
        for name, value in {"X-Repo-Commit": self.commit, "Content-Length": 0, **headers}.items():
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
