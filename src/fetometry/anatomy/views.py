"""The views that a picture can show. Kept apart, so that `--help` lists them without NumPy."""

from enum import StrEnum


class View(StrEnum):
    HEAD = "head"
    ABDOMEN = "abdomen"
    FEMUR = "femur"
    SAGITTAL = "sagittal"
    OTHER = "other"
