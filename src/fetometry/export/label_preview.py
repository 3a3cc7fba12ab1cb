"""How `train` read the labels: the first few scans, with each class in a colour."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from fetometry.export.overlay import CLASS_INKS, tinted
from fetometry.export.sheet import TILE_WIDTH, TITLE_HEIGHT, titled
from fetometry.labels.values import LabelClass
from fetometry.learning.examples import Example

PREVIEWED_IMAGES = 6
COLUMNS = 3
LEGEND_LINE = 26


def draw_preview(examples: list[Example], classes: tuple[LabelClass, ...]) -> np.ndarray:
    """RGB pixels. Pictures are numbered, since their files' names may be patients'."""
    tiles = [
        Image.fromarray(titled(tinted(each.scan, each.labels), f"Image {number}"))
        for number, each in enumerate(examples, 1)
    ]
    width = tiles[0].width
    height = min(max(tile.height for tile in tiles), 2 * TILE_WIDTH + TITLE_HEIGHT)
    rows = -(-len(tiles) // COLUMNS)
    top = LEGEND_LINE * len(classes) + 8
    sheet = Image.new("RGB", (width * min(len(tiles), COLUMNS), top + rows * height))
    for place, tile in enumerate(tiles):
        sheet.paste(tile, (place % COLUMNS * width, top + place // COLUMNS * height))
    pen = ImageDraw.Draw(sheet)
    font = ImageFont.load_default(18)
    for line, (each, ink) in enumerate(zip(classes, CLASS_INKS, strict=False)):
        text = " ".join(f"{line + 1}  {each.name}: {each.drawn_as}".split())
        pen.text((8, 6 + LEGEND_LINE * line), text, ink, font)
    return np.asarray(sheet)
