"""Remakes the README's pictures, viewer.gif and heatmaps.png: python docs/record_viewer.py"""

import io
import sys
from pathlib import Path

from PIL import Image

import adaptviz
from adaptviz.analysis import stored

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from browsing import chromium, running_app

pair = [list(map(stored.evaluation, stored.set_ups()[f"clevr-{rule}-joint"])) for rule in ("act", "dact")]
heatmaps = adaptviz.figures.step_heatmaps(pair, by="group", order="steps")
adaptviz.export(heatmaps, Path(__file__).with_name("heatmaps.png"), width=8)

with running_app() as (url, _), chromium() as browser:
    page = browser.new_page(viewport={"width": 1280, "height": 830})
    page.goto(f"{url}/?sample=2")
    frames = []
    page.locator(".answer").wait_for(timeout=60_000)
    for frame in page.locator(".frame:not(.saved)").all():
        frame.click()
        page.wait_for_timeout(500)
        frames.append(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))

frames = [frame.quantize(256, Image.Quantize.MEDIANCUT, kmeans=2) for frame in frames]
durations = [1400] * (len(frames) - 1) + [3000]
frames[0].save(
    Path(__file__).with_name("viewer.gif"),
    save_all=True,
    append_images=frames[1:],
    duration=durations,
    loop=0,
)
