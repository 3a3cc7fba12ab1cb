import os
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

import fetometry
from fetometry.store.store import Store
from tests.helpers import COMMAND, save, simulated

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-gpu",
]

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("FETOMETRY_NO_SKIPS") and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("FETOMETRY_DATA"):
        pytest.skip("needs real scans: set FETOMETRY_DATA to the folder with scans/ and dicom/")
    return Path(os.environ["FETOMETRY_DATA"]).resolve()


@pytest.fixture(scope="session")
def program():
    def find(name):
        path = shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
        return path or pytest.skip(f"needs the program {name}")

    return find


@pytest.fixture(scope="session")
def learned_model():
    scans = [simulated("sagittal", seed) for seed in (0, 1)]
    return fetometry.train([scan.pixels for scan in scans], [scan.mask for scan in scans])


@pytest.fixture(scope="module")
def browser(program):
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(*arguments):
            command = [*COMMAND, "review", "--no-browser", *map(str, arguments)]
            server = stack.enter_context(
                subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
            )
            stack.callback(server.terminate)
            return server, server.stdout.readline().strip()

        yield start


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def store(out):
    with Store(out) as opened:
        yield opened


@pytest.fixture
def exam(tmp_path):
    """A folder with a head, an abdomen, a femur and another view, and its scale table."""
    rows = ["file,mm_per_px"]
    for view in ("head", "abdomen", "femur", "other"):
        save(tmp_path / "scans" / f"{view}.png", simulated(view).pixels)
        rows.append(f"{view}.png,{simulated(view).mm_per_px}")
    (tmp_path / "scales.csv").write_text("\n".join(rows))
    return tmp_path / "scans", tmp_path / "scales.csv"


@pytest.fixture
def labelled(tmp_path):
    for seed in range(3):
        save(tmp_path / "images" / f"{seed}.png", simulated("sagittal", seed).pixels)
        save(tmp_path / "masks" / f"{seed}.png", simulated("sagittal", seed).mask)
    return tmp_path / "images", tmp_path / "masks"


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "fetometry-demo"
    fetometry.demo(folder)
    return folder
