"""How long a step change takes in the viewer, in headless Chromium: python benchmarks/viewer.py

A frame at 60 Hz is 16.7 ms. The times are the processor's, in the page's own thread, and hold
scripts, styles, layout and painting. The text and the second board have random logits: only their size matters.
"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

import torch
from playwright.sync_api import Page

import adaptviz
from adaptviz.figures import viewer_html
from adaptviz.tasks.clevr.model import SCENES
from adaptviz.tasks.sudoku.model import SAMPLES

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from browsing import chromium

CHANGES = 96
SCRUB = """async (slider, changes) => {
    for (let i = 0; i < changes; i++) {
        slider.value = 1 + (i % slider.max);
        slider.dispatchEvent(new Event("input"));
        await new Promise(requestAnimationFrame);
    }
}"""


def traces() -> Iterator[tuple[str, list[adaptviz.Trace]]]:
    picture, question = SCENES / "adaptviz_002.webp", "What color is the cube left of the purple object?"
    pair = [adaptviz.load(name).ask(picture, question) for name in ("clevr-dact", "clevr-act")]
    yield "CLEVR", pair[:1]
    yield "Two models side by side", pair
    yield "A Sudoku", [adaptviz.load("sudoku-dact").ask(None, SAMPLES["Hard"])]
    torch.manual_seed(0)
    board = adaptviz.Trace(
        3 * torch.randn(64, 81, 9), torch.linspace(9, -9, 64), rule=adaptviz.DACT(), grid=(9, 9)
    )
    yield "81 cells that all change at every step", [board]
    tokens = [f" word{i}" for i in range(2000)]
    layers = (layer * torch.randn(512, len(tokens)) for layer in range(1, 33))
    rule = adaptviz.Confidence(threshold=0.999)
    text = adaptviz.Trace.leading(layers, answers=tokens, positions=tokens[:512], rule=rule)
    yield "512 tokens by 32 layers", [text]


def step_change(page: Page) -> float:
    """The mean, in seconds."""
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy() -> float:
        metrics = session.send("Performance.getMetrics")["metrics"]
        return float(next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration"))

    slider = page.get_by_role("slider", name="Step")
    slider.evaluate(SCRUB, 8)
    before = busy()
    slider.evaluate(SCRUB, CHANGES)
    return (busy() - before) / CHANGES


if __name__ == "__main__":
    with chromium() as browser:
        for name, shown in traces():
            began = time.process_time()
            html = viewer_html(*shown)
            making = time.process_time() - began
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            page.set_content(html)
            print(
                f"{name}: a step change takes {1000 * step_change(page):.1f} ms; "
                f"the page is {len(html) / 1e6:.2f} MB, made in {making:.2f} s"
            )
            page.close()
