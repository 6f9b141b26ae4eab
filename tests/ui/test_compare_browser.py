"""The Compare page in headless Chromium."""

import re
from pathlib import Path

import pytest
from accessibility import violations
from browsing import changing, eventually, running_app, settle
from made_up import stopping_at
from PIL import Image
from playwright.sync_api import expect

import adaptviz
from adaptviz.analysis import stored
from adaptviz.tasks import registry
from adaptviz.ui.compare.selection import shipped_entry


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option).click()


def test_all_90_families_fit_one_screen_and_a_cell_leads_to_its_example_and_back(page, app):
    page.set_viewport_size({"width": 1366, "height": 768})
    page.goto(f"{app}/compare")
    names = page.get_by_role("rowheader")
    expect(names).to_have_count(90)
    expect(page.get_by_role("grid")).to_be_in_viewport(ratio=1)
    clevr = registry.comparisons()["CLEVR’s 90 families"]
    pair = [shipped_entry(name, clevr).runs for name in clevr.first]
    widest, group = (adaptviz.compare(*pair, by=by).families[0] for by in ("family", "group"))
    assert group.clear and not widest.clear
    expect(page.get_by_role("link", name=f"◆ {group.family}")).to_be_in_viewport()
    choose(page, "Sort by", "Sort by difference")
    expect(names.first).to_have_text(widest.family)
    names.first.hover()
    expect(page.locator(".tip i")).to_contain_text("?")
    page.locator("td.share.filled").first.click()
    link = page.locator(".st-key-listed a").first
    question, answer, step = re.search(r"([A-Z].*\?) → “(\w+)” at step (\d+)", link.inner_text()).groups()
    comparison = page.url
    link.click()
    expect(page.get_by_role("textbox", name="Question")).to_have_value(question)
    expect(page.locator(".answer")).to_have_text(answer)
    expect(page.get_by_role("slider", name="Step")).to_have_value(step)
    page.go_back()
    expect(link).to_contain_text(question)
    assert page.url == comparison and "sort=Difference" in comparison


def test_by_keyboard_alone(page, app):
    page.goto(f"{app}/compare?fold=true&clevr=clevr-act&clevr=clevr-dact")
    expect(page.get_by_role("rowheader")).to_have_count(9)
    page.get_by_role("button", name="Export").last.focus()
    for key in ("Tab", "ArrowDown", "ArrowRight"):
        page.keyboard.press(key)
    table = stored.evaluation("clevr-act").table
    steps = table["steps"][(table["group"] == "comparison") & (table["family"].astype(int) < 90)]
    expect(page.locator(".tip")).to_contain_text("comparisonclevr-act, step ")
    step, share = re.search(r"step (\d+): ([\d.]+)%", page.locator(".tip").inner_text()).groups()
    assert float(share) == pytest.approx(100 * (steps == int(step)).mean(), abs=0.06)
    for _ in range(2):  # the same cell opens again
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text(f"on {(steps == int(step)).sum():,} of")
        page.keyboard.press("Escape")
        expect(page).not_to_have_url(re.compile("cell="))
        expect(page.get_by_role("dialog")).to_have_count(0)
        expect(page.get_by_role("grid")).to_be_focused()


@pytest.mark.parametrize(("scheme", "width"), [("light", 1366), ("dark", 390)])
def test_ones_own_evaluation_in_either_theme_and_on_a_phone(page, app, scheme, width, tmp_path):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 900})
    stopping_at([1, 1, 1, 2] * 15, ["<i>x"] * 60, "<b>mine</b>", solved_at=[3] * 60).save(
        tmp_path / "a.parquet"
    )
    page.goto(f"{app}/open")
    page.locator("input[type=file]").set_input_files(tmp_path / "a.parquet")
    page.get_by_role("link", name="See it in Compare").click()
    expect(page.locator("#heatmap .model")).to_have_text("<b>mine</b>")
    expect(page.get_by_text("Its gate has collapsed")).to_be_visible()

    def brightness(cell):
        page.locator("td.share").nth(cell).screenshot(path=tmp_path / "cell.png")
        with Image.open(tmp_path / "cell.png") as image:
            return image.convert("L").getpixel((image.width // 2, image.height // 2))

    def shaded_by_share():
        most, some, none = map(brightness, range(3))
        return most > some > none if scheme == "dark" else most < some < none

    settle(page)
    assert eventually(page, shaded_by_share, 10)  # the page may still be moving or fading in
    assert not violations(page)
    page.locator("td.filled").first.click()
    expect(page.locator(".st-key-listed a").first).to_contain_text("*is* <i>0</i> so?")
    assert not violations(page)
    page.keyboard.press("Escape")
    page.get_by_role("radio", name="Other rules").click()
    expect(page.get_by_text("Calibrated: Confidence")).to_be_visible()
    assert not violations(page)
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")
    page.reload()
    expect(page.get_by_text("“a.parquet (yours)” is missing")).to_be_visible()


def test_the_manuals_classifier_goes_from_tensors_through_compare_to_predict(page, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "library.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(# classifier\.py\n.*?)```", manual, re.S)[1], made := {})
    result, rule = made["result"], made["rule"]
    with running_app("classifier.parquet", cwd=tmp_path) as (url, _):
        page.goto(url)
        page.locator("td.share.filled").last.click()
        page.locator(".st-key-listed a").first.click()
        page.wait_for_url(re.compile("case="))
        row = result.table.iloc[int(re.search(r"case=[^&]*%3A(\d+)", page.url)[1])]
        expect(page.locator(".answer")).to_have_text(row["prediction"])
        expect(page.get_by_role("slider", name="Step")).to_have_value(str(row["steps"]))
        page.goto(f"{url}/compare?view=Other+rules&risk=0.02")
        with changing(page):
            page.get_by_role("button", name=f"Use Confidence {rule.threshold:g}").click()
        expect(page.get_by_test_id("stMetricValue").first).to_have_text(
            f"{result.replay(rule).mean_steps:.2f}"
        )
    deployed = adaptviz.wrap(made["network"], takes="array").with_rule(rule).predict(made["x"][2000:])
    assert list(deployed.steps) == result.replay(rule).table["steps"].tolist()
