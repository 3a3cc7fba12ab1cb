"""Telling colour Doppler, and false colours, from a tinted grey map and coloured calipers."""

import cv2
import numpy as np

WORKING_WIDTH = 400
MIN_FLOW_CHROMA = 32
MIN_FALSE_GREEN = 60


def flow_mask(colour: np.ndarray) -> np.ndarray:
    """True in patches of an RGB picture whose colour is not its tint at that brightness."""
    height, width = colour.shape[:2]
    step = max(round(width / WORKING_WIDTH), 1)
    converted = cv2.cvtColor(np.ascontiguousarray(colour[::step, ::step]), cv2.COLOR_RGB2YCrCb)
    luma, chroma = converted[..., 0], converted[..., 1:].astype(np.float32) - 128
    sample_luma, sample_chroma = luma[::4, ::4], chroma[::4, ::4]
    lit = sample_chroma[sample_luma > 24]
    if len(lit) and (np.hypot(*lit.T) > 4).mean() > 0.75:
        bands = np.unique(sample_luma // 16)
        tints = np.array([np.median(sample_chroma[sample_luma // 16 == band], 0) for band in bands])
        for channel, tint in enumerate(tints.T):
            chroma[..., channel] -= np.interp(np.arange(256), 16 * bands + 8, tint)[luma]
    coloured = (np.hypot(chroma[..., 0], chroma[..., 1]) > MIN_FLOW_CHROMA).view(np.uint8)
    patches = cv2.morphologyEx(coloured, cv2.MORPH_OPEN, np.ones((4, 4), np.uint8))
    return cv2.resize(patches, (width, height), interpolation=cv2.INTER_NEAREST).view(bool)


def has_false_colours(colour: np.ndarray) -> bool:
    """Whether an RGB picture's black is green or teal, as it is when YBR and RGB are mixed up."""
    red, green, blue = colour[::8, ::8].reshape(-1, 3).T.astype(np.int16)
    brightness = red + green + blue
    darkest = brightness <= np.percentile(brightness, 10)
    return bool(np.median((green - red)[darkest]) > MIN_FALSE_GREEN)
