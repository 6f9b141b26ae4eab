"""Links that released commits made keep their meaning."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

ASK = {"sample": 2, "q": "Is there a cube?"}
LINKS = [
    (
        "",
        ASK | {"model": "clevr-act", "versus": "clevr-pondernet", "step": 2},
        ["Step 2 of 12", "clevr-pondernet"],
    ),
    ("", ASK | {"rule": "Fixed", "fixed": 7}, ["Step 7 of 12"]),
    (
        "",
        ASK | {"tool": "What if", "edits": '[["StopAt",9],["Reword",3,"ball"]]'},
        ["stop at step 9", "“ball”"],
    ),
    ("", ASK | {"tool": "Why?", "explain": "Going on or stopping", "method": "Ablation"}, ["Why it goes on"]),
    ("", {"case": "clevr-act:5", "q": "Is there a cube?", "model": "clevr-act"}, ["There, clevr-act said"]),
    ("digits", {"digit": 7, "turn": 10, "noise": 0.1, "network": "mnist-act"}, ["mnist-act"]),
    ("digits", {"part": "The study", "networks": "mnist-dact", "angle": 0}, ["mnist-dact"]),
    ("compare", {"questions": "Photo questions", "photo": "photo-act-0", "fold": "true"}, ["photo-act-0"]),
    ("compare", {"clevr": "clevr-act-1", "view": "Other rules", "replay": "Entropy"}, ["Stop at an entropy"]),
    ("open", {}, ["Open traces"]),
    ("", {"model": "sudoku-act", "rule": "Fixed", "fixed": 1}, ["Not solved"]),
    ("compare", {"questions": "Sudoku by grade", "view": "Accuracy"}, ["sudoku-dact"]),
    ("compare", {"questions": "GQA’s real photos", "difference": "true"}, ["vlm-act"]),
    ("training", {}, ["mnist-act"]),
]


@pytest.mark.parametrize(("path", "parameters", "texts"), LINKS)
def test_a_link(page, app, path, parameters, texts):
    page.goto(f"{app}/{path}?{urlencode(parameters)}")
    for text in texts:
        expect(page.get_by_text(text).filter(visible=True).first).to_be_visible()
