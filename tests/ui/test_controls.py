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


def test_a_value_sent_before_the_browser_heard_of_the_new_one_is_not_a_choice():
    app = opened(q="old")
    app.query_params = {"q": "new"}
    app.run()
    app.text_input[0].input("old")
    app.toggle[0].set_value(True).run()
    assert app.query_params == {"q": "new", "fold": "true"} and app.text_input[0].proto.value == "new"
    assert app.text_input[0].input("old").run().query_params["q"] == "old"


def named_objects():
    import streamlit as st

    from adaptviz.ui import controls, view

    view.begin()
    scene = controls.select("Scene", "scene", ["cubes", "balls"])
    st.session_state["got"] = controls.select(
        "Object", "object", [0, 1], format_func=lambda i: f"{scene} {i}"
    )


def test_the_browser_is_told_of_a_new_label_for_the_same_value():
    app = AppTest.from_function(named_objects).run().run()
    assert not app.selectbox[1].proto.set_value
    app.selectbox[0].select("balls").run()
    assert app.selectbox[1].proto.set_value and app.selectbox[1].proto.raw_value == "balls 0"
