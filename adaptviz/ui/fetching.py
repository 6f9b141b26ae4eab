"""A model's first download: announced with its size, and started only by a click."""

from concurrent.futures import ThreadPoolExecutor, wait

import streamlit as st

from adaptviz.core.capabilities import Downloads
from adaptviz.core.model import Model
from adaptviz.errors import InputError
from adaptviz.ui.parts import Waiting, plain

_WORKER = ThreadPoolExecutor(1)


class _Job:
    """A download that outlives the run of the page that started it. Any thread may report its share."""

    def __init__(self, model: Downloads) -> None:
        self.share = 0.0
        self.future = _WORKER.submit(model.download, self._report)

    def _report(self, share: float) -> None:
        self.share = min(1.0, max(0.0, float(share)))


def _size(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{max(1, round(count / 1e6))} MB"


def require(model: Model) -> None:
    """Returns once the model has all its files. Until then it shows the way there, and raises `Waiting`."""
    if not isinstance(model, Downloads):
        return
    jobs: dict[str, _Job] = st.session_state.setdefault("downloads", {})
    job = jobs.get(model.name)
    if job is None and not model.download_size():
        return
    place = st.empty()
    failure = ""
    if job:
        while not job.future.done():
            place.progress(job.share, plain(f"Downloading what {model.name} needs: {job.share:.0%}"))
            wait([job.future], 0.2)
        del jobs[model.name]
        try:
            job.future.result()
        except (InputError, OSError) as error:
            failure = str(error)
        else:
            place.empty()
            return
    size = _size(model.download_size())
    with place.container():
        if failure:
            st.error(plain(failure))
        else:
            st.info(
                plain(f"{model.name} needs a download of {size} before it can answer. It is needed once.")
            )
        st.button(
            "Try again" if failure else f"Download {size}",
            "download-model",
            on_click=lambda: jobs.update({model.name: _Job(model)}),
            type="primary",
        )
    raise Waiting
