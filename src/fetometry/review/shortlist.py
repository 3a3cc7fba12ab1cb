"""Reviewing only the images that a table names by their codes."""

import re
from pathlib import Path

from fetometry.errors import UsageError
from fetometry.pipeline.inputs import Inputs
from fetometry.store.images import image_id
from fetometry.store.store import Store
from fetometry.tables.reading import read_table

_IMAGE_CODE = re.compile(r"image-[0-9]{1,12}(-[0-9]+)?")


def narrow_to_table(inputs: Inputs, store: Store, table: Path) -> None:
    paths = set()
    for row in read_table(
        table, {"code": "imagecode"}, enough=bool, example="image_code", warn=False
    ):
        code = row.cells["code"].casefold()
        if not _IMAGE_CODE.fullmatch(code):
            raise row.refusal(f"'{code}' is no image code, such as image-0001.")
        paths.add(store.images.path(image_id(code)))
    inputs.keep_only(paths)
    if not len(inputs):
        raise UsageError(f"{table} names none of these images; give the audit's inputs and folder.")
