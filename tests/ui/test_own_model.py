"""The network that docs/library.md writes, through the whole app in a real browser."""

import csv
import re
from pathlib import Path

import pytest
from browsing import changing, choose, export, running_app, settle, upload
from conftest import write_clevr
from playwright.sync_api import expect

import adaptviz
from adaptviz.cli import main
from adaptviz.cli.named_model import named_model

MANUAL = (Path(__file__).parents[2] / "docs" / "library.md").read_text(encoding="utf-8")
QUESTION = "is it red"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = write_clevr(tmp_path_factory.mktemp("own"))
    (folder / "mine.py").write_text(re.search(r"```python\n(# mine\.py\n.*?)```", MANUAL, re.S)[1])
    files = {"--questions": "questions.json", "--images": "images", "--save": "mine.parquet"}
    flags = [word for flag, name in files.items() for word in (flag, str(folder / name))]
    assert main(["evaluate", "--model", f"{folder}/mine.py:build", *flags]) == 0
    return folder


def test_two_functions_get_the_whole_app(page, folder):
    model, picture = named_model(f"{folder}/mine.py:build"), min((folder / "images").iterdir())
    trace = model.ask(picture, QUESTION)
    answers, stops = page.locator(".answer"), page.locator(".detail")
    with running_app("--model", "mine.py:build", "mine.parquet", cwd=folder) as (url, _):
        page.goto(url)
        expect(page.locator("#heatmap .model")).to_contain_text("mine")
        page.get_by_role("link", name="Ask").click()
        page.get_by_text("Pick a picture").wait_for()
        with changing(page):
            upload(page, "mine.png", picture.read_bytes())
        page.get_by_role("textbox", name="Question").fill(QUESTION)
        page.keyboard.press("Enter")
        expect(answers).to_have_text(trace.answer)
        expect(stops).to_contain_text(f"step {trace.steps} of 9")
        settle(page)

        choose(page, "Stopping rule", "Patience")
        patient = trace.replace(rule=adaptviz.Patience())
        expect(page.locator(".frame:not(.saved)")).to_have_count(patient.steps)
        choose(page, "Stopping rule", "Its own: ACT")

        choose(page, "Side by side with", "clevr-dact")
        expect(answers).to_have_text([trace.answer, adaptviz.load().ask(picture, QUESTION).answer])
        choose(page, "Side by side with", "Nothing")

        with changing(page):
            page.get_by_role("radio", name="Why?").click()
        expect(page.get_by_text(f"Why “{trace.answer}”").first).to_be_visible()

        with changing(page):
            page.get_by_role("radio", name="What if").click()
        page.get_by_role("textbox", name="Read it as").fill("was")
        page.keyboard.press("Enter")
        after = adaptviz.what_if(model, trace, [adaptviz.Reword(0, "was")])
        expect(answers).to_have_text([trace.answer, after.answer])
        name, content = export(page, "csv")
        used = [r for r in csv.DictReader(content.decode("utf-8-sig").splitlines()) if r["used"] == "True"]
        assert "mine" in name and len(used) == trace.steps + after.steps

        page.get_by_role("link", name="Compare").click()
        expect(page.locator("#heatmap .model")).to_have_text("mine")
        page.locator("td.share.filled").first.click()
        link = page.locator(".st-key-listed a").first
        question, answer, step = re.search(r"([A-Z].*\?) → “(\w+)” at step (\d+)", link.inner_text()).groups()
        link.click()
        expect(page.get_by_role("textbox", name="Question")).to_have_value(question)
        expect(answers).to_have_text(answer)
        expect(stops).to_contain_text(f"step {step} of 9")
        expect(page.get_by_role("radio", name="Why?")).to_be_visible()


def test_a_classifier_on_tensors_goes_from_evaluate_to_predict(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = {}
    exec(re.search(r"```python\n(# classifier\.py\n.*?)```", MANUAL, re.S)[1], made)
    result, rule, got = made["result"], made["rule"], made["got"]
    assert result.accuracy > 0.95 and result.mean_steps < 4 and result.replay(rule).agreement >= 0.98
    asked = [adaptviz.wrap(made["network"], takes="array").ask(x).replace(rule=rule) for x in made["x"][:5]]
    assert (got.answers, got.steps) == ([t.answer for t in asked], [t.steps for t in asked])
    command = re.search(r"^adaptviz (classifier\.\w+) ", MANUAL, re.M)
    with running_app(command[1], cwd=tmp_path) as (url, _):
        page.goto(url)
        expect(page.get_by_role("rowheader")).to_have_count(2)
        page.locator("td.share.filled").last.click()
        link = page.locator(".st-key-listed a").first
        numbers, answer, step = re.search(r"(\[.*\]) → “(\w+)” at step (\d+)", link.inner_text()).groups()
        (row,) = result.table[result.table["question"] == numbers].itertuples()
        assert (row.prediction, row.steps) == (answer, int(step))
        link.click()
        expect(page.locator(".answer")).to_have_text(answer)
        expect(page.locator(".detail")).to_contain_text("all 6 steps" if step == "6" else f"step {step} of 6")
        expect(page.get_by_text(numbers).first).to_be_visible()
        settle(page)
        expect(page.get_by_role("alert")).to_have_count(0)
