"""What is on screen is one value: after every move of a random walk, it equals a fresh load of its URL.

For more and longer walks: WALKS=20 MOVES=30 pytest tests/ui/test_walks.py
"""

import csv
import os
import re
from random import Random

import pytest
from browsing import changing, drop_down, eventually, export, settle, upload
from conftest import WAIT

from adaptviz.tasks.clevr.model import SCENES

WALKS, MOVES = int(os.environ.get("WALKS", 2)), int(os.environ.get("MOVES", 6))
STARTS = ["?tool=What+if", "digits", "?versus=clevr-pondernet&variants=true", "?tour=4"]
PICTURES = {f"mine-{n}.webp": (SCENES / f"adaptviz_02{n}.webp").read_bytes() for n in range(3)}
QUESTIONS = [
    "Is there a cube?",
    "how many red things & balls?",
    "What colour is the <b>sylinder</b> #1 + 50%?",
]
SLOW = re.compile("hf:|photo-|vlm-|blip-|sudoku|Pixels|slower|faithful")


def screen(page):
    """Every control's value and every word of the viewer, as a screen reader has them."""
    lines = page.locator(".st-key-panes").aria_snapshot().splitlines()
    return "\n".join(line for line in lines if not re.search("refused.png|- alert:$", line))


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
    name = rng.choice([name for name in PICTURES if name not in page.url])
    with changing(page):
        upload(page, name, PICTURES[name])


def give_a_file_that_is_refused(page, rng):
    before = screen(page)
    upload(page, "refused.png", b"no picture")
    page.get_by_text("This file is not a picture").wait_for()
    settle(page)
    assert_shows(page, before)


def go_back_and_forward(page, rng):
    before = screen(page)
    pick_from_a_list(page, rng)
    if (after := screen(page)) != before:
        page.go_back()
        assert_shows(page, before)
        if rng.random() < 0.5:
            page.go_forward()
            assert_shows(page, after)


def load(page, url):
    """A URL cannot hold an upload. The page must say so, show no other answer, and take the file again."""
    page.goto(url)
    for name in (name for name in PICTURES if name in url):
        page.get_by_text(f"“{name}” is missing").wait_for()
        assert not page.locator(".answer").count()
        upload(page, name, PICTURES[name])
    page.locator(".answer").first.wait_for()
    settle(page)


def reload(page, rng):
    before = screen(page)
    load(page, page.url)
    assert_shows(page, before)


def assert_shows(page, expected):
    eventually(page, lambda: screen(page) == expected, 30)
    assert screen(page) == expected, page.url


def assert_an_export_agrees(page):
    shown = [
        (verdict.locator(".answer").inner_text(), strip.locator(".frame:not(.saved)").count())
        for verdict, strip in zip(page.locator(".verdict").all(), page.locator(".strip").all(), strict=True)
    ]
    rows = csv.DictReader(export(page, "csv")[1].decode("utf-8-sig").splitlines())
    stops = {row["model"]: (row["answer"], int(row["step"])) for row in rows if row["used"] == "True"}
    assert list(stops.values()) == shown, page.url


EVERY_MOVE = [
    *[pick_from_a_list, press_a_button, give_a_picture] * 2,
    give_a_file_that_is_refused,
    go_back_and_forward,
    move_a_slider,
    reload,
    scrub,
    type_a_question,
]


@pytest.mark.parametrize("seed", range(WALKS))
def test_a_seeded_walk(page, app, seed):
    """Two walks in a row share out one shuffle, so that even two short ones make every move."""
    shuffle = Random(seed // 2)
    moves = [move for _ in range(MOVES) for move in shuffle.sample(EVERY_MOVE, len(EVERY_MOVE))]
    rng, fresh = Random(seed), page.context.new_page()
    fresh.set_default_timeout(WAIT)
    load(page, f"{app}/{STARTS[seed % len(STARTS)]}")
    for move in moves[seed % 2 :: 2][:MOVES]:
        move(page, rng)
        load(fresh, page.url)
        eventually(page, lambda: screen(page) == screen(fresh), 30)
        assert screen(page) == screen(fresh), (move.__name__, page.url)
    assert_an_export_agrees(page)
