"""Any picture that a user brings, as upright 8-bit RGB."""

import io
import math
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps, ImageStat, UnidentifiedImageError
from torch import Tensor

from adaptviz.core.storage import Source, read_bytes
from adaptviz.errors import InputError

MOST_BYTES = 50_000_000
MOST_PIXELS = 64_000_000
LEAST_SIDE = 8
WORKING_SIDE = 1600
"""Larger pictures are shrunk on reading: no model here sees more."""
FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF", "GIF", "HEIF", "AVIF", "PPM")
_CHANNELS = (1, 3, 4)
_OVERSHOOT = 0.2
"""Bicubic resizing leaves values this far outside their range, as a share of it."""

pillow_heif.register_heif_opener()


@dataclass(frozen=True)
class Picture:
    image: Image.Image
    """Upright RGB, at most `WORKING_SIDE` a side."""
    size: tuple[int, int]
    """Width and height of the upright original. Reported positions are in these pixels."""

    @property
    def scale(self) -> float:
        """Original pixels to one pixel of `image`."""
        return self.size[0] / self.image.width


Box = tuple[float, float, float, float]
"""Left, top, right and bottom."""
PictureSource = Source | Image.Image | np.ndarray | Tensor | Picture


def read_picture(source: PictureSource) -> Picture:
    """Read a picture by its content, whatever its name says."""
    if isinstance(source, Picture):
        return source
    if isinstance(source, Tensor | np.ndarray):
        source = _array_image(source)
    if not isinstance(source, Source | Image.Image):
        raise InputError(f"A picture is a path, bytes, an image or an array, not a {type(source).__name__}.")
    try:
        return _normalise(source.copy() if isinstance(source, Image.Image) else _open(source))
    except InputError:
        raise
    except UnidentifiedImageError as error:
        raise InputError(
            "This file is not a picture that can be read (PNG, JPEG, WebP, BMP, TIFF, GIF, HEIC or AVIF)."
        ) from error
    except Image.DecompressionBombError as error:
        raise InputError(f"This picture is over the limit of {MOST_PIXELS // 10**6} megapixels.") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError("This picture is damaged or cut short.") from error


def cover(picture: Picture, box: Box) -> Picture:
    """The picture with a box, in the original's pixels, painted in the picture's mean colour."""
    (left, top, right, bottom), (width, height) = box, picture.size
    if (
        not (max(0, left) < min(width, right) and max(0, top) < min(height, bottom))
        or not np.isfinite(box).all()
    ):
        raise InputError(f"The box {tuple(box)} covers nothing of this {width}×{height} picture.")
    image, inside = picture.image.copy(), np.clip(box, 0, [width, height] * 2) / picture.scale
    color = tuple(round(level) for level in ImageStat.Stat(image).mean)
    image.paste(color, tuple(inside.round().astype(int).tolist()))
    return Picture(image, picture.size)


def _open(source: Source) -> Image.Image:
    on_disk = not isinstance(source, bytes) and Path(source).is_file()
    content = source if isinstance(source, bytes) else None
    length = Path(str(source)).stat().st_size if on_disk else len(content or b"")
    if length > MOST_BYTES:
        raise InputError(f"This file has {_millions(length)} MB, over the limit of {MOST_BYTES // 10**6} MB.")
    if not (content := read_bytes(source)):
        raise InputError("This file is empty.")
    with warnings.catch_warnings(action="ignore"):  # Pillow warns of sizes that we refuse below
        return Image.open(io.BytesIO(content), formats=FORMATS)


def _normalise(image: Image.Image) -> Picture:
    width, height = image.size
    if width * height > MOST_PIXELS:
        raise InputError(
            f"This picture has {_millions(width * height)} megapixels, over the limit of {MOST_PIXELS // 10**6}."
        )
    if min(width, height) < LEAST_SIDE:
        raise InputError(f"This picture is {width}×{height}; each side needs at least {LEAST_SIDE} pixels.")
    image.draft(None, (WORKING_SIDE, WORKING_SIDE))
    image.load()
    exif = image.getexif()
    if image.mode.startswith("I") or image.mode == "F":
        image = _eight_bit(image)
    elif image.has_transparency_data:
        image = image if image.mode == "RGBA" else image.convert("RGBA")
    elif image.mode in ("P", "1"):
        image = image.convert("RGB")
    image.thumbnail((WORKING_SIDE, WORKING_SIDE))
    image = _flatten(image) if image.mode == "RGBA" else image.convert("RGB")
    image.getexif()[ExifTags.Base.Orientation] = exif.get(ExifTags.Base.Orientation, 1)
    image = ImageOps.exif_transpose(image)
    # Some formats turn themselves on loading and some only now, so go by the shape that results.
    short, long = sorted((width, height))
    return Picture(image, (long, short) if image.width >= image.height else (short, long))


def _millions(count: int) -> str:
    """Rounded up, so that what is past a limit never reads as the limit."""
    return f"{math.ceil(count / 1e5) / 10:,}"


def _eight_bit(image: Image.Image) -> Image.Image:
    """Cameras and scanners store 10, 12 or 14 bits in 16 without saying so: white is the least that fits."""
    levels = np.nan_to_num(np.asarray(image, np.float32), posinf=0)
    whites = (1, 2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)
    white = next((white for white in whites if levels.max() <= white), levels.max())
    return Image.fromarray((levels * np.float32(255 / white)).round().clip(0, 255).astype(np.uint8))


def _flatten(image: Image.Image) -> Image.Image:
    """Put white behind transparency, or black if what is drawn is itself near white."""
    gray, alpha = np.asarray(image.convert("L")), np.asarray(image.getchannel("A")) / 255
    pale = (gray * alpha).sum() > 200 * alpha.sum()
    return Image.alpha_composite(Image.new("RGBA", image.size, "black" if pale else "white"), image).convert(
        "RGB"
    )


def _array_image(source: Tensor | np.ndarray) -> Image.Image:
    """From [height, width], with or without channels first or last, as bytes or as floats up to 1 or 255."""
    if isinstance(source, Tensor):
        source = source.detach().cpu()
        source = (source.float() if source.is_floating_point() else source).numpy()
    pixels = source[0] if source.ndim == 4 and len(source) == 1 else source
    if pixels.ndim == 3 and pixels.shape[2] not in _CHANNELS:
        pixels = pixels.transpose(1, 2, 0)
    if pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,), (4,)) or not pixels.size:
        raise InputError(
            f"A picture as an array is [height, width], or that with 1, 3 or 4 channels first or last. "
            f'This one is {list(source.shape)}. For other numbers, wrap your network with takes="array".'
        )
    return Image.fromarray(_levels(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels))


def _levels(pixels: np.ndarray) -> np.ndarray:
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind not in "biuf" or not np.isfinite(pixels).all():
        raise InputError("A picture as an array needs finite numbers.")
    low, high = float(pixels.min()), float(pixels.max())
    if pixels.dtype == np.uint16:
        top = 2 ** max(8, int(high).bit_length()) - 1
    elif high < 8:  # normalised pictures reach about 3
        top = 1
    else:
        top = 255
    if low < -_OVERSHOOT * top or high > (1 + _OVERSHOOT) * top:
        raise InputError(
            f"This picture's values run from {low:.3g} to {high:.3g}, and must lie from 0 to 1 or from 0 to 255. "
            "If it was normalised, undo that: picture * std + mean."
        )
    return np.asarray((pixels * np.float32(255 / top)).round().clip(0, 255), np.uint8)
