"""The app's speed and memory in headless Chromium: python benchmarks/browser.py"""

import statistics
import sys
import time
from pathlib import Path

import psutil
from playwright.sync_api import Browser, Page

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from browsing import chromium, running_app

SCENES = sorted((Path(__file__).parents[1] / "checkpoints" / "scenes").glob("*.webp"))
COLORS = ("red", "blue", "green", "cyan", "brown", "purple", "gray", "yellow")
WATCH = """(words, wanted) => {
  const viewer = words.getRootNode();
  window.painted = new Promise((done) => addEventListener("keydown", ({ timeStamp }) => {
    // A timer that is set within a frame fires once that frame has been drawn.
    const look = () => viewer.querySelector(".words")?.textContent.includes(wanted)
      ? setTimeout(() => done(performance.now() - timeStamp))
      : requestAnimationFrame(look);
    look();
  }, { once: true, capture: true }));
}"""


def until(page: Page, selector: str, began: float) -> float:
    """Playwright's own waiting backs off, which would be measured too."""
    while not page.locator(selector).count():
        if time.perf_counter() - began > 120:
            raise TimeoutError(selector)
        time.sleep(0.01)
    return time.perf_counter() - began


def enter_to_answer(page: Page, color: str) -> float:
    """From the key's press to the frame that shows the answer, by the browser's own clock."""
    page.get_by_role("textbox", name="Question").fill(f"How many {color} tubes are there?")
    time.sleep(0.6)
    page.locator(".words").first.evaluate(WATCH, f"{color}tubes")
    page.keyboard.press("Enter")
    return float(page.evaluate("window.painted")) / 1000


def latency(page: Page) -> None:
    """At a person's pace: the first page is read, during which Compare loads, and each question is typed."""
    time.sleep(4)
    print(f"Enter to answer: {1000 * statistics.median(enter_to_answer(page, c) for c in COLORS):.0f} ms")
    for visit in ("first", "next"):
        began = time.perf_counter()
        page.get_by_role("link", name="Compare").click()
        print(f"Compare, {visit} visit: {until(page, 'td.filled', began):.2f} s")
        page.get_by_role("link", name="Ask").click()
        until(page, ".answer", time.perf_counter())


def uploads(page: Page, server: psutil.Process) -> None:
    marks = []
    for i, path in enumerate(SCENES[:200], 1):
        before = page.locator(".objects").text_content()
        page.locator("input[type=file]").set_input_files(path)
        while i > 1 and page.locator(".objects").text_content() == before:
            time.sleep(0.02)
        if i in (20, 100, 200):
            marks.append(f"{server.memory_info().rss / 1e6:.0f} MB after {i}")
    print("Uploads in a row:", ", ".join(marks))


def tabs(browser: Browser, url: str, server: psutil.Process) -> None:
    import adaptviz

    pages, question = [browser.new_page() for _ in range(10)], "How many objects are there?"
    for page in pages:
        page.goto(f"{url}/?q={question}")
    for page, path in zip(pages, SCENES[10:], strict=False):
        page.locator("input[type=file]").set_input_files(path)
    for page, path in zip(pages, SCENES[10:], strict=False):
        trace = adaptviz.load().ask(path, question)
        until(
            page,
            f".adaptviz:has(.answer:text-is('{trace.answer}')):has(.chip:has-text('{trace.objects[0].name}'))",
            time.perf_counter(),
        )
    print(f"Ten tabs at once each got their own answer: {server.memory_info().rss / 1e6:.0f} MB")


if __name__ == "__main__":
    with chromium() as browser:
        page, began = browser.new_page(viewport={"width": 1366, "height": 768}), time.perf_counter()
        with running_app() as (url, process):
            page.goto(url, wait_until="commit")
            print(f"Command to first answer: {until(page, '.answer', began):.1f} s")
            latency(page)
            uploads(page, psutil.Process(process.pid))
            tabs(browser, url, psutil.Process(process.pid))
