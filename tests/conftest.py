import gzip
import io
import json
import re
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from browsing import chromium, running_app
from PIL import Image, ImageOps
from playwright.sync_api import expect

import adaptviz
from adaptviz.cli import main
from adaptviz.tasks.clevr.lab.study import held_out_scenes
from adaptviz.tasks.clevr.model import SAMPLES, SCENES
from adaptviz.tasks.clevr.questions import CLEVR
from adaptviz.tasks.clevr.scenes import to_world
from adaptviz.tasks.digits.preparation import fit_digit
from adaptviz.tasks.digits.samples import DIGITS, sample_digit

QUESTION = "What color is the object that is directly left of the largest cube?"
WAIT = 60_000
expect.set_options(timeout=WAIT)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes all the browser tests, and a whole file of the others, so fixtures are made once."""
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.browser)
        group = "browser" if {"browser", "app"} & set(item.fixturenames) else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))


def encoded(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def fitted(digit):
    """One of our sample digits as MNIST would hold it."""
    ink = ImageOps.invert(sample_digit(digit))
    return fit_digit(np.asarray(ink.crop(ink.getbbox()), np.float32) / 255)


def write_mnist(folder, zipped=True):
    """Our ten sample digits, twice, as the four IDX files."""
    folder.mkdir(exist_ok=True)
    images = np.stack([(255 * fitted(d)).byte().numpy() for d in DIGITS * 2])
    for split in ("train", "t10k"):
        for name, array in (("images", images), ("labels", np.arange(20, dtype=np.uint8) % 10)):
            content = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">i4").tobytes() + array.tobytes()
            path = folder / f"{split}-{name}-idx{array.ndim}-ubyte{'.gz' * zipped}"
            path.write_bytes(gzip.compress(content) if zipped else content)
    return folder


@pytest.fixture(scope="session")
def picture():
    """A picture that we rendered, of the `scene` fixture."""
    with Image.open(SCENES / "adaptviz_000.webp") as image:
        return image.convert("RGB")


@pytest.fixture(scope="session")
def scene():
    return held_out_scenes(4)["adaptviz_000.webp"]


@pytest.fixture(scope="session")
def model():
    return adaptviz.load()


@pytest.fixture(scope="session")
def trace(model, picture):
    return model.ask(picture, QUESTION)


@pytest.fixture
def run(capsys):
    """Runs the command, and returns its exit code, standard output and standard error."""

    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        return code, *capsys.readouterr()

    return run


@pytest.fixture
def refused(run):
    """Runs the command, which must refuse in one line, and returns that line."""

    def refused(*arguments):
        code, out, err = run(*arguments)
        assert (code, out, err.count("\n")) == (2, "", 1), err
        return err

    return refused


def write_clevr(folder):
    """questions.json, scenes.json and images/ in the official layout: 4 pictures, 40 questions."""
    rng, scenes, questions = Random(0), [], []
    (folder / "images").mkdir()
    for i, name in enumerate(SAMPLES[:4]):  # the detector reads these rightly
        filename, things = f"CLEVR_train_{i:06}.png", held_out_scenes(8)[name]
        with Image.open(SCENES / name) as image:
            image.save(folder / "images" / filename)
        objects = [t.attributes() | {"3d_coords": to_world(t)} for t in things]
        scenes.append({"image_filename": filename, "objects": objects})
        fixed = replace(CLEVR, scene=lambda *_, things=things: things)
        for _, q in fixed.generate(rng, [84, 84, 85, 85, 88, 72, 73, 75, 2, 64]):
            questions.append(
                {
                    "image_filename": filename,
                    "question": q.text,
                    "answer": q.answer,
                    "question_family_index": q.family,
                }
            )
    (folder / "scenes.json").write_text(json.dumps({"scenes": scenes}))
    (folder / "questions.json").write_text(json.dumps({"questions": questions}))
    return folder


@pytest.fixture
def clevr_files(tmp_path):
    return write_clevr(tmp_path)


@pytest.fixture(scope="session")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def app():
    with running_app() as (url, _):
        yield url


@pytest.fixture(scope="session")
def profile(browser):
    """Tabs share it for its cache, which halves the time that the app takes to load."""
    return browser.new_context(viewport={"width": 1400, "height": 950})


@pytest.fixture
def page(profile):
    """A tab that must meet no error, and fetch nothing from beyond this machine."""
    page, faults = profile.new_page(), []
    page.set_default_timeout(WAIT)
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on(
        "request",
        lambda r: re.match(r"http://127\.0\.0\.1:|data:|blob:|file:", r.url) or faults.append(r.url),
    )
    yield page
    faults += page.get_by_test_id("stException").all_inner_texts()
    for tab in profile.pages:
        tab.close()
    profile.clear_cookies()
    assert not faults
