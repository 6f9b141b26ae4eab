import json

import numpy as np
import pytest
import torch
from conftest import encoded, fitted, write_mnist
from paper_photos import KINDS, ON_THE_LINE, WAYS, by_hand, side_by_side, word
from paper_photos import photo as paper_photo
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageOps

import adaptviz
from adaptviz.tasks.digits.preparation import turn
from adaptviz.tasks.digits.samples import DIGITS, sample_digit


@pytest.fixture(scope="module")
def reader():
    return adaptviz.load("mnist-pondernet")


def photo(digit):
    """Small, thin and off centre, on unevenly lit paper with a speck."""
    page = Image.new("L", (1500, 1100), 255)
    page.paste(sample_digit(digit, 300).filter(ImageFilter.MaxFilter(13)), (1000, 150))
    ImageDraw.Draw(page).circle((200, 900), 4, 0)
    light = np.linspace(0.45, 0.85, 1500) + np.random.default_rng(0).normal(0, 0.012, (1100, 1500))
    return Image.fromarray((np.asarray(page) * light).astype(np.uint8))


def on_transparency(digit, ink):
    image = Image.new("RGBA", (280, 280), ink)
    image.putalpha(ImageOps.invert(sample_digit(digit)))
    return image


FORMS = {
    "clean": sample_digit,
    "chalk": lambda d: ImageOps.invert(sample_digit(d)),
    "tiny": lambda d: sample_digit(d).resize((24, 24)),
    "photo": photo,
    "black on transparency": lambda d: on_transparency(d, "black"),
    "white on transparency": lambda d: on_transparency(d, "white"),
    "16-bit": lambda d: Image.fromarray(np.asarray(sample_digit(d)).astype(np.uint16) * 200),
}


@pytest.mark.parametrize("form", FORMS)
def test_digits_as_people_bring_them(reader, form):
    traces = [reader.ask(encoded(FORMS[form](digit), compress_level=1)) for digit in DIGITS]
    assert [trace.answer for trace in traces] == list(DIGITS)
    assert 2 < np.mean([trace.steps for trace in traces]) < 10
    assert not any(trace.warnings for trace in traces)


def test_a_digit_is_fitted_and_centred_as_in_mnist(reader):
    digit = torch.from_numpy(reader.see(photo("2")).features)
    rows = digit.amax(1).gt(0.1).nonzero()
    assert 19 <= rows.max() - rows.min() + 1 <= 21
    assert [float(digit.sum(axis) @ torch.arange(28.0) / digit.sum()) for axis in (0, 1)] == pytest.approx(
        [14, 14], abs=0.5
    )


def test_turning_is_anticlockwise():
    digit = fitted("7")
    torch.testing.assert_close(turn(digit[None], torch.tensor([90.0]))[0], digit.rot90(), atol=1e-4, rtol=0)


def test_other_pictures_get_a_warning(reader, picture):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 255, (30, 30, 3), np.uint8)).resize(
        (300, 300)
    )
    for other in (Image.new("L", (99, 99), 200), noise, picture):
        assert "not the kind of picture" in reader.ask(other).warnings[0]


def strokes(digit):
    return ImageOps.invert(sample_digit(digit))


@pytest.mark.parametrize(("kind", "digit"), list(zip(KINDS, "23456789", strict=True)))
def test_a_phone_photo_is_read_on_any_paper(reader, kind, digit):
    trace = reader.ask(paper_photo(np.random.default_rng(0), strokes(digit), KINDS[kind]))
    assert (trace.answer, list(trace.warnings)) == (digit, [])
    assert trace.picture.image.size == (28, 28)


@pytest.mark.parametrize("way", [*WAYS, "2", "6"])
def test_a_ballpoint_digit_on_the_ruling_keeps_its_strokes(reader, way):
    rng = np.random.default_rng(0)
    written = by_hand(rng, WAYS[way]) if way in WAYS else strokes(way)
    trace = reader.ask(paper_photo(rng, written, ON_THE_LINE["ballpoint, ruled"]))
    assert (trace.answer, list(trace.warnings)) == (way[0], [])


@pytest.mark.parametrize("reach", [250, 340], ids=["beside the digit", "over the digit"])
def test_a_narrow_shadow_is_not_read_as_a_one(reader, reach):
    page, shade = Image.new("L", (800, 600), 255), Image.new("L", (800, 600), 230)
    page.paste(sample_digit("3", 160), (320, 220))
    ImageDraw.Draw(shade).line([(250, -50), (400, reach)], 130, 110)
    trace = reader.ask(ImageChops.multiply(page, shade.filter(ImageFilter.GaussianBlur(4))))
    assert (trace.answer, list(trace.warnings)) == ("3", [])


def test_close_ruling_is_not_taken_for_chalk(reader):
    closely_ruled = paper_photo(np.random.default_rng(35), strokes("3"), KINDS["ruled"])
    assert reader.ask(closely_ruled).answer == "3"


@pytest.mark.parametrize("digit", DIGITS)
def test_a_thick_digit_cropped_to_its_edges_is_no_shadow(reader, digit):
    thick = strokes(digit).filter(ImageFilter.MaxFilter(11))
    assert reader.ask(ImageOps.colorize(thick.crop(thick.getbbox()), "white", "royalblue")).answer == digit


@pytest.mark.parametrize("text", ["42", "11", "hello", "A", "x", "+"])
def test_what_is_not_one_digit_gets_a_warning(reader, text):
    rng = np.random.default_rng(0)
    written = side_by_side(rng, [strokes(digit) for digit in text]) if text.isdigit() else word(text)
    assert "not one digit" in reader.ask(paper_photo(rng, written, KINDS["ruled"])).warnings[0]


@pytest.mark.parametrize("size", [(8, 400), (8, 20_000), (400, 8)])
def test_a_blank_strip_is_called_blank(reader, size):
    assert "blank" in reader.ask(Image.new("L", size, 255)).warnings[0]


def test_the_glimpse_moves(reader):
    attention = reader.ask(sample_digit("4")).image_attention
    assert attention.sum((1, 2)).tolist() == pytest.approx([1] * 12)
    assert (attention[1] - attention[2]).abs().sum() > 1


@pytest.mark.parametrize("zipped", [True, False])
def test_evaluate_reads_idx_files(run, tmp_path, zipped):
    write_mnist(tmp_path, zipped)
    result = json.loads(run("evaluate", "--model", "mnist-dact", "--data", tmp_path, "--json")[1])
    assert (result["questions"], result["accuracy"], len(result["families"])) == (20, 1, 10)


def test_missing_and_damaged_files_are_named(refused, tmp_path):
    assert "--download" in refused("evaluate", "--model", "mnist-dact", "--data", tmp_path)
    path = write_mnist(tmp_path, False) / "t10k-images-idx3-ubyte"
    path.write_bytes(path.read_bytes()[:-1])
    assert "cut short" in refused("evaluate", "--model", "mnist-dact", "--data", tmp_path)


def test_an_answer_that_the_checker_does_not_share_is_in_doubt_at_its_stop():
    model = adaptviz.load("mnist-pondernet")
    traces = [model.ask(sample.picture) for sample in model.samples()]
    assert [trace.warnings for trace in traces] == [[]] * 10
    turned = [model.ask(model.see_distorted(sample.picture, 70, 0)) for sample in model.samples()]
    stops = [trace.replace(rule=adaptviz.Fixed(threshold=n)) for trace in turned for n in (1, 12)]
    doubted = [trace for trace in stops if trace.warnings]
    assert len(doubted) >= 5 and all(f"may not be “{t.answer}”" in t.warnings[0] for t in doubted)
