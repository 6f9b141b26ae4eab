"""This code's speed beside an earlier commit's: python benchmarks/earlier_commit.py 1a9e99a [trace] [start] [enter]

The two take turns, so that a change in the machine's load falls on both. Each figure is a median.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import cycle
from pathlib import Path

from browser import COLORS, chromium, enter_to_answer, running_app, until
from playwright.sync_api import Browser

ROOT = Path(__file__).parents[1]
ROUNDS = 5
ASK = """
import statistics, time
from pathlib import Path
import adaptviz

model, times = adaptviz.load("clevr-dact"), []
for path in sorted(Path("checkpoints/scenes").glob("*.webp"))[:60]:
    content, began = path.read_bytes(), time.perf_counter()
    model.ask(content, "What color is the small object behind the cube to the left of the large sphere?").answer
    times.append(time.perf_counter() - began)
print(statistics.median(times[10:]))
"""


def picture_to_trace(source: Path) -> float:
    return float(subprocess.check_output([sys.executable, "-c", ASK], cwd=source))


def first_answer(browser: Browser, source: Path) -> float:
    with browser.new_page(viewport={"width": 1366, "height": 768}) as page:
        began = time.perf_counter()
        with running_app(cwd=source) as (url, _):
            page.goto(url, wait_until="commit")
            return until(page, ".answer", began)


def compare(title: str, measure: Callable[[Path], float], earlier: Path, rounds: int = ROUNDS) -> None:
    _warm_up, *times = [(measure(earlier), measure(ROOT)) for _ in range(1 + rounds)]
    then, now = map(statistics.median, zip(*times, strict=True))
    print(f"{title}: {1000 * now:.1f} ms against {1000 * then:.1f} ms, {now / then:.2f} of the time")


def compare_enter(browser: Browser, earlier: Path) -> None:
    """Both apps stay open, and get the same questions."""
    with ExitStack() as stack:
        pages, colors = {}, {source: cycle(COLORS) for source in (earlier, ROOT)}
        for source in colors:
            url, _ = stack.enter_context(running_app(cwd=source))
            pages[source] = stack.enter_context(browser.new_page(viewport={"width": 1366, "height": 768}))
            pages[source].goto(url)
            until(pages[source], ".answer", time.perf_counter())
        time.sleep(5)  # Compare loads while the first page is read

        def measure(source: Path) -> float:
            return enter_to_answer(pages[source], next(colors[source]))

        compare("Enter to the painted answer", measure, earlier, rounds=16)


if __name__ == "__main__":
    commit, *wanted = sys.argv[1:]
    wanted = wanted or ["trace", "start", "enter"]
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
        if "trace" in wanted:
            compare("Picture and question to trace", picture_to_trace, Path(folder))
        if "start" in wanted:
            compare("Command to the first answer on screen", partial(first_answer, browser), Path(folder))
        if "enter" in wanted:
            compare_enter(browser, Path(folder))
