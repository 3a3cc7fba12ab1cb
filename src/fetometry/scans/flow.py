"""Telling colour Doppler from a tinted grey map and from coloured calipers."""

import cv2
import numpy as np

WORKING_WIDTH = 400
MIN_FLOW_CHROMA = 32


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
