"""Find the fetus in 2D ultrasound and measure it. Research software, not a medical device."""

from importlib import import_module
from typing import TYPE_CHECKING

from fetometry.errors import FetometryError as FetometryError

if TYPE_CHECKING:
    from fetometry.api.audit_call import audit as audit
    from fetometry.api.biometry_calls import as_rows as as_rows
    from fetometry.api.biometry_calls import measure as measure
    from fetometry.api.biometry_calls import measure_each as measure_each
    from fetometry.api.exam_calls import forget as forget
    from fetometry.api.exam_calls import open_review as open_review
    from fetometry.api.exam_calls import report as report
    from fetometry.api.mask_calls import demo as demo
    from fetometry.api.mask_calls import evaluate as evaluate
    from fetometry.api.mask_calls import segment as segment
    from fetometry.api.mask_calls import segment_files as segment_files
    from fetometry.api.mask_calls import sheet as sheet
    from fetometry.api.mask_calls import train as train
    from fetometry.api.serve_call import serve as serve
    from fetometry.learning.model_file import load_model as load_model
    from fetometry.learning.model_file import save_model as save_model
    from fetometry.scans.reader import read as read
    from fetometry.scans.reader import read_frames as read_frames

__version__ = "0.3.0.dev0"
_CALLS = {
    "api.audit_call": ("audit",),
    "api.biometry_calls": ("as_rows", "measure", "measure_each"),
    "api.exam_calls": ("forget", "open_review", "report"),
    "api.mask_calls": ("demo", "evaluate", "segment", "segment_files", "sheet", "train"),
    "api.serve_call": ("serve",),
    "scans.reader": ("read", "read_frames"),
    "learning.model_file": ("load_model", "save_model"),
}
_HOMES = {name: module for module, names in _CALLS.items() for name in names}
__all__ = ["FetometryError", *_HOMES]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> object:
    # NumPy and OpenCV load on first use, so that `fetometry --help` is quick.
    if name not in _HOMES:
        raise AttributeError(f"module 'fetometry' has no attribute '{name}'")
    return getattr(import_module(f"fetometry.{_HOMES[name]}"), name)
