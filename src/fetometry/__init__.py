"""Find the fetus in 2D ultrasound and measure it. Research software, not a medical device."""

from importlib import import_module
from typing import TYPE_CHECKING

from fetometry.errors import FetometryError as FetometryError

if TYPE_CHECKING:
    from fetometry.api import measure as measure
    from fetometry.api import segment as segment
    from fetometry.api import train as train
    from fetometry.scans.reader import read as read
    from fetometry.scans.reader import read_frames as read_frames
    from fetometry.segmentation.model_file import load_model as load_model
    from fetometry.segmentation.model_file import save_model as save_model

__version__ = "0.1.0"
_HOMES = {
    "measure": "api",
    "segment": "api",
    "train": "api",
    "read": "scans.reader",
    "read_frames": "scans.reader",
    "load_model": "segmentation.model_file",
    "save_model": "segmentation.model_file",
}
__all__ = ["FetometryError", *_HOMES]


def __getattr__(name: str) -> object:
    # NumPy and OpenCV load on first use, so that `fetometry --help` is quick.
    if name not in _HOMES:
        raise AttributeError(f"module 'fetometry' has no attribute '{name}'")
    return getattr(import_module(f"fetometry.{_HOMES[name]}"), name)
