"""What is on screen is one value: after any walk through the controls, Back, a reload and an export agree."""

import csv
import re
from random import Random

import pytest
from browsing import changing, drop_down, eventually, export, settle, upload

from adaptviz.tasks.clevr.model import SCENES

PICTURE = "mine.webp", (SCENES / "adaptviz_020.webp").read_bytes()
QUESTIONS = [
    "Is there a cube?",
    "how many red things & balls?",
    "What colour is the <b>sylinder</b> #1 + 50%?",
]
SLOW = re.compile("hf:|photo-|vlm-|sudoku|Pixels|slower|faithful")


def screen(page):
    """Every control's value and every word of the viewer, as a screen reader has them."""
    panes = page.locator(".st-key-settings, .st-key-notices, .st-key-main")
    return "\n".join(pane.aria_snapshot() for pane in panes.all())


def pick_from_a_list(page, rng):
    box = rng.choice(page.get_by_role("combobox").all())
    shown = box.input_value()
    drop_down(page, box)
    names = [n for n in page.get_by_role("option").all_inner_texts() if n != shown and not SLOW.search(n)]
    names = [name for name in names if [name] != question(page)]
    if not names:
        return page.keyboard.press("Escape")
    with changing(page):
        page.get_by_role("option", name=rng.choice(names), exact=True).click()


def question(page):
    return [box.input_value() for box in page.get_by_role("textbox", name="Question").all()]


def press_a_button(page, rng):
    tools = page.locator(":is(.st-key-tools, .st-key-control-digit) [role=radio][aria-checked=false]")
    others = page.locator(
        ".st-key-samples [kind=secondary], :is(.st-key-edit-remove, .st-key-edit-undo) :enabled"
    )
    button = rng.choice(
        rng.choice([found for found in (tools.filter(has_not_text=SLOW).all(), others.all()) if found])
    )
    with changing(page):
        button.click()


def move_a_slider(page, rng):
    if sliders := page.locator(".st-key-settings").get_by_role("slider").all():
        slider = rng.choice(sliders)
        at_the_end = slider.evaluate("node => node.value === node.max")
        with changing(page):
            slider.press("Home" if at_the_end else "PageUp")


def type_a_question(page, rng):
    if typed := question(page):
        page.get_by_role("textbox", name="Question").fill(rng.choice([q for q in QUESTIONS if [q] != typed]))
        with changing(page):
            page.keyboard.press("Enter")


def scrub(page, rng):
    if flip := page.get_by_role("button", name="Flip again").all():
        flip[0].click()
    frames = page.locator(".strip").first.locator(".frame")
    step = rng.randrange(frames.count())
    frames.nth(step).click()
    page.wait_for_url(re.compile(rf"step={step + 1}\b"), wait_until="commit")


def give_a_picture(page, rng):
    if "upload=" not in page.url:
        with changing(page):
            upload(page, *PICTURE)


def assert_shows(page, expected):
    eventually(page, lambda: screen(page) == expected, 30)
    assert screen(page) == expected, page.url


def assert_a_reload_agrees(page):
    copy = page.context.new_page()
    copy.goto(page.url)
    if "upload=" in page.url:
        copy.get_by_text("“mine.webp” is missing").wait_for()
        assert not copy.locator(".answer").count()
        upload(copy, *PICTURE)
    copy.locator(".answer").first.wait_for()
    assert_shows(copy, screen(page))
    copy.close()


def assert_an_export_agrees(page):
    shown = [
        (verdict.locator(".answer").inner_text(), strip.locator(".frame:not(.saved)").count())
        for verdict, strip in zip(page.locator(".verdict").all(), page.locator(".strip").all(), strict=True)
    ]
    rows = csv.DictReader(export(page, "csv")[1].decode("utf-8-sig").splitlines())
    stops = {row["model"]: (row["answer"], int(row["step"])) for row in rows if row["used"] == "True"}
    assert list(stops.values()) == shown, page.url


@pytest.mark.parametrize(
    ("path", "seed"), [("", 0), ("?tool=What+if&versus=clevr-pondernet", 1), ("digits", 2)]
)
def test_a_seeded_walk(page, app, path, seed):
    rng = Random(seed)
    moves = [
        *[pick_from_a_list] * 4,
        *[press_a_button] * 2,
        move_a_slider,
        type_a_question,
        scrub,
        give_a_picture,
    ]
    page.goto(f"{app}/{path}")
    page.locator(".answer").first.wait_for()
    settle(page)
    for number, move in enumerate(rng.sample(moves, len(moves)), 1):
        before, entries = screen(page), page.evaluate("history.length")
        move(page, rng)
        if number % 3 == 0 and page.evaluate("history.length") > entries:
            after = screen(page)
            page.go_back()
            assert_shows(page, before)
            page.go_forward()
            assert_shows(page, after)
        if number % 5 == 0:
            assert_an_export_agrees(page)
            assert_a_reload_agrees(page)
