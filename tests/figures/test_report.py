"""The offline page of a comparison and of a training run, as a colleague opens it."""

import html

import pytest
import torch
from accessibility import violations
from made_up import sentences, stopping_at
from playwright.sync_api import expect
from small_traces import MARKUP
from torch import nn

import adaptviz
from adaptviz.figures import report


@pytest.fixture(scope="module")
def pair():
    """In the family MARKUP, one stops at step 1 and the other at step 3. Example 0 is wrong in the first."""
    families = [MARKUP] * 10 + ["b"] * 10
    quick = stopping_at([1] * 10 + [2] * 10, families, "quick", solved_at=[2] + [1] * 19)
    return quick, stopping_at([3] * 10 + [2] * 10, families, MARKUP)


@pytest.fixture
def opened(page, tmp_path):
    def opened(thing):
        adaptviz.export(thing, path := tmp_path / "report.html")
        page.goto(path.as_uri())
        return page.get_by_role("dialog")

    return opened


def test_a_cell_opens_its_own_examples_and_users_text_stays_text(page, opened, pair):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    dialog = opened(list(pair))
    expect(page.locator(".finding")).to_contain_text(str(adaptviz.compare(*pair)))
    expect(page.locator("#frontier .legend > span")).to_have_count(2)
    page.locator("#cell-1-steps-0-2").click()
    expect(dialog.locator("header h2")).to_have_text(f"{MARKUP} on “{MARKUP}”, stopping at step 3: 3 of 10")
    expect(dialog.locator(".position")).to_have_text("Step 3 of 4")
    expect(dialog.locator(".question")).to_have_text("*is* <i>0</i> so?")
    assert violations(page) == []
    page.keyboard.press("Escape")
    for key in ["ArrowLeft"] * 12 + ["Enter", "Tab", "Enter", "ArrowRight"]:
        page.keyboard.press(key)
        if key == "Enter":
            expect(dialog.locator(".detail")).to_be_visible()
    expect(dialog.locator(".detail")).to_contain_text("stopped at step 1 of 4 · should be yes")
    expect(dialog.locator(".position")).to_have_text("Step 2 of 4")
    assert page.title() != "run" and all(url.startswith(("file:", "data:")) for url in requests)


def test_without_traces_a_cell_shows_each_steps_guess_in_a_notebook(page, pair):
    page.set_content(pair[1].keeping("rounded")._repr_html_())
    frame = page.frame_locator("iframe")
    frame.locator("#cell-0-steps-0-2").click()
    expect(frame.locator(".frame")).to_have_text(["1: no", "2: no", "3: yes", "4: yes"])
    expect(frame.locator(".report > ul")).to_contain_text("only each step’s guess and confidence")


def test_a_training_runs_page_has_its_history_and_opens_the_probe(page, opened, tmp_path):
    network = adaptviz.Adaptive([nn.Identity()] * 4, nn.Identity(), adaptviz.ACT())
    probe = torch.tensor([[1.0, 0, -9], [1, 0, 0]])
    with adaptviz.TrainingLogger(tmp_path / "mine.run", network, probe, [0, 1], ["a", "b"]) as log:
        probe[:, 2] = 9
        log.step(loss=0.25)
    dialog = opened(log.run)
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#training .answer")).to_have_text("3.00")
    page.locator("#cell-0-steps-1-0").click()
    expect(dialog.locator(".detail")).to_contain_text("stopped at step 1 of 4 · should be 1")


def test_it_says_what_it_left_out(pair):
    said = report.report_html([[each] for each in pair], budget=report.Budget(traces=2, megabytes=1))
    assert "count all 40 results, and the page holds 13 of them" in said
    assert "For 11 examples it has only each step’s guess and confidence, to keep the page small" in said
    stops_only = report.report_html([[pair[0].keeping("stops")]] * 5)
    assert "without the steps, which were not kept" in stops_only and "Only the first 4 have" in stops_only


def test_evaluations_of_different_examples_get_no_verdict_and_no_frontier(pair):
    said = report.report_html([[pair[0]], [sentences()]])
    assert said.count("have no example in common") == 2 and '"frontier":null' in said


def test_the_command_writes_the_page_and_the_frontier(run, refused, pair, tmp_path):
    files = [tmp_path / "a.parquet", tmp_path / "b.parquet"]
    for result, path in zip(pair, files, strict=True):
        result.save(path)
    assert run("export", *files, "-o", tmp_path / "a.html")[0] == 0
    assert html.escape(str(adaptviz.compare(*pair))) in (tmp_path / "a.html").read_text("utf-8")
    assert run("export", *files, "--chart", "frontier", "-o", tmp_path / "a.svg")[0] == 0
    assert "Measured on 20 examples" in (tmp_path / "a.svg").read_text("utf-8")
    assert "width does not apply" in refused("export", *files, "--width", "3", "-o", tmp_path / "b.html")
