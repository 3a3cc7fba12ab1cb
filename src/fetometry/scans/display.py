"""From DICOM's stored values to the picture that a viewer shows (PS3.3 C.7.6.3 and C.11)."""

import copy

import numpy as np
from pydicom import Dataset
from pydicom.pixels.processing import apply_color_lut, convert_color_space

from fetometry.scans.attributes import functional_groups, number, text
from fetometry.scans.damage import errors_as_damage
from fetometry.scans.scan import to_8_bits

# A scan is nearly grey, so the tag is overruled where the other reading leaves this share of the colour.
CLEARLY_GREYER = 0.4
COLOUR_SAMPLING_STEP = 8
# Likewise for the layout, where the other reading leaves this share of the steps between rows.
# On 496 training scans the true layout left at most 0.86, and a false one at least 1.16.
CLEARLY_SMOOTHER = 0.95
LAYOUT_SAMPLING_STEP = 23
MIN_LAYOUT_SIDE = 64
# A window that the picture fills less of than this was not chosen for it.
MIN_WINDOW_FILLED = 0.25


def displayed(pixels: np.ndarray, dataset: Dataset, *, is_little_endian: bool) -> np.ndarray:
    """Grey or RGB, with black at zero."""
    interpretation = text(dataset, "PhotometricInterpretation")
    if pixels.ndim == 3:
        is_tagged_ybr = interpretation in ("YBR_FULL", "YBR_FULL_422")
        return _as_rgb(_in_true_layout(pixels), is_tagged_ybr=is_tagged_ybr)
    if interpretation == "PALETTE COLOR":
        palette = dataset if is_little_endian else _swapped(dataset)
        with errors_as_damage():
            return np.asarray(apply_color_lut(pixels, palette))
    if pixels.dtype != np.uint8:
        pixels = _windowed(pixels, dataset)
    # Where both are given they describe one inversion, not two (PS3.3 C.7.6.1).
    if interpretation == "MONOCHROME1" or text(dataset, "PresentationLUTShape") == "INVERSE":
        return ~pixels if pixels.dtype == np.uint8 else pixels.max() - pixels.astype(np.float32)
    return pixels


def _in_true_layout(pixels: np.ndarray) -> np.ndarray:
    """Undo a wrong `PlanarConfiguration`. In the true layout, each row is most like the next.

    Colour planes that are read as interleaved show nine copies, each a third of the size.
    """
    height, width, channels = pixels.shape
    if channels != 3 or min(height, width) < MIN_LAYOUT_SIDE:
        return pixels
    values = pixels.ravel()
    # How far apart a pixel and the one below it lie, under each reading.
    as_tagged, as_planes, as_interleaved = (_roughness(values, lag * width) for lag in (3, 1, 9))
    if min(as_planes, as_interleaved) >= CLEARLY_SMOOTHER * as_tagged:
        return pixels
    if np.array_equal(pixels[..., 0], pixels[..., 2]):
        return pixels  # No wrong layout is exactly grey.
    if as_planes < as_interleaved:
        return values.reshape(3, height, width).transpose(1, 2, 0)
    return pixels.transpose(2, 0, 1).reshape(pixels.shape)


def _roughness(values: np.ndarray, lag: int) -> float:
    first = values[:-lag:LAYOUT_SAMPLING_STEP].astype(np.float32)
    return float(np.abs(first - values[lag::LAYOUT_SAMPLING_STEP]).mean())


def _as_rgb(pixels: np.ndarray, *, is_tagged_ybr: bool) -> np.ndarray:
    """Converters often change the pixels and leave the tag, or the reverse."""
    if pixels.dtype != np.uint8 or pixels.shape[2] != 3:
        return pixels
    sample = pixels[::COLOUR_SAMPLING_STEP, ::COLOUR_SAMPLING_STEP].astype(np.int16)
    colour_if_rgb = np.ptp(sample, axis=2).mean()
    colour_if_ybr = np.abs(sample[..., 1:] - 128).sum(2).mean()
    if is_tagged_ybr:
        is_ybr = not colour_if_rgb < CLEARLY_GREYER * colour_if_ybr
    else:
        is_ybr = bool(colour_if_ybr < CLEARLY_GREYER * colour_if_rgb)
    return np.asarray(convert_color_space(pixels, "YBR_FULL", "RGB")) if is_ybr else pixels


def _swapped(dataset: Dataset) -> Dataset:
    """pydicom reads a plain palette as little-endian, whatever the file is."""
    palette = Dataset()
    palette.file_meta = dataset.file_meta
    with errors_as_damage():
        for element in dataset.group_dataset(0x0028):
            palette.add(copy.copy(element))
    for colour in ("Red", "Green", "Blue"):
        keyword = f"{colour}PaletteColorLookupTableData"
        if isinstance(table := palette.get(keyword), bytes):
            entries = np.frombuffer(table, ">u2", len(table) // 2)
            palette[keyword].value = entries.astype("<u2").tobytes()
    return palette


def _windowed(pixels: np.ndarray, dataset: Dataset) -> np.ndarray:
    """Deep pixels in 8 bits, through the file's first window (C.11.2.1.2); or as they are."""
    window = next(iter(functional_groups(dataset, "FrameVOILUTSequence")), dataset)
    centre = number(window, "WindowCenter")
    width = number(window, "WindowWidth")
    if centre is None or width is None or width <= 1:
        return pixels
    slope = number(dataset, "RescaleSlope") or 1.0
    values = pixels * slope + (number(dataset, "RescaleIntercept") or 0.0)
    shares = ((values - (centre - 0.5)) / (width - 1) + 0.5).clip(0, 1)
    return to_8_bits(shares) if np.ptp(shares) > MIN_WINDOW_FILLED else pixels
