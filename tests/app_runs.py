"""Running a page of the app with no browser, for the many tests to which a browser adds nothing."""

import re

from streamlit.testing.v1 import AppTest


def _script(module):
    from importlib import import_module
    from unittest.mock import patch

    import streamlit as st

    from adaptviz.ui import components, parts, view, workbench
    from adaptviz.ui.pages import pages

    def viewer(traces, titles, attributions, **options):
        st.session_state["on screen"] = traces, attributions
        return components.step_viewer(traces, titles, attributions, **options)

    st.session_state["on screen"] = [], []
    view.begin()
    st.navigation(list(pages().values()))
    with parts.refusals(), patch.object(workbench, "step_viewer", viewer):
        import_module(f"adaptviz.ui.{module}").show()


class Tab:
    """One browser tab. `opened` is what it has opened on the Open page, by name."""

    def __init__(self, module="ask", opened=None, **parameters):
        self.app = AppTest.from_function(_script, args=[module], default_timeout=120)
        self.app.session_state["opened"] = dict(opened or {})
        self.go(parameters)

    def run(self):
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
        """Each file is a name and its content. These are then all that the uploader holds."""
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
