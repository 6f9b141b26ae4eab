"""A model's first download: announced with its size, and started only by a click."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from threading import Thread

import streamlit as st

from adaptviz.core.capabilities import Downloads
from adaptviz.core.model import Model
from adaptviz.errors import InputError
from adaptviz.ui.parts import Waiting, plain


class _Job(Thread):
    """It outlives the run of the page that started it, and a reload. Any thread may report its share."""

    def __init__(self, model: Downloads) -> None:
        super().__init__(daemon=True)
        self.model, self.share = model, 0.0
        self.failure: Exception | None = None

    def run(self) -> None:
        try:
            self.model.download(self._report)
        except Exception as error:  # for the page's thread to raise
            self.failure = error

    def _report(self, share: float) -> None:
        self.share = min(1.0, max(0.0, float(share)))


_jobs: dict[str, _Job] = {}


def _start(name: str, model: Downloads) -> None:
    _jobs[name] = _Job(model)
    _jobs[name].start()


def _size(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{max(1, round(count / 1e6))} MB"


@contextmanager
def retried(name: str, download: Downloads | None = None) -> Iterator[None]:
    """Around what needs a server: shows a failure with a button that tries again, and raises `Waiting`."""
    try:
        yield
    except (InputError, OSError) as error:
        st.error(plain(error))
        again = partial(_start, name, download) if download else None
        st.button("Try again", f"download-{name}", on_click=again, type="primary")
        raise Waiting from error


def require(model: Model) -> None:
    """Returns once the model has all its files. Until then it shows the way there, and raises `Waiting`."""
    if not isinstance(model, Downloads):
        return
    name = model.name
    if job := _jobs.get(name):
        bar = st.empty()
        while job.is_alive():
            bar.progress(job.share, plain(f"Downloading what {name} needs: {job.share:.0%}"))
            job.join(0.2)
        bar.empty()
        _jobs.pop(name, None)
        with retried(name, model):
            if job.failure:
                raise job.failure
    with retried(name):
        missing = model.download_size()
    if missing:
        st.info(
            plain(f"{name} needs a download of {_size(missing)} before it can answer. It is needed once.")
        )
        st.button(
            f"Download {_size(missing)}",
            f"download-{name}",
            on_click=_start,
            args=[name, model],
            type="primary",
        )
        raise Waiting
