"""What differs on Windows and in other builds of OpenCV, as far as it can be shown elsewhere."""

import http.client
import ntpath
import os
import sys
from urllib.parse import urlsplit

import cv2
import pytest

import fetometry
from fetometry.pipeline import inputs
from fetometry.workers import pool
from tests.helpers import cli


def test_inputs_on_two_drives_keep_their_drives_apart(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "path", ntpath)
        root = inputs.common_root([r"C:\scans", r"D:\scans"])
        names = [inputs.name_below(root, each) for each in (r"C:\scans\a.png", r"\\nas\us\a.png")]
        shared = inputs.common_root([r"C:\scans\a", r"c:\scans\b"])
    assert (names, shared) == (["C/scans/a.png", "nas/us/a.png"], r"C:\scans")


def test_windows_gets_no_more_workers_than_it_can_wait_for(monkeypatch):
    monkeypatch.setattr(pool, "process_pool", lambda count, *_: pool.Executor())
    monkeypatch.setattr(sys, "platform", "win32")
    with pool.Workers(96).started(1000) as (_, count):
        assert count == 61


def test_scripts_are_served_as_scripts_whatever_the_system_says(serve, exam, tmp_path, monkeypatch):
    spoiler = "import mimetypes; mimetypes.add_type('text/plain', '.js')"
    (tmp_path / "sitecustomize.py").write_text(spoiler)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    link = urlsplit(serve(exam[0], "-o", tmp_path / "out")[1])
    connection = http.client.HTTPConnection(link.hostname, link.port, timeout=30)
    connection.request("GET", f"/{link.query.removeprefix('token=')}/app.js")
    kind = connection.getresponse().headers["Content-Type"]
    connection.close()
    assert kind.startswith("text/javascript")


def test_with_no_ffmpeg_a_video_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(cv2.videoio_registry, "hasBackend", lambda _: False)
    (tmp_path / "a.mp4").write_bytes(b"\0\0\0\x08ftyp")
    with pytest.raises(fetometry.FetometryError, match="cannot read video"):
        fetometry.read(tmp_path / "a.mp4")


def test_no_crf_says_when_it_changes_nothing(exam, tmp_path):
    done = cli("segment", exam[0] / "head.png", "-o", tmp_path / "out", "--no-crf")
    assert "--no-crf changes nothing" in done.stderr
