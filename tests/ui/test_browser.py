"""Ask, Digits and Open in headless Chromium: what only a browser can show."""

import re

import pytest
from accessibility import violations
from browsing import changing, choose, export, settle, upload
from conftest import QUESTION, encoded
from PIL import Image
from playwright.sync_api import expect

import adaptviz
from adaptviz.tasks.clevr.model import SCENES

PHONE = {"width": 390, "height": 844}


def painted(page):
    picture = page.locator(".picture canvas").first.evaluate("canvas => canvas.toDataURL()")
    return picture, *(page.locator(part).first.inner_html() for part in (".words", ".bars"))


def drag(page, box, *points):
    """Through these points, each as shares of the box's width and height."""
    for i, (x, y) in enumerate(points):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=4)
        if not i:
            page.mouse.down()
    page.mouse.up()


def test_upload_ask_and_scrub_without_the_server(page, app, model):
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    page.goto(app)
    expect(page.locator(".answer")).to_be_visible()
    with Image.open(SCENES / "adaptviz_020.webp") as image:
        expected = model.ask(image, QUESTION)
        upload(page, "mine.png", encoded(image))
    expect(page.get_by_text("This is a CLEVR picture")).to_be_visible()
    page.get_by_role("textbox", name="Question").fill(QUESTION)
    page.keyboard.press("Enter")
    expect(page.locator(".words")).to_have_text("".join(expected.words))
    expect(page.locator(".answer")).to_have_text(expected.answer)
    expect(page.locator(".frame.saved")).to_have_count(12 - expected.steps)
    settle(page)
    at_stop, before = painted(page), len(sent)
    drag(page, page.get_by_role("slider", name="Step").bounding_box(), (0.5, 0.5), (0, 0.5))
    expect(page.locator(".position")).to_have_text("Step 1 of 12")
    assert all(a != b for a, b in zip(at_stop, painted(page), strict=True))
    page.keyboard.press("ArrowRight")
    expect(page).to_have_url(re.compile("step=2"))
    assert len(sent) == before > 0
    page.get_by_role("button", name="Remove mine.png").click()
    expect(page.get_by_text("This is a CLEVR picture")).to_have_count(0)
    assert "upload" not in page.url


def test_edits_by_mouse_and_enter_and_their_export(page, app, trace):
    page.goto(f"{app}/?q=How+many+objects+are+there")
    canvas, count = page.locator(".picture canvas"), len(trace.objects)
    expect(page.locator(".answer")).to_have_text(str(count))
    zoom, target = canvas.bounding_box()["width"] / 480, min(trace.objects, key=lambda o: o.place[1])
    canvas.click(position={"x": target.center[0] * zoom, "y": target.center[1] * zoom})
    page.get_by_role("button", name="Remove it").click()
    expect(page.locator(".answer")).to_have_text([str(count), str(count - 1)])
    expect(page.get_by_text(f"remove the {target.name}")).to_be_visible()
    page.locator(".frame").nth(6).click()
    name, content = export(page, "html")
    with changing(page):
        page.get_by_role("button", name="Undo").click()
    choose(page, "Change", "A word")
    choose(page, "Word", "3. objects")
    page.get_by_role("textbox", name="Read it as").fill("cubes")
    page.keyboard.press("Enter")
    cubes = sum("cube" in thing.name for thing in trace.objects)
    expect(page.locator(".answer")).to_have_text([str(count), str(cubes)])
    with changing(page):
        page.get_by_role("radio", name="Steps").click()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".position")).to_have_text("Step 8 of 12")
    page.goto("about:blank")
    page.set_content(content.decode())
    expect(page.locator(".answer")).to_have_text([str(count), str(count - 1)])
    expect(page.locator(".position")).to_have_text("Step 7 of 12")
    assert "clevr-dact" in name


def test_the_keyboard_keeps_its_place_through_reruns(page, app):
    def tab_to(name):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.get_by_role("button", name=name).and_(page.locator(":focus")).count():
                return
        raise AssertionError(f"Tab never reaches {name}")

    def enter():
        with changing(page):
            page.keyboard.press("Enter")

    focused = page.locator(":focus")
    page.goto(f"{app}/?tool=What+if")
    expect(page.locator(".answer")).to_be_visible()
    tab_to("Sample 2")
    enter()
    expect(focused).to_have_accessible_name("Sample 2")
    tab_to("Help for Model")
    page.keyboard.press("Tab")
    page.keyboard.press("Control+a")
    page.keyboard.type("clevr-act")
    enter()
    expect(page.locator(".verdict .model")).to_contain_text("clevr-act")
    expect(focused).to_have_accessible_name("Model")
    tab_to("Remove it")
    enter()
    expect(focused).to_have_accessible_name("Undo")
    enter()
    expect(page.locator(".st-key-tool-controls :focus")).to_have_count(1)
    page.get_by_role("button", name="Take the tour").focus()
    enter()
    expect(focused).to_have_accessible_name("Next")


def test_tab_reaches_every_control_and_the_arrows_move_a_choice(page, app):
    page.goto(f"{app}/?tool=What+if&rule=Confidence")
    expect(page.locator(".answer")).to_be_visible()
    settle(page)
    panes = page.locator(".st-key-panes")
    panes.evaluate(
        "node => node.addEventListener('focusin', (e) => ((e.target.closest('.stElementContainer') ?? node).reached = true))"
    )
    controls = ".stElementContainer:has(button:enabled, input:enabled, textarea)"
    unreached = "nodes => nodes.filter((n) => n.checkVisibility() && !n.reached).map((n) => n.className)"
    for _ in range(45):
        page.keyboard.press("Tab")
    assert panes.locator(controls).evaluate_all(unreached) == []
    step = page.locator(".position").inner_text()
    page.get_by_role("radio", name="What if").focus()
    with changing(page):
        page.keyboard.press("ArrowLeft")
        page.keyboard.press("ArrowLeft")
        page.keyboard.press("Space")
    expect(page.get_by_role("radio", name="Steps")).to_be_checked()
    expect(page.locator(".position")).to_have_text(step)


def test_a_list_shows_and_acts_on_the_picture_and_the_model_on_screen(page, app, model):
    page.goto(f"{app}/?tool=What+if")
    expect(page.locator(".answer")).to_be_visible()
    with changing(page):
        page.get_by_role("button", name="Sample 2").click()
    choose(page, "Model", "clevr-act")
    first = model.see(model.samples()[1].picture).objects[0].name
    expect(page.get_by_role("combobox", name="Object")).to_have_value(f"1. {first}")
    expect(page.get_by_role("combobox", name="Stopping rule")).to_have_value("Its own: ACT")
    page.get_by_role("button", name="Remove it").click()
    expect(page.get_by_text(f"remove the {first}")).to_be_visible()
    assert "rule=" not in page.url and not page.get_by_test_id("stAlert").count()


@pytest.mark.parametrize(
    ("query", "parts", "count"),
    [
        (
            "?tour=3&q=Is+there+a+dog+left+of+the+big+thing+behind+the+red+sphere",
            ".picture, .answers .plot, .gate .plot",
            3,
        ),
        ("?tool=Why?&method=Ablation&versus=clevr-act", ".credit .head", 1),
        ("digits", ".picture, .answers .plot", 2),
    ],
)
def test_a_laptop_shows_it_all_without_scrolling(page, app, query, parts, count):
    page.set_viewport_size({"width": 1366, "height": 768})
    page.goto(f"{app}/{query}")
    expect(page.locator(parts)).to_have_count(count)
    for part in page.locator(f".verdict, .scrubber, {parts}").all():
        expect(part).to_be_in_viewport(ratio=0.99)


def test_draw_a_digit_flip_the_coins_and_clear_it(page, app):
    page.goto(f"{app}/digits")
    expect(page.locator(".answer")).to_have_text("3")
    pad = page.get_by_role("img", name="Draw a digit here")
    drag(page, pad.bounding_box(), (0.25, 0.25), (0.72, 0.24), (0.45, 0.85))
    expect(page.locator(".answer")).to_have_text("7")
    expect(page.get_by_role("img", name="What the network saw")).to_be_visible()
    for _ in range(4):
        page.get_by_role("button", name="Flip 1,000 times").click()
    expect(page.locator(".flips")).to_contain_text("4000 flips")
    stop = page.locator(".frame:not(.saved)").count()
    assert adaptviz.Trace.load(export(page, "trace")[1]).steps == stop
    expect(page.locator(".detail")).to_contain_text(f"step {stop} of")
    page.get_by_role("button", name="Clear").click()
    expect(page.locator(".answer")).to_have_count(0)
    page.go_back()
    expect(page.locator(".answer")).to_have_text("7")


def test_an_exported_trace_opens_and_a_reload_names_it(page, app):
    page.goto(f"{app}/?rule=Fixed&fixed=7")
    verdict, (name, content) = page.locator(".verdict").inner_text(), export(page, "trace")
    page.get_by_role("link", name="Open").click()
    expect(page.get_by_text("Open traces, evaluations or checkpoints")).to_be_visible()
    upload(page, name, content)
    expect(page.locator(".verdict")).to_have_text(verdict, use_inner_text=True)
    page.get_by_role("link", name="Digits").click()
    expect(page.locator(".answer")).to_have_text("3")
    page.get_by_role("link", name="Open").click()
    expect(page).to_have_url(re.compile("files="))
    page.reload()
    expect(page.get_by_test_id("stAlert")).to_contain_text(f"“{name} (yours)” is missing")


def test_the_welcome_stays_dismissed(page, app):
    page.goto(app)
    expect(page.locator(".answer")).to_be_visible()  # by then the script that keeps the choice has loaded
    page.get_by_role("button", name="Dismiss").click()
    page.reload()
    expect(page.locator(".answer")).to_be_visible()
    expect(page.get_by_text("Watch a network think")).to_have_count(0)


def test_a_phone_shows_the_answer_first_closes_the_menu_and_scrolls_over_charts(page, app):
    device = page.context.new_cdp_session(page)
    device.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
    page.set_viewport_size(PHONE)
    page.goto(app)
    expect(page.locator(".answer")).to_be_visible()
    expect(page.locator(".answer")).to_be_in_viewport()
    page.get_by_role("button", name="Input and model").click()
    expect(page.get_by_role("button", name="Upload", exact=True)).to_be_in_viewport()
    with changing(page):
        page.get_by_role("button", name="Sample 2").click()
    expect(page.locator(".answer")).to_be_in_viewport()
    page.get_by_test_id("stExpandSidebarButton").click()
    page.get_by_role("link", name="Digits").click()
    expect(page.get_by_role("link", name="Digits")).not_to_be_in_viewport()
    page.get_by_role("radio", name="The study").click()
    chart, main = page.locator(".js-plotly-plot").first, page.get_by_test_id("stMain")
    chart.locator(".nsewdrag").wait_for()
    chart.evaluate("node => node.scrollIntoView({block: 'center'})")
    before = main.evaluate("node => node.scrollTop")
    for kind, heights in (("Start", [420]), *(("Move", [y]) for y in range(400, 200, -40)), ("End", [])):
        points = [{"x": 200, "y": y} for y in heights]
        device.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    page.wait_for_function(f"document.querySelector('[data-testid=stMain]').scrollTop > {before + 100}")


@pytest.mark.parametrize(
    ("path", "last"),
    [
        ("?tool=What+if&versus=clevr-act&rule=Confidence", ".answer"),
        ("?tour=2&sample=x&model=gone", "[data-testid=stAlert]"),
        ("digits", ".answer"),
        ("digits?part=The+study", "[data-testid=stDataFrame]"),
        ("open", "[data-testid=stCode]"),
    ],
)
def test_every_page_is_accessible_wide_and_light_and_on_a_phone_in_the_dark(page, app, path, last):
    page.goto(f"{app}/{path}")
    page.locator(last).first.wait_for()
    settle(page)
    assert violations(page) == []
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    expect(page.get_by_test_id("stApp")).to_have_css("color-scheme", "dark")
    page.wait_for_timeout(400)  # colours fade from one theme to the other
    assert violations(page) == []
    assert page.get_by_test_id("stMain").evaluate("node => node.scrollWidth <= node.clientWidth")
