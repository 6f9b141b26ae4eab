"""Controls show the view and change it. They keep nothing themselves."""

from streamlit.testing.v1 import AppTest


def script():
    import streamlit as st

    from adaptviz.ui import controls, view

    view.begin()
    st.session_state["got"] = (
        controls.select("Model", "model", ["a", "b"], drops=["level"]),
        controls.tabs("Part", "part", ["x", "y"]),
        controls.multiselect("Runs", "runs", ["r", "s"], ["r"]),
        controls.toggle("Fold", "fold"),
        controls.slider("Level", "level", 1, 4, 2),
        controls.text("Question", "q", "why"),
    )


def opened(**parameters):
    app = AppTest.from_function(script, default_timeout=60)
    app.query_params.update(parameters)
    return app.run()


def test_a_change_goes_into_the_url_and_back_undoes_it():
    app = opened(level="3")
    app.selectbox[0].select("b").run()
    app.multiselect[0].unselect("r").run()
    app.toggle[0].set_value(True).run()
    assert app.query_params == {"model": "b", "runs": "", "fold": "true"}
    assert app.session_state["got"] == ("b", "x", [], True, 2, "why")
    app.query_params = {"level": "3"}
    app.run()
    assert app.session_state["got"] == ("a", "x", ["r"], False, 3, "why")
    assert (app.selectbox[0].value, app.slider[0].value) == ("a", 3)


def test_a_second_click_before_the_url_has_changed_keeps_the_first():
    app = opened()
    app.selectbox[0].select("b").run()
    app.query_params = {}
    app.text_input[0].input("how").run()
    assert app.query_params == {"model": "b", "q": "how"}


def test_what_a_link_asks_for_in_vain_is_named():
    app = opened(model="gone", runs=["s", "lost"], level="9")
    assert app.session_state["got"] == ("a", "x", ["s"], False, 4, "why")
    assert [warning.value.split("“")[1].split("”")[0] for warning in app.warning] == ["gone", "lost", "9"]
