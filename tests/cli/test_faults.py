"""A bug is not a damaged file, and `--verbose` shows where either arose."""

import os
import subprocess

import pytest

from tests.helpers import COMMAND, cli, json_lines

PLANT = """
import importlib
def planted(*arguments, **options):
    raise KeyError("planted")
setattr(importlib.import_module({module!r}), {name!r}, planted)
"""


def with_bug(tmp_path, module, name):
    (tmp_path / "sitecustomize.py").write_text(
        PLANT.format(module=f"fetometry.{module}", name=name)
    )
    return os.environ | {"PYTHONPATH": str(tmp_path)}


def verbose(*arguments, **options):
    command = [*COMMAND, *map(str, arguments), "--verbose"]
    return subprocess.run(command, capture_output=True, text=True, **options).stderr


@pytest.mark.parametrize("place", [("scans.scan", "to_8_bits"), ("biometry.measurer", "recognise")])
def test_a_bug_on_one_file_is_called_a_bug(exam, tmp_path, place):
    arguments = "measure", exam[0] / "head.png", "--format", "jsonl"
    done = cli(*arguments, status=1, env=with_bug(tmp_path, *place))
    (record,) = json_lines(done.stdout)
    assert (record["status"], record["reason_code"]) == ("failed", "bug")
    assert "export it again" not in done.stderr
    assert "in planted" in verbose(*arguments, env=with_bug(tmp_path, *place))


def test_a_bug_in_the_main_process_is_one_sentence(exam, tmp_path):
    env = with_bug(tmp_path, "pipeline.inputs", "_search")
    assert cli("measure", exam[0], status=1, env=env).stderr.startswith("A bug in fetometry")
    assert "in planted" in verbose("measure", exam[0], env=env)


def test_a_damaged_file_is_called_damaged(exam):
    path = exam[0] / "head.png"
    path.write_bytes(path.read_bytes()[:900])
    (record,) = json_lines(cli("measure", path, "--format", "jsonl", status=1).stdout)
    assert record["reason_code"] == "damaged"
    assert "PIL" in verbose("measure", path)
