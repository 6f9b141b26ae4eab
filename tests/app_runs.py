"""Running a page of the app with no browser, for the many tests to which a browser adds nothing."""

import re

import streamlit as st
from streamlit.testing.v1 import AppTest

from adaptviz.ui import step_viewer


def _recording(shown, draw=step_viewer.viewer_data):
    st.session_state["on screen"] = [s.trace for s in shown.sides], [s.attribution for s in shown.sides]
    return draw(shown)


step_viewer.viewer_data = _recording


def _script(page):
    import streamlit as st

    from adaptviz.ui import parts, view
    from adaptviz.ui.pages import contents, pages

    st.session_state["on screen"], st.session_state["whole page"] = ([], []), True
    view.begin(by_title := pages())
    st.navigation(list(by_title.values()))
    with parts.refusals():
        contents()[page.removesuffix("_page").title()]()


class Tab:
    """One browser tab. `opened` is what it has opened on the Open page, by name."""

    def __init__(self, title="ask", opened=None, **parameters):
        self.app = AppTest.from_function(_script, args=[title], default_timeout=120)
        self.app.session_state["opened"] = dict(opened or {})
        self.go(parameters)

    def run(self):
        """`viewer_alone` holds the traces, if only the viewer ran. AppTest then forgets the rest of the page."""
        self.app.session_state["whole page"] = False
        self.app.run()
        self.viewer_alone = None if self.app.session_state["whole page"] else self.traces
        if self.viewer_alone is not None:
            self.app.run()
        assert not self.app.exception, [*self.app.exception[0].stack_trace, self.app.exception[0].message]
        return self

    def go(self, parameters):
        """As a link, or Back, does."""
        self.app.query_params = {k: v if isinstance(v, list) else str(v) for k, v in parameters.items()}
        return self.run()

    def widget(self, key):
        return next(
            node
            for node in self.app.main
            if getattr(node, "key", None) in (key, f"control-{key}") and hasattr(node, "value")
        )

    def set(self, key, value):
        self.widget(key).set_value(value)
        return self.run()

    def click(self, key):
        self.app.button(key).click()
        return self.run()

    def upload(self, *files):
        """Each file is a name and its content."""
        uploader, given = self.app.file_uploader[0], [(*file, "application/octet-stream") for file in files]
        uploader.set_value(given if uploader.accept_multiple_files else next(iter(given), None))
        return self.run()

    @property
    def url(self):
        return dict(self.app.query_params)

    @property
    def traces(self):
        return list(self.app.session_state["on screen"][0])

    @property
    def attributions(self):
        return list(self.app.session_state["on screen"][1])

    def _text(self, *kinds):
        text = " ".join(element.value for kind in kinds for element in self.app.get(kind))
        return re.sub(r"\\(.)|\u2060", r"\1", text)

    @property
    def alerts(self):
        return self._text("error", "warning", "info")

    @property
    def text(self):
        return self._text("error", "warning", "info", "markdown", "caption")
