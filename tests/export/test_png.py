import io

import cv2
import numpy as np
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from fetometry.export.png import as_png

PALETTE = np.random.default_rng(0).integers(0, 256, (256, 3), np.uint8)


@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=40)))
def test_two_decoders_read_back_every_pixel(indices):
    picture = Image.fromarray(indices)
    picture.putpalette(PALETTE.tobytes())
    content = as_png(picture)
    assert np.array_equal(Image.open(io.BytesIO(content)), indices)
    by_libpng = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR_RGB)
    assert np.array_equal(by_libpng, PALETTE[indices])
