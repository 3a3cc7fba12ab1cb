"""Find the fetus in 2D ultrasound and measure it. Research software, not a medical device."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fetometry.api import load_model, measure, read, read_frames, save_model, segment, train
    from fetometry.errors import FetometryError

__version__ = "0.1.0"
__all__ = [
    "FetometryError",
    "load_model",
    "measure",
    "read",
    "read_frames",
    "save_model",
    "segment",
    "train",
]


def __getattr__(name: str) -> object:
    # NumPy and OpenCV load on first use, so that `fetometry --help` is quick.
    if name not in __all__:
        raise AttributeError(f"module 'fetometry' has no attribute '{name}'")
    return getattr(import_module("fetometry.api"), name)
