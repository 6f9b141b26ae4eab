"""The app and the exported viewer, in headless Chromium."""

import re
import time

import pytest
from conftest import QUESTION, encoded
from PIL import Image
from playwright.sync_api import expect

import adaptviz
from adaptviz.analysis import stored
from adaptviz.tasks.clevr.model import SCENES

MARKUP = "<img src=x onerror=document.title='run'> **red** </script> cube?"


def upload(page, name, content):
    page.locator("input[type=file]").set_input_files(
        {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    )


def ask(page, question):
    page.get_by_role("textbox", name="Question").fill(question)
    page.keyboard.press("Enter")
    expect(page.locator(".words").first).to_have_text("".join(adaptviz.load().read(question).words))


def painted(page):
    picture = page.locator(".picture canvas").first.evaluate("canvas => canvas.toDataURL()")
    return picture, *(page.locator(part).first.inner_html() for part in (".words", ".bars", ".card.gate"))


def drag_to(page, share):
    box = page.get_by_role("slider", name="Step").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2, steps=8)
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
    ask(page, QUESTION)
    expect(page.locator(".answer")).to_have_text(expected.answer)
    expect(page.locator(".frame.saved")).to_have_count(12 - expected.steps)
    time.sleep(0.5)
    at_stop, before = painted(page), len(sent)
    drag_to(page, 0)
    expect(page.locator(".position")).to_have_text("Step 1 of 12")
    assert all(a != b for a, b in zip(at_stop, painted(page), strict=True))
    page.keyboard.press("ArrowRight")
    expect(page).to_have_url(re.compile("step=2"))
    assert len(sent) == before > 0


def test_a_new_picture_replaces_our_question_and_keeps_the_users(page, app):
    page.goto(app)
    box = page.get_by_role("textbox", name="Question")
    expect(page.locator(".answer")).to_be_visible()
    ours = box.input_value()
    page.get_by_role("button", name="Sample 2").click()
    expect(box).not_to_have_value(ours)
    ask(page, "How many objects are there?")  # also among the suggestions
    page.get_by_role("button", name="Sample 3").click()
    seen = adaptviz.load().see(SCENES / "adaptviz_002.webp").objects
    expect(page.locator(".objects .chip")).to_contain_text([thing.name for thing in seen])
    expect(page.locator(".answer")).to_have_text(str(len(seen)))


def test_a_bad_upload_leaves_the_page_as_it_was(page, app):
    page.goto(f"{app}/?sample=2")
    seen = page.locator(".objects").inner_text()
    upload(page, "**not** <b>a picture.png", b"words")
    expect(page.get_by_test_id("stAlert")).to_contain_text(
        "**not** <b>a picture.png: This file is not a picture"
    )
    assert page.locator(".objects").inner_text() == seen


def test_a_copied_url_restores_the_view(page, app, browser):
    page.goto(f"{app}/?model=clevr-act&versus=clevr-mac")
    page.get_by_role("button", name="Sample 3").click()
    expect(page).to_have_url(re.compile("sample=2"))
    ask(page, "Is there a red ball?")
    page.locator(".frame").nth(6).click()
    expect(page).to_have_url(re.compile("step=7"))
    copy = browser.new_page()
    copy.goto(page.url)
    expect(copy.locator(".position")).to_have_text("Step 7 of 12")
    for part in (".verdict", ".objects", ".words"):
        assert copy.locator(part).all_text_contents() == page.locator(part).all_text_contents()
    assert copy.locator(".verdict").count() == 2
    copy.close()


def test_click_an_object_remove_it_and_undo(page, app, trace):
    page.goto(f"{app}/?q=How+many+objects+are+there")
    canvas = page.locator(".picture canvas")
    expect(page.locator(".answer")).to_have_text(str(len(trace.objects)))
    zoom, target = canvas.bounding_box()["width"] / 480, min(trace.objects, key=lambda o: o.place[1])
    position = {"x": target.center[0] * zoom, "y": target.center[1] * zoom}
    canvas.hover(position=position)
    expect(page.locator(".tip")).to_contain_text(target.name)
    canvas.click(position=position)
    page.get_by_role("button", name="Remove it").click()
    expect(page.locator(".answer")).to_have_text([str(len(trace.objects)), str(len(trace.objects) - 1)])
    expect(page.get_by_text(f"remove the {target.name}")).to_be_visible()
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".answer")).to_have_count(1)


def test_attribution_stands_beside_attention(page, app):
    page.goto(f"{app}/?tool=Why%3F&explain=Going+on+or+stopping")
    expect(page.locator(".credit")).to_contain_text("convergence error")
    expect(page.locator(".picture canvas")).to_have_count(2)


def test_an_exported_trace_opens_on_the_open_page(page, app):
    page.goto(f"{app}/?tool=Export")
    verdict = page.locator(".verdict").inner_text()
    with page.expect_download() as download:
        page.get_by_role("button", name="Trace").first.click()
    content = download.value.path().read_bytes()
    page.get_by_role("link", name="Open").click()
    expect(page.get_by_text("Open traces, evaluations or checkpoints")).to_be_visible()
    upload(page, "steps.trace", content)
    expect(page.locator(".verdict")).to_have_text(verdict, use_inner_text=True)


def test_a_users_evaluation_opens_in_compare(page, app):
    traces = [
        adaptviz.Trace(
            [[0, i % 3], [0, 5]],
            rule=adaptviz.Confidence(threshold=0.8),
            model="<b>mine</b>",
            group=f"<i>{i % 2}",
        )
        for i in range(9)
    ]
    page.goto(f"{app}/open")
    upload(page, "mine.parquet", adaptviz.Evaluation.from_traces(traces).to_bytes())
    page.get_by_role("link", name="See it in Compare").click()
    expect(page.locator("#heatmap thead b")).to_have_text("<b>mine</b>")
    for view, shown in (
        ("Accuracy", "Save as"),
        ("Steps", "share of questions"),
        ("Learning", "no training curves"),
        ("Other rules", "then the replayed one"),
    ):
        page.get_by_role("radio", name=view).click()
        expect(page.get_by_text(shown).first).to_be_visible()


def test_the_heatmap_by_keyboard(page, app):
    page.goto(f"{app}/compare?fold=true")
    expect(page.locator("#heatmap tbody tr")).to_have_count(9)
    page.get_by_role("switch", name="Difference from the first").focus()
    for key in ("Tab", "ArrowDown", "ArrowRight"):
        page.keyboard.press(key)
    table = stored.evaluation("clevr-act").table
    steps = table["steps"][(table["group"] == "comparison") & (table["family"].astype(int) < 90)]
    expect(page.locator(".tip")).to_contain_text("comparisonclevr-act, step ")
    step, share = re.search(r"step (\d+): ([\d.]+)%", page.locator(".tip").inner_text()).groups()
    assert float(share) == pytest.approx(100 * (steps == int(step)).mean(), abs=0.051)
    for _ in range(2):  # the same cell opens again
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text(f"on {(steps == int(step)).sum()} questions")
        page.keyboard.press("Escape")
        expect(page.get_by_role("dialog")).to_have_count(0)
        expect(page.locator("td.filled:focus")).to_have_count(1)


def test_from_a_heatmap_cell_to_its_question_in_ask(page, app):
    page.goto(f"{app}/compare")
    expect(page.locator("#heatmap thead b")).to_have_text(["clevr-act", "clevr-dact", "clevr-dact-0.005"])
    page.locator("td.filled").first.hover()
    expect(page.locator(".tip")).to_contain_text("?")
    page.locator("td.filled").first.click()
    step = re.search(
        r"stopped at step (\d+)", page.get_by_role("dialog").get_by_text("stopped at step").inner_text()
    )[1]
    button = page.locator(".st-key-listed button").first
    question, answer = re.match(r"(.*\?) → (\w+)", button.inner_text()).groups()
    button.click()
    expect(page.get_by_role("textbox", name="Question")).to_have_value(question)
    expect(page.locator(".answer")).to_have_text(answer)
    expect(page.locator(".position")).to_have_text(f"Step {step} of 12")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("compare?view=Accuracy", "Accuracy against steps"),
        ("compare?view=Steps", "Steps against ponder cost"),
        ("compare?view=Learning", "while learning"),
        ("compare?view=Disagreements", "differently"),
        ("compare?view=Other+rules", "Oracle"),
        ("compare?view=Attention", "objects are removed"),
        ("compare?questions=Photo+questions", "photo-dact-0.05"),
        ("digits?part=The+study", "Calibration at"),
        ("?tool=Is+attention+faithful%3F", "sooner a curve falls"),
        ("?tool=What+if&edits=%5B%5B1&sample=x&case=y", "edits in this link"),
    ],
)
def test_every_view_draws(page, app, path, text):
    page.goto(f"{app}/{path}")
    expect(page.get_by_text(text).first).to_be_visible()


def test_draw_a_digit_and_flip_the_coins(page, app):
    page.goto(f"{app}/digits")
    expect(page.locator(".answer")).to_have_text("3")
    box = page.get_by_role("img", name="Draw a digit here").bounding_box()
    for i, (x, y) in enumerate([(0.25, 0.25), (0.72, 0.24), (0.45, 0.85)]):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=6)
        if not i:
            page.mouse.down()
    page.mouse.up()
    expect(page.locator(".answer")).to_have_text("7")
    page.get_by_role("button", name="Flip 1,000 times").click()
    expect(page.locator(".flips")).to_contain_text("1000 flips")


def test_the_exported_page_scrubs_offline_and_markup_stays_text(page, model, picture, tmp_path):
    requests = []
    page.on("request", lambda request: request.url.startswith("data:") or requests.append(request.url))
    adaptviz.export(model.ask(picture, MARKUP), path := tmp_path / "steps.html")
    page.goto(path.as_uri())
    expect(page.locator(".question")).to_have_text(MARKUP)
    drag_to(page, 0)
    first = painted(page)
    drag_to(page, 1)
    assert first != painted(page) and requests == [path.as_uri()] and page.title() != "run"


def test_a_trace_of_bare_logits_shows_itself_in_a_notebook_cell(page):
    page.set_content(adaptviz.Trace([[0, 1], [3, 0]], answers=["a", "b"])._repr_html_())
    frame = page.frame_locator("iframe")
    expect(frame.locator(".answer")).to_have_text("a")
    expect(frame.locator(".picture")).to_have_count(0)
