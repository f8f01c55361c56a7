"""A photograph for the tests of restoration."""

from io import BytesIO

import numpy as np
from PIL import Image
from skimage import data

# NASA's portrait of Eileen Collins, which is in the public domain.
SCENE = data.astronaut() / 255
CROP = np.s_[80:176, 170:281]
PHOTO = SCENE[CROP]


def through_jpeg(image, quality):
    file = BytesIO()
    Image.fromarray((image.clip(0, 1) * 255).round().astype(np.uint8)).save(
        file, "JPEG", quality=quality
    )
    return np.asarray(Image.open(file))
