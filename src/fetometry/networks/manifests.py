"""The bundled weights. `weights/ID/` holds ONNX files, and the manifest that describes them.

An ID is the start of the files' SHA-256. `weights/defaults.json` names those that new work uses.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any, Literal

WEIGHTS = Path(__file__).parent.parent / "weights"
MANIFEST_FILE = "manifest.json"
DEFAULTS_FILE = "defaults.json"


@cache
def default_id(role: Literal["network", "encoder"]) -> str:
    return str(json.loads((WEIGHTS / DEFAULTS_FILE).read_bytes())[role])


def read_manifest(folder: Path) -> dict[str, Any]:
    return dict(json.loads((folder / MANIFEST_FILE).read_bytes()))


def bundled_ids(file: str) -> list[str]:
    """The IDs of the weights whose ONNX file has this name."""
    return [path.parent.name for path in WEIGHTS.glob(f"*/{file}")]
