"""The step viewer in Chromium, on the page that an export and a notebook cell hold."""

import json
import re
from dataclasses import replace

import pytest
import small_traces as small
import torch
from accessibility import violations
from playwright.sync_api import expect

import adaptviz
from adaptviz import ACT, Confidence, PonderNet, Trace
from adaptviz.analysis.whatif import Remove
from adaptviz.core.remarks import Remark
from adaptviz.figures import viewer, wording
from adaptviz.figures.viewer import viewer_data
from adaptviz.figures.viewer_state import StepView
from adaptviz.figures.web import linked, stylesheet

LAPTOP, PHONE = {"width": 1366, "height": 768}, {"width": 360, "height": 740}


@pytest.fixture
def show(page, tmp_path):
    """Opens the exported page."""

    def show(thing, **settings):
        adaptviz.export(thing, path := tmp_path / "steps.html", **settings)
        page.goto(path.as_uri())
        expect(page.locator(".answer").first).to_be_visible()

    return show


def titles(page):
    return page.locator(".card").evaluate_all("cards => cards.map(card => card.classList[1])")


def test_each_panel_appears_when_the_trace_has_its_data(page, show, trace):
    for shown, panels in (
        (Trace([[0, 1]]), "answers"),
        (small.plain(Confidence(), signals={"q": range(5)}), "answers threshold signal"),
        (small.photo(), "seen answers gate bounds"),
        (trace, "seen answers gate bounds listed"),
        (small.text(), "text settling answers threshold table"),
        (small.board(), "board settling answers"),
    ):
        show(shown)
        assert titles(page) == panels.split()


def test_a_step_changes_every_panel_and_asks_for_nothing(page, show):
    def brightest_fifth():
        return page.locator(".picture canvas").evaluate(
            """canvas => {
                const light = [0.1, 0.3, 0.5, 0.7, 0.9].map(x => canvas.getContext("2d").getImageData(x * canvas.width, 9, 1, 1).data[2]);
                return light.indexOf(Math.max(...light)) + 1;
            }"""
        )

    show(small.photo())
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    expect(page.locator(".position")).to_have_text("Step 3 of 5")
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".bars .number b")).to_have_text(["38%", "62%"])
    expect(page.locator(".gate .legend b")).to_have_text([">0.99", ">0.99"])
    expect(page.locator(".words span").first).to_have_attribute("title", "90%")
    assert brightest_fifth() == 2
    page.locator(".frame").nth(3).click()
    assert brightest_fifth() == 4 and not requests


def test_play_runs_to_the_stop(page, show):
    page.clock.install()
    show(small.plain(), step=1)
    page.get_by_role("button", name="Play").click()
    page.clock.run_for(10_000)
    expect(page.locator(".position")).to_have_text("Step 3 of 5")
    expect(page.get_by_role("button", name="Play")).to_be_visible()


def test_doubt_stands_beside_the_answer_and_users_text_stays_text(page, show):
    markup = small.MARKUP
    show(small.photo(warnings=[markup], question=markup, answers=["no", markup], model=markup))
    for part in (".warning", ".question", ".answer", ".model b"):
        expect(page.locator(part)).to_have_text(markup)
    expect(page.locator(".verdict .doubt")).to_be_in_viewport()
    assert page.title() != "run"


def test_the_page_opens_where_the_view_stood(page, show, model, trace):
    after = adaptviz.what_if(model, trace, [Remove(0)])
    show(replace(StepView.of([trace, after], ["Before", "After"]), step=7, remark="What if?"))
    expect(page.locator(".position")).to_have_text("Step 7 of 12")
    expect(page.locator(".answer")).to_have_text([trace.answer, after.answer])
    expect(page.locator(".remark")).to_have_text("What if?")
    expect(page.locator(".removed")).to_have_text(f"{trace.objects[0].name} removed")


def test_flips_are_pythons_coins_and_go_on_past_three_thousand(page, show):
    show(trace := small.coins())
    flips, stops = 0, set()
    for button, times in [("Flip again", 1)] * 3 + [("Flip 1,000 times", 1000)] * 4:
        page.get_by_role("button", name=button).click()
        flips += times
        flipped = trace.replace(key=trace.key + flips)
        stops.add(flipped.steps)
        expect(page.locator(".answer")).to_have_text(flipped.answer)
        expect(page.locator(".detail")).to_have_text(wording.headline(flipped).detail)
        expect(page.locator(".position")).to_have_text(f"Step {flipped.steps} of 6")
    count, mean = re.match(
        r"(\d+) flips, mean ([\d.]+)", page.get_by_role("status").first.inner_text()
    ).groups()
    assert count == "4003" and len(stops) > 1
    assert float(mean) == pytest.approx(float(trace.curves["p"] @ torch.arange(1.0, 7)), abs=0.1)


def test_the_browser_rounds_as_python_does(page):
    shares = [0, 0.004, 0.005, 0.125, 0.5, 0.9949, 0.995, 0.9997, 1]
    page.add_script_tag(content=f"{linked('dom.js')}; window.percent = percent", type="module")
    page.wait_for_function("window.percent !== undefined")
    rounded = page.evaluate("shares => shares.map(percent)", shares)
    assert rounded == list(map(wording.percent, shares))


def test_a_token_has_its_own_charts_by_click_or_by_keyboard(page, show):
    show(small.text())
    expect(page.locator(".tokens sub")).to_have_text(["1", "2", "3"])
    expect(page.locator("tbody tr").nth(1).locator("td")).to_have_text(["␣g0", "␣g1", "unsure"])
    page.get_by_role("option", name="␣t0").click()
    expect(page.locator(".answers .subject")).to_have_text("At token 1, “␣t0”")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".answers .name").first).to_have_text("␣g1")
    expect(page.locator(".threshold .plot > svg")).to_have_accessible_name(re.compile("stops at step 2"))
    page.locator("tbody tr").first.locator("td").last.click()
    expect(page.locator(".position")).to_have_text("Step 1 of 4")
    expect(page.locator(".tokens .running")).to_have_count(2)


def test_a_long_text_builds_only_the_columns_in_sight(page, show):
    show(small.text(tokens=200))
    expect(page.locator("thead th").last).to_have_text("␣t199")
    assert page.locator("thead th").count() < 20
    page.get_by_role("option").nth(100).click()
    expect(page.locator("thead .chosen")).to_have_text("␣t100")


def test_a_board_tells_clues_changes_and_mistakes_apart(page, show):
    def marks():
        return [name.split()[1:] for name in cells.evaluate_all("cells => cells.map(cell => cell.className)")]

    show(small.board(), step=1)
    cells = page.get_by_role("option")
    expect(cells).to_have_text(list("AABB"))
    assert marks() == [["clue"], ["wrong"], [], ["wrong"]]
    page.keyboard.press("ArrowRight")
    expect(cells).to_have_text(list("ABBB"))
    assert marks() == [["clue"], ["changed"], [], ["wrong"]]
    cells.nth(2).click()
    expect(page.locator(".answers .subject")).to_have_text("At cell r2c1")


def test_cost_moves_the_steps_along_the_charts(page, show):
    def gaps():
        places = page.locator(".gate circle").evaluate_all("dots => dots.map(dot => dot.cx.baseVal.value)")
        return (torch.tensor(places).diff() / (places[1] - places[0])).tolist()

    show(small.plain(costs=[1e9, 1e9, 6e9, 1e9, 1e9], fixed_cost=2e10))
    assert gaps() == pytest.approx([1, 1, 1, 1], abs=0.01)
    page.get_by_role("checkbox", name="By cost").check()
    assert gaps() == pytest.approx([1, 6, 1, 1], abs=0.01)
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".costs b")).to_have_text("22G")
    show(small.plain())
    expect(page.locator(".costs")).to_have_count(0)


def test_a_chart_is_explained_and_enlarged_by_keyboard(page, show):
    show(small.plain())
    plot = page.locator(".gate .plot")
    small_box = plot.bounding_box()
    page.get_by_role("button", name="Explain: Can a later").press("Enter")
    expect(page.locator(".gate .help")).to_contain_text("p3 = h3·p2 = 0.000·1.000 = 0.000")
    expect(page.locator(".gate .help")).to_contain_text("gate: A number from 0 to 1")
    for key in ("Tab", "Enter", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.get_by_role("dialog").locator(".position")).to_have_text("Step 4 of 5")
    assert all(plot.bounding_box()[side] > 2 * small_box[side] for side in ("width", "height"))
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Enlarge: Can a later")).to_be_focused()
    assert titles(page) == ["answers", "gate", "bounds"]


@pytest.mark.parametrize(
    ("rule", "terms"),
    [
        (None, {"aₙ", "yₙ", "gate", "leader", "rival", "bound"}),
        (ACT(), {"gate", "logits", "softmax", "ε"}),
        (PonderNet(), {"gate", "coin", "prior"}),
        (adaptviz.Entropy(), {"entropy", "threshold"}),
    ],
)
def test_a_charts_terms_are_explained_in_it(rule, terms):
    charts = viewer_data(StepView.of([small.plain(rule)]))["sides"][0]["charts"]
    assert terms <= {term for chart in charts for term, _ in chart["terms"]}


def test_a_region_is_covered_by_dragging_or_by_keyboard(page):
    data = json.dumps(viewer_data(StepView.of([small.photo()])))
    page.set_content(f"<style>{stylesheet('viewer')}</style><main></main>")
    mount = f"mountViewer(document.querySelector('main'), {data}, {{ onCover: box => boxes.push(box) }})"
    page.add_script_tag(content=f"{linked('viewer.js')}; window.boxes = []; {mount}", type="module")
    box = page.locator(".picture").bounding_box()
    page.mouse.move(box["x"] + 0.5 * box["width"], box["y"] + 0.8 * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] - 20, box["y"] + 0.2 * box["height"], steps=4)
    page.mouse.up()
    page.get_by_role("button", name="Cover a region").press("Enter")
    for key in ("ArrowRight", "Shift+ArrowDown", "Enter"):
        page.keyboard.press(key)
    dragged, typed = page.evaluate("boxes")
    assert dragged == pytest.approx([0, 20, 100, 80], abs=1)
    assert typed == pytest.approx([85, 37, 135, 68], abs=1)
    expect(page.locator(".position")).to_have_text("Step 3 of 5")


def test_picture_words_answer_and_gate_fit_a_laptop_together(page, show, trace):
    page.set_viewport_size({"width": 1100, "height": 768 - 120})  # what the app's head and side leave
    show(trace.replace(warnings=["A doubt that is long enough to take two lines. " * 4]))
    for part in (".warning", ".answer", ".rail", ".words", ".picture", ".answers", ".gate"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    assert page.locator(".gate .plot").bounding_box()["width"] > 450


@pytest.mark.parametrize(("size", "scheme"), [(LAPTOP, "light"), (PHONE, "dark")])
def test_every_panel_is_accessible_and_fits_the_width(page, show, trace, size, scheme):
    page.set_viewport_size(size)
    page.emulate_media(color_scheme=scheme)
    doubted = trace.replace(warnings=["Too dark."], costs=[1.0] * 12)
    for shown in (doubted, [small.coins(), small.plain(ACT())], small.text(), small.board()):
        show(shown)
        assert violations(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]


def test_a_finger_scrolls_the_page_over_a_chart(browser):
    page = browser.new_page(viewport=PHONE, has_touch=True, is_mobile=True)
    page.set_content(viewer.viewer_html(small.photo()))
    box = page.locator(".answers .plot").bounding_box()
    touch = page.context.new_cdp_session(page)
    for kind, rise in (("touchStart", 0), ("touchMove", 60), ("touchMove", 150)):
        touch.send(
            "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": 180, "y": box["y"] + 40 - rise}]}
        )
    page.wait_for_function("() => scrollY > 50")
    page.close()


def test_a_notebook_cell_grows_to_hold_its_panels(page):
    page.set_content(small.text(steps=40)._repr_html_())
    frame = page.frame_locator("iframe")
    frame.get_by_role("option", name="␣t0").click()
    expect(frame.locator(".answers .name").first).to_have_text("␣g0")
    table, cell = frame.locator(".table").bounding_box(), page.locator("iframe").bounding_box()
    assert 0 <= cell["y"] + cell["height"] - table["y"] - table["height"] < 30


def test_a_doubt_heads_the_view_and_goes_with_the_stop(page, show):
    def size(part):
        return page.locator(part).evaluate("node => parseFloat(getComputedStyle(node).fontSize)")

    trace = small.coins()
    show(trace.replace(warnings=[Remark("Not {answer}.", steps=[trace.steps])]))
    expect(page.locator(".verdict")).to_contain_text(f"In doubtIts guess: {trace.answer}")
    assert size(".answer") < size(".doubt")
    for _ in range(next(k for k in range(99) if trace.replace(key=trace.key + k).steps != trace.steps)):
        page.get_by_role("button", name="Flip again").click()
    expect(page.locator(".doubt, .warning")).to_have_count(0)


def test_two_language_models_show_the_same_place_in_the_text(page, show):
    whole, cut = ["The", " Eiffel", " Tower", " is"], ["The", " E", "iffel", " Tower", " is"]
    show([small.tokens(whole), small.tokens(cut)])
    page.get_by_role("option", name="␣is").first.click()
    expect(page.locator("[aria-selected=true]")).to_have_text(["␣is1", "␣is1"])
    page.get_by_role("option", name="␣E").last.click()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".answers .subject")).to_have_text(["At token 2, “␣Eiffel”", "At token 3, “iffel”"])


def test_a_row_of_choices_keeps_its_arrow_keys(page, show):
    show(small.plain())
    page.evaluate(
        "document.body.insertAdjacentHTML('beforeend', '<p role=radiogroup><button>Why?</button></p>')"
    )
    page.get_by_role("button", name="Why?").press("ArrowRight")
    page.get_by_role("button", name="Play").press("ArrowLeft")
    expect(page.locator(".position")).to_have_text("Step 2 of 5")
