"""The Digits page and the Open page off their straight paths."""

from app_runs import Tab

import adaptviz


def test_a_new_network_drops_the_old_ones_rule():
    tab = Tab("digits", digit=7, rule="Median of p").set("network", "mnist-act")
    assert tab.url == {"digit": "7", "network": "mnist-act"} and not tab.alerts
    assert (tab.traces[0].answer, tab.traces[0].rule.name) == ("7", "act")


def test_the_ten_digits_do_not_share_their_coins():
    tab = Tab("digits")
    traces = [tab.go({"digit": digit}).traces[0] for digit in range(10)]
    assert len({trace.key for trace in traces}) == 10 and len({trace.steps for trace in traces}) > 2
    assert "What the network saw" in tab.text


def test_a_cleared_or_lost_drawing_has_no_answer():
    cleared, reloaded = Tab("digits", digit=""), Tab("digits", upload="0123abcd:your drawing")
    assert not cleared.traces and "Draw a digit" in cleared.alerts
    assert not reloaded.traces and "“your drawing” is missing" in reloaded.alerts
    assert "Draw a new one" in reloaded.alerts and "Upload the same" not in reloaded.alerts


def saved(answer):
    return adaptviz.Trace([[1, 0]], answers=[answer, "other"]).to_bytes()


def test_a_second_file_of_one_name_opens_beside_the_first_and_a_reload_names_both():
    tab = Tab("open_page").upload(("a.trace", saved("first")), ("a.trace", saved("second")))
    assert [trace.answer for trace in tab.set("versus", "a.trace (yours)").traces] == ["second", "first"]
    reloaded = Tab("open_page", **tab.url)
    assert not reloaded.traces
    assert "“a.trace (yours)” is missing" in reloaded.alerts and "(yours, 2)” is missing" in reloaded.alerts


def test_a_thirteenth_file_is_refused_and_a_closed_one_goes():
    tab = Tab("open_page").upload(*[(f"{i}.trace", saved(str(i))) for i in range(13)])
    assert "12.trace: 12 files are open" in tab.alerts and tab.traces[0].answer == "11"
    assert "11.trace (yours)" not in tab.click("close-11.trace (yours)").app.session_state["opened"]
    assert len(tab.app.session_state["opened"]) == 11 and not tab.alerts


def test_a_refused_file_leaves_the_open_ones_and_closing_the_last_empties_the_page():
    tab = Tab("open_page").upload(("a.trace", saved("a"))).upload(("b.trace", b"x"))
    assert "b.trace: This file is not" in tab.alerts and tab.traces[0].answer == "a"
    assert not tab.click("close-a.trace (yours)").traces and not tab.url and not tab.alerts
