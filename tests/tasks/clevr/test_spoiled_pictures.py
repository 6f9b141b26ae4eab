import numpy as np
import pytest
import torch
from conftest import encoded
from PIL import Image, ImageEnhance

import adaptviz

RETONED = {
    "dim": lambda image: ImageEnhance.Brightness(image).enhance(0.3),
    "bright": lambda image: ImageEnhance.Brightness(image).enhance(1.5),
    "flat": lambda image: ImageEnhance.Contrast(image).enhance(0.4),
    "hazy": lambda image: Image.blend(image, Image.new("RGB", image.size, "white"), 0.5),
}


def names(seen):
    return [thing.name for thing in seen.objects]


@pytest.mark.parametrize("kind", RETONED)
def test_a_badly_exposed_picture_is_read_rightly(model, picture, trace, kind):
    seen = model.see(encoded(RETONED[kind](picture), "JPEG", quality=90))
    assert (names(seen), seen.familiar) == (names(trace), True)


@pytest.mark.parametrize(
    ("degrees", "said"), [(90, "on its side"), (180, "upside down"), (270, "on its side")]
)
def test_a_turned_picture_is_read_upright_and_drawn_as_it_lies(model, picture, trace, degrees, said):
    turned = picture.rotate(degrees, expand=True)
    seen = model.see(turned)
    assert names(seen) == names(trace) and said in seen.warnings[0]
    for thing, upright in zip(seen.objects, trace.objects, strict=True):
        assert np.abs(np.subtract(thing.place, upright.place)).max() < 0.05
        colors = turned.getpixel(thing.center), picture.getpixel(upright.center)
        assert np.abs(np.subtract(*colors)).max() < 60


def test_pixels_get_credit_where_a_turned_picture_has_them(model, picture):
    def credit(image):
        trace = model.ask(image, "What color is the largest cube?")
        return adaptviz.attribute(model, trace, method="ablation", pixels=True).pixels

    torch.testing.assert_close(
        credit(picture.rotate(180)), credit(picture).rot90(2, (1, 2)), atol=0.05, rtol=0.05
    )


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda image: image.resize((64, 43)), "very small or blurred"),
        (lambda image: image.rotate(12, fillcolor="#777"), "tilted"),
        (lambda image: image.rotate(-12, fillcolor="#777"), "tilted"),
    ],
)
def test_what_cannot_be_undone_is_named(model, picture, spoil, said):
    assert said in " ".join(model.see(spoil(picture)).warnings)
