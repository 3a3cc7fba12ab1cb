"""The index of the real scans, and the validation part of its training half."""

import csv
import os
import zlib
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

VALIDATION_SHARE = 0.15
WRONG_VIEWS = {
    "Fetal thorax": "thorax",
    "Intrapartum": "labour",
    "Maternal cervix": "cervix",
    "Not fetal": "non-fetal",
}


@dataclass(frozen=True)
class Row:
    """One line of index.csv. `calipers` is (2, 2) or (4, 2), as (x, y) in the scan's pixels."""

    image: Path
    mask: Path | None
    classes: Path | None
    view: str
    plane: str
    source: str
    scanner: str
    group: str
    mm_per_px: float | None
    circumference_px: float | None
    calipers: np.ndarray | None
    class_count: int = 0
    batch: int = 1

    @property
    def held_out(self) -> bool:
        """Whether this patient belongs to the validation part, which no gradient comes from."""
        return zlib.crc32(self.group.encode()) % 1000 < VALIDATION_SHARE * 1000

    @property
    def follows_convention(self) -> bool:
        """Barcelona's head calipers lie about 2.5% inside HC18's ellipse, which the product follows."""
        return (self.view, self.source) != ("head", "barcelona")

    @property
    def is_labelled(self) -> bool:
        return self.mask is not None or self.calipers is not None

    @property
    def is_off_plane(self) -> bool:
        """Whether this is a head on a plane that biometry does not use."""
        return self.view == "head" and self.plane in ("Trans-cerebellum", "Other")

    @property
    def kind(self) -> str:
        """The group that sampling and scoring put this scan in."""
        if self.view == "other":
            return WRONG_VIEWS.get(self.plane, "other-fetal")
        if self.is_off_plane:
            return "off-plane"
        return self.source if self.source in ("hc18", "africa") else self.view

    @property
    def references_px(self) -> dict[str, float]:
        """The expert's values, by measure."""
        if self.calipers is None:
            return {}
        lengths = sorted(np.hypot(*(self.calipers[::2] - self.calipers[1::2]).T).tolist())
        if self.view == "head":
            return {"HC": self.circumference_px, "BPD": lengths[0], "OFD": lengths[1]}
        return {"AC": self.circumference_px} if self.view == "abdomen" else {"FL": lengths[0]}

    def grey(self) -> np.ndarray:
        return read_grey(self.image)

    def outline(self) -> np.ndarray:
        assert self.mask is not None
        return read_grey(self.mask) > 127


def read_grey(path: Path) -> np.ndarray:
    pixels = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    if pixels is None:
        raise OSError(f"Cannot read {path}")
    return pixels


def scans_folder() -> Path:
    if "FETOMETRY_DATA" not in os.environ:
        raise SystemExit("Set FETOMETRY_DATA to the folder that holds scans/ and dicom/.")
    return Path(os.environ["FETOMETRY_DATA"]).resolve() / "scans"


def load_rows(split: str) -> list[Row]:
    """Rows of `train`, `test`, or `validation` (the held-out patients of `train`)."""
    if split == "validation":
        return [row for row in load_rows("train") if row.held_out]
    root = scans_folder()
    with (root / "index.csv").open(newline="") as file:
        return [_row(root, line) for line in csv.DictReader(file) if line["split"] == split]


def _row(root: Path, line: dict[str, str]) -> Row:
    points = [(float(line[f"x{i}"]), float(line[f"y{i}"])) for i in "1234" if line[f"x{i}"]]
    return Row(
        image=root / line["image"],
        mask=root / line["mask"] if line["mask"] else None,
        classes=root / line["classes"] if line["classes"] else None,
        view=line["view"],
        plane=line["plane"],
        source=line["source"],
        scanner=line["scanner"],
        group=line["group"],
        mm_per_px=float(line["mm_per_px"]) if line["mm_per_px"] else None,
        circumference_px=float(line["circumference_px"]) if line["circumference_px"] else None,
        calipers=np.array(points) if points else None,
        class_count=int(line["class_count"] or 0),
        batch=int(line["batch"]),
    )
