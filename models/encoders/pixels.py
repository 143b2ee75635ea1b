"""An image as the input of a network that reads pixels."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from labelsure.models.options import NetworkOptions


def uncropped_side(options: NetworkOptions) -> int:
    return round(options.image_size / options.crop_share)


def to_pixels(image: Image.Image, options: NetworkOptions) -> NDArray[np.uint8]:
    """[side, side, 3]: the image squeezed into a square, or the middle of that."""
    from torchvision.transforms.v2.functional import center_crop, resize

    square = resize(image, [uncropped_side(options)] * 2)
    return np.asarray(center_crop(square, [options.image_size] * 2))
