"""The one image decoder. Import, training and scoring all see the image that a person sees."""

import io

import numpy as np
import pillow_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from labelsure.errors import InvalidInput

FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "AVIF", "HEIF")
SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff"),
    *(".ppm", ".pgm", ".avif", ".heic", ".heif"),
)
_DEPTHS = (8, 10, 12, 14, 16)

pillow_heif.register_heif_opener()
# decode() checks the operator's limit itself; Pillow's own would only warn.
Image.MAX_IMAGE_PIXELS = None


def decode(data: bytes, *, side: int, max_pixels: int) -> Image.Image:
    """An upright RGB image. A JPEG is decoded smaller, down to `side` pixels a side."""
    try:
        image: Image.Image = Image.open(io.BytesIO(data), formats=FORMATS)
        if image.width * image.height > max_pixels:
            raise InvalidInput(
                f"the image has {image.width} x {image.height} pixels, over the limit of "
                f"{max_pixels:,} (LABELSURE_MAX_PIXELS)"
            )
        image.draft("RGB", (side, side))
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        return _to_rgb(image)
    except UnidentifiedImageError:
        raise InvalidInput(f"it is not an image in one of {', '.join(FORMATS)}") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InvalidInput(f"the image is damaged: {error}") from None


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F" or image.mode.startswith("I"):
        image = _to_8_bits(image)
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _to_8_bits(image: Image.Image) -> Image.Image:
    """Scale by the smallest usual bit depth that holds the data. Pillow would clip instead."""
    pixels = np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0, neginf=0)
    pixels = pixels - min(float(pixels.min()), 0)
    peak = float(pixels.max())
    whites = [1] * (image.mode == "F") + [2**depth - 1 for depth in _DEPTHS]
    white = next((white for white in whites if peak <= white), peak)
    return Image.fromarray(np.rint(pixels * (255 / white)).astype(np.uint8))
