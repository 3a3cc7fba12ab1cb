import hashlib
import os
from pathlib import Path

import fetometry
from fetometry.networks.manifests import WEIGHTS, default_id
from tests.helpers import cli

SPY = """
import os, sys
def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        with open(os.environ["SPY_LOG"], "a") as log:
            print(os.environ.get("ORT_DISABLE_TELEMETRY"), file=log)
    if event == "socket.connect":
        raise SystemExit("a connection was opened")
sys.addaudithook(watch)
"""


def test_telemetry_is_off_before_every_import_and_nothing_connects(tmp_path, exam):
    (tmp_path / "sitecustomize.py").write_text(SPY)
    spied = {
        "PYTHONPATH": str(tmp_path),
        "SPY_LOG": str(tmp_path / "log"),
        "ORT_DISABLE_TELEMETRY": "0",
    }
    cli("measure", exam[0], "--jobs", 2, env=os.environ | spied)
    assert set((tmp_path / "log").read_text().split()) == {"1"}


def test_only_one_module_imports_onnx_runtime():
    sources = Path(fetometry.__file__).parent.rglob("*.py")
    assert [
        path.name for path in sources if "import onnxruntime" in path.read_text(encoding="utf-8")
    ] == ["runtime.py"]


def test_each_set_of_weights_is_small_and_lies_under_its_own_hash():
    folders = [path.parent for path in WEIGHTS.glob("*/manifest.json")]
    assert {default_id("network"), default_id("encoder")} <= {folder.name for folder in folders}
    for folder in folders:
        weights = b"".join(path.read_bytes() for path in sorted(folder.glob("*.onnx")))
        assert hashlib.sha256(weights).hexdigest().startswith(folder.name)
        assert len(weights) < 12e6
