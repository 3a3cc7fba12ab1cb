import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.helpers import COMMAND, cli

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RELEASED = ROOT / "tests/stored/version-1-examples.md"
# What the changelog tells users of that release to change.
UPGRADE_STEPS = {"model.left_out_dice": "model.left_out_scores"}


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.fixture(scope="module")
def after_demo(tmp_path_factory, demo_folder):
    folder = tmp_path_factory.mktemp("docs")
    demo_folder.copy(folder / "fetometry-demo")
    return folder


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "sh")], ids=lambda page: page.name
)
def test_commands_run(page, after_demo):
    run_commands(page, after_demo)


def test_the_examples_of_release_0_1_0_still_run(demo_folder, tmp_path, monkeypatch):
    demo_folder.copy(tmp_path / "fetometry-demo")
    run_commands(RELEASED, tmp_path)
    monkeypatch.chdir(tmp_path)
    code = "".join(blocks(RELEASED, "python"))
    for old, new in UPGRADE_STEPS.items():
        code = code.replace(old, new)
    names = {}
    exec(code, names)
    assert names["hc"].unit == "mm"


def run_commands(page, after_demo):
    lines = "".join(blocks(page, "sh")).splitlines()
    for program, *arguments in filter(None, (shlex.split(line, comments=True) for line in lines)):
        assert program == "fetometry"
        if arguments[0] != "review":
            assert cli(*arguments, cwd=after_demo).stdout
            continue
        with subprocess.Popen(
            [*COMMAND, *arguments, "--no-browser"], cwd=after_demo, stdout=subprocess.PIPE
        ) as server:
            link = server.stdout.readline()
            server.terminate()
        assert b"/?token=" in link


def test_python_examples_run(after_demo, monkeypatch):
    monkeypatch.chdir(after_demo)
    names = {}
    exec("".join(blocks(ROOT / "docs/python.md", "python")), names)
    assert names["hc"].unit == "mm"
    assert not names["corrected"].mask[names["strokes"] < 0].any()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(
        r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]
