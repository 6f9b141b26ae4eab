"""The Training page, and the figures of training runs."""

import re
import time
from dataclasses import replace
from unittest.mock import Mock

import pandas as pd
import pytest
import torch
from accessibility import violations
from app_runs import Tab
from browsing import running_app
from playwright.sync_api import expect
from torch import nn

import adaptviz
from adaptviz.analysis import stored
from adaptviz.cli import main
from adaptviz.figures.training_runs import training_data
from adaptviz.tasks.opening import open_file
from adaptviz.tasks.parity import lesson as parity
from adaptviz.ui import lesson

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def collapse(tmp_path):
    """A run whose gate goes from "go on" to "stop" between its two records."""
    network = adaptviz.Adaptive([nn.Identity()] * 4, nn.Identity(), adaptviz.ACT())
    probe = torch.tensor([[1.0, 0, -9], [1, 0, 0]])
    with adaptviz.TrainingLogger(tmp_path / "mine.run", network, probe, [0, 1], [MARKUP, "b"]) as log:
        probe[:, 2] = 9
        log.step(loss=0.25)
    return log


def test_figures_show_the_update_asked_for(collapse, tmp_path, run):
    first, last = (adaptviz.figures.training_figures([collapse.run] * 2, update) for update in (0, None))
    assert [list(row) for row in first["Stops"].data[0].z] == [[0, 0, 0, 100], [0, 100, 0, 0]]
    assert [row[0] for row in last["Stops"].data[1].z] == [100, 100]
    assert [(line.name, line.y) for line in last["Mean steps"].data] == [
        ("mine", (3, 1)),
        ("mine (2)", (3, 1)),
    ]
    for chart in "stops", "gates", "logged: loss":
        assert run("export", collapse.path, "--chart", chart, "-o", tmp_path / f"{chart[:5]}.svg")[0] == 0
    run("export", collapse.path, "-o", tmp_path / "a.csv")
    assert pd.read_csv(tmp_path / "a.csv")[["update", "steps: b"]].values.tolist() == [[0, 2], [1, 1]]


def test_a_long_run_of_many_groups_says_what_is_left_out(collapse):
    many = {"groups": [*map(str, range(101))], "group_of": torch.tensor([*range(101), 100])}
    records = {
        "steps": torch.ones(300, 102, 1).long(),
        "right": torch.ones(300, 102),
        "updates": torch.arange(300),
    }
    sized = {
        "gates": torch.zeros(300, 4, 3),
        "step_accuracy": torch.zeros(300, 4),
        "terms": {},
        "outputs": {},
    }
    (side,) = training_data([replace(collapse.run, **many, **records, **sized)])["sides"]
    assert (side["updates"][-1], side["groups"][-1], len(side["stops"]), len(side["stops"][0])) == (
        299,
        "100",
        200,
        100,
    )
    assert "of 101 groups" in side["notes"][0] and "of its 300 records" in side["notes"][1]


def test_a_run_that_is_not_open_is_named_and_nothing_stands_in():
    tab = Tab("training_page", runs="gone.run")
    assert "“gone.run” is missing" in tab.alerts and "control-figure" not in tab.app.session_state


def test_a_reload_names_an_uploaded_run_and_shows_no_other(collapse):
    tab = Tab("training_page", {"mine.run (yours)": collapse.run})
    shown = tab.app.session_state["current view"].parameters
    reloaded = Tab("training_page", runs=list(shown["runs"]))
    assert "“mine.run (yours)” is missing" in reloaded.alerts and not on_screen(reloaded)


def on_screen(tab):
    state = tab.app.session_state
    return state["remembered training data"][0] if "remembered training data" in state else []


def test_a_run_is_followed_as_it_is_written(collapse):
    tab = Tab("training_page", {"mine.run": open_file(collapse.path)})
    collapse.step()
    collapse.record()
    assert on_screen(tab.run())[0].updates.tolist() == [0, 1, 2]
    collapse.path.unlink()
    assert "as it was when the app started" in tab.run().alerts


@pytest.fixture
def fresh_trainer():
    lesson._trainer.cache_clear()
    yield lesson.trainer()
    lesson.trainer().stop()
    lesson._trainer.cache_clear()


def test_tabs_share_one_training_which_can_be_stopped(fresh_trainer):
    first, second = Tab("training_page", cost=0.15), Tab("training_page", cost=1)
    first.click("lesson-train")
    assert fresh_trainer.start(1) == 0.15 and fresh_trainer.costs("training") == [0.15]
    assert "Training at cost 0.15" in second.run().text
    second.click("lesson-stop")
    assert "was stopped" in first.run().text and not fresh_trainer.costs("training")


def test_too_high_a_cost_collapses_and_is_named_and_all_runs_stay(fresh_trainer, monkeypatch):
    monkeypatch.setattr(parity, "TASK_PLAN", replace(parity.TASK_PLAN, updates=10))
    monkeypatch.setattr(parity, "GATE_PLAN", replace(parity.GATE_PLAN, updates=30, rate=0.1))
    monkeypatch.setattr(lesson.os, "setpriority", lambda *_: None, raising=False)
    monkeypatch.setattr(lesson, "Popen", lambda command, **_: Mock(poll=Mock(return_value=main(command[3:]))))
    tab = Tab("training_page", cost=0).click("lesson-train")
    assert "always-first" not in tab.alerts
    tab.set("cost", 3).click("lesson-train")
    assert [run.model for run in on_screen(tab)] == ["ACT, cost 3", "DACT, cost 3", "PonderNet, cost 3"]
    assert "DACT, cost 3** at its last record, `always-first`" in tab.alerts
    frontier = tab.app.session_state["remembered lesson frontier"][1]
    assert {line.name: len(line.x) for line in frontier.data} == {"ACT": 2, "DACT": 2, "PonderNet": 2}
    assert on_screen(tab.set("cost", 0))[0].model == "ACT, cost 0"
    assert "Nothing has been trained at cost 1" in Tab("training_page", runs="ACT, cost 1").alerts


def test_scrubbing_needs_no_server_and_a_reload_keeps_the_place(page, app):
    sent, runs = [], stored.training_runs().values()
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    page.goto(f"{app}/training")
    expect(page.locator(".answer")).to_have_text([f"{run.mean_steps[-1]:.2f}" for run in runs])
    assert not violations(page)
    page.set_viewport_size({"width": 390, "height": 800})
    assert not violations(page)
    time.sleep(0.5)
    before, heatmap = len(sent), page.locator(".stops canvas").first
    painted = heatmap.evaluate("canvas => canvas.toDataURL()")
    page.get_by_role("slider", name="Update").press("Home")
    page.keyboard.press("ArrowRight")
    expect(page).to_have_url(re.compile(r"step=2\b"))
    assert len(sent) == before and painted != heatmap.evaluate("canvas => canvas.toDataURL()")
    page.reload()
    expect(page.locator(".answer")).to_have_text([f"{run.mean_steps[1]:.2f}" for run in runs])


def test_the_page_follows_a_growing_file_and_then_its_own_training(page, collapse):
    with running_app(collapse.path) as (app, _):
        page.goto(f"{app}/training")
        page.get_by_text("Update 1 of 1").wait_for()
        collapse.step()
        collapse.record()
        page.get_by_text("Update 2 of 2").wait_for()
        page.get_by_role("button", name="Train", exact=True).click()
        page.get_by_text("12 bits", exact=True).first.wait_for()
        page.get_by_role("button", name="Stop training").click()
        page.get_by_text("was stopped").wait_for()


def test_an_uploaded_run_opens_and_exports_the_update_on_screen(page, app, collapse):
    page.goto(f"{app}/open")
    page.locator("input[type=file]").set_input_files(collapse.path)
    page.get_by_role("link", name="See it in Training").click()
    expect(page.locator(".names span")).to_have_text([MARKUP, "b"])
    expect(page.locator(".means span")).to_have_text(["1.0", "1.0"])
    page.get_by_role("slider", name="Update").press("ArrowLeft")
    expect(page.locator(".means span")).to_have_text(["4.0", "2.0"])
    page.get_by_role("button", name="Export").click()
    page.get_by_role("radio", name="SVG").click()
    expect(page.get_by_text("training.svg")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_test_id("stDownloadButton").get_by_role("button").click()
    assert "update 0" in download.value.path().read_text("utf-8")
