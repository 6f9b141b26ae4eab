"""Starting the app and a browser, and using them, for the tests and the benchmarks."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import sync_playwright


@contextmanager
def chromium():
    """The one named by $CHROMIUM, or on the PATH, or else Playwright's own."""
    found = os.environ.get("CHROMIUM") or next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=found, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


@contextmanager
def running_app(*arguments, **popen):
    """Its URL and its process."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    process = subprocess.Popen(
        [sys.executable, "-m", "adaptviz", "--port", str(port), "--no-browser", *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        **popen,
    )
    try:
        for _ in range(3000):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0 or process.poll() is not None:
                    break
            time.sleep(0.02)
        yield f"http://127.0.0.1:{port}", process
    finally:
        process.kill()
        process.wait()


def settle(page):
    """Wait for the end of the run that has begun."""
    page.wait_for_timeout(100)
    page.locator("[data-test-script-state=notRunning]:not(:has([data-testid=stSkeleton]))").wait_for()


@contextmanager
def changing(page):
    """Around an action that changes the view: waits for the new view."""

    def view():
        query = parse_qsl(urlsplit(page.evaluate("location.href")).query, keep_blank_values=True)
        return sorted(pair for pair in query if pair[0] not in ("step", "flip", "position"))

    before = view()
    yield
    assert eventually(page, lambda: view() != before), page.url
    settle(page)


def eventually(page, holds, seconds=60):
    """Wait until `holds()`. Returns what it gave last, so that an assertion can say more."""
    deadline = time.monotonic() + seconds
    while not (result := holds()) and time.monotonic() < deadline:
        page.wait_for_timeout(150)
    return result


def drop_down(page, box):
    """Open this list. A scroll closes it, as does the one that brings it into view."""
    box.scroll_into_view_if_needed()
    page.wait_for_timeout(150)
    box.click()
    page.get_by_role("option").first.wait_for()


def choose(page, label, option):
    """From the drop-down list with this label. A model's name stands after what the model does."""
    box = page.get_by_role("combobox", name=label, exact=True)
    drop_down(page, box)
    box.fill(option)
    with changing(page):
        page.get_by_role("option", name=re.compile(f"(^|· ){re.escape(option)}$")).click()


def upload(page, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.locator("input[type=file]").set_input_files(file)


def export(page, kind):
    """The name and the content of the file that the Export menu gives in this format."""
    page.get_by_role("button", name="Export").first.click()
    page.get_by_role("radio", name=kind.upper(), exact=True).click()
    page.get_by_test_id("stPopoverBody").get_by_text(f".{kind}").wait_for()
    settle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download", exact=True).click()
    page.keyboard.press("Escape")
    page.get_by_test_id("stPopoverBody").wait_for(state="hidden")
    return download.value.suggested_filename, download.value.path().read_bytes()
