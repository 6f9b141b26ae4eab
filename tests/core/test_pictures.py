import numpy as np
import pytest
from conftest import QUESTION, encoded
from PIL import Image, ImageDraw, ImageOps

from adaptviz import InputError
from adaptviz.core import pictures
from adaptviz.core.pictures import read_picture
from adaptviz.tasks.clevr.camera import Camera


def names(trace):
    return sorted(o.name for o in trace.objects)


def assert_same_perception(trace, reference, scale=(1, 1), shift=(0, 0)):
    assert (names(trace), trace.answer) == (names(reference), reference.answer)
    assert trace.warnings == []
    found = (np.array([o.center for o in trace.objects]) - shift) / scale
    assert np.abs(found - [o.center for o in reference.objects]).max() < 4


def test_the_detector_finds_the_rendered_objects_and_their_outlines(model, picture, trace, scene):
    assert not model.see(picture).warnings
    assert names(trace) == sorted(" ".join(thing[:4]) for thing in scene)
    for thing in scene:
        seen = min(trace.objects, key=lambda o, t=thing: np.hypot(*(o.center - Camera().center(t))))
        lengths = np.hypot(*(np.array(seen.outline) - seen.center).T)
        assert np.abs(lengths / Camera().outline(thing) - 1).mean() < 0.07
        assert np.abs(np.array(seen.place) - (thing.x, thing.y)).max() < 0.2


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize(("orientation", "degrees"), [(3, 180), (6, 90), (8, 270)])
def test_a_picture_stored_sideways(model, picture, trace, orientation, degrees, kind):
    exif = Image.Exif()
    exif[0x0112] = orientation
    turned = model.ask(encoded(picture.rotate(degrees, expand=True), kind, exif=exif), QUESTION)
    assert turned.picture.size == (480, 320)
    assert_same_perception(turned, trace)


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        ("RGBA", "PNG"),
        ("CMYK", "JPEG"),
        ("RGB", "WEBP"),
        ("RGB", "BMP"),
        ("RGB", "TIFF"),
        ("RGB", "GIF"),
        ("RGB", "HEIF"),
    ],
)
def test_any_format_under_any_name(model, picture, trace, tmp_path, mode, kind):
    (tmp_path / "picture.JPG").write_bytes(encoded(picture.convert(mode), kind))
    assert_same_perception(model.ask(tmp_path / "picture.JPG", QUESTION), trace)


@pytest.mark.parametrize("mode", ["L", "LA"])
def test_grey_pictures_say_that_colour_is_lost(model, picture, mode):
    assert "no colour" in model.ask(encoded(picture.convert(mode)), QUESTION).warnings[0]


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_sixteen_bit_grey_is_scaled(kind):
    image = Image.fromarray(np.full((16, 16), 128 * 257, np.uint16))
    assert read_picture(encoded(image, kind)).image.getpixel((0, 0)) == (128, 128, 128)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_fewer_bits_in_a_sixteen_bit_file(bits):
    levels = np.full((16, 16), 0.8 * (2**bits - 1)).round().astype(np.uint16)
    assert read_picture(encoded(Image.fromarray(levels), "TIFF")).image.getpixel((0, 0)) == (204, 204, 204)


@pytest.mark.parametrize("size", [(240, 160), (1440, 960), (4800, 3200), (480, 480), (640, 320)])
def test_a_resized_or_stretched_picture(model, picture, trace, size):
    assert_same_perception(model.ask(picture.resize(size), QUESTION), trace, np.array(size) / picture.size)


def test_a_poor_jpeg(model, picture, trace):
    assert_same_perception(model.ask(encoded(picture, "JPEG", quality=60), QUESTION), trace)


@pytest.mark.parametrize("color", ["white", "black", "#808080", "#204080"])
@pytest.mark.parametrize("border", [(30, 30, 30, 30), (200, 10, 60, 0), (0, 80, 0, 80)])
def test_a_screenshot_with_a_margin(model, picture, trace, color, border):
    assert_same_perception(
        model.ask(encoded(ImageOps.expand(picture, border, color), "JPEG", quality=90), QUESTION),
        trace,
        shift=border[:2],
    )


def test_a_screenshot_with_a_toolbar(model, picture, trace):
    shot = ImageOps.expand(picture, (40, 90, 140, 20), "white")
    ImageDraw.Draw(shot).rectangle((0, 0, shot.width, 40), "#202124")
    ImageDraw.Draw(shot).text((10, 10), "a window's title", "white", font_size=16)
    assert_same_perception(model.ask(shot, QUESTION), trace, shift=(40, 90))


def test_a_picture_cropped_to_another_aspect(model, picture, trace):
    assert_same_perception(model.ask(picture.crop((0, 25, 480, 295)), QUESTION), trace, shift=(0, -25))


def test_a_48_megapixel_photo_keeps_its_size_but_not_its_pixels():
    picture = read_picture(encoded(Image.new("RGB", (8000, 6000), "red"), "JPEG"))
    assert (picture.size, picture.image.size) == ((8000, 6000), (1600, 1200))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda _: b"", "empty"),
        (lambda _: b"<svg/>", "not a picture"),
        (lambda p: encoded(p)[:5000], "cut short"),
        (lambda p: encoded(p, "JPEG")[:3000], "cut short"),
        (lambda p: encoded(p, "WEBP")[:1000], "cut short"),
        (lambda _: encoded(Image.new("1", (8001, 8000))), "64.1 megapixels, over the limit of 64"),
        (lambda _: encoded(Image.new("1", (20000, 20000))), "limit of 64"),
        (lambda _: encoded(Image.new("L", (1, 1))), "at least 8"),
        (lambda _: bytes(pictures.MOST_BYTES + 1), "50.1 MB, over the limit of 50 MB"),
    ],
)
def test_refusals_name_the_cause(picture, make, cause):
    with pytest.raises(InputError, match=cause):
        read_picture(make(picture))


@pytest.mark.parametrize("color", ["white", "black", "gray", None])
@pytest.mark.parametrize("size", [(300, 200), (8, 900)])
def test_other_kinds_of_picture_are_not_answered_without_a_warning(model, color, size):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 255, (20, 30, 3), np.uint8)).resize(size)
    (warning,) = model.ask(Image.new("RGB", size, color) if color else noise, QUESTION).warnings
    assert "not the kind of picture" in warning and "blip-dact" in warning


def test_more_objects_than_it_trained_on(model, picture):
    from random import Random

    from adaptviz.tasks.clevr.lab.render import render
    from adaptviz.tasks.clevr.scenes import Thing

    rng = Random(0)
    scene = [
        Thing("small", rng.choice(["red", "blue", "cyan"]), "rubber", "sphere", 1.3 * x, 1.6 * y)
        for x in range(-2, 3)
        for y in range(-2, 2)
    ]
    trace = model.ask(Image.fromarray(render(scene, samples=2).pixels), "Is there a cube?")
    assert (len(trace.objects), trace.answer) == (20, "no")
    assert "more than the 16" in trace.warnings[0]
