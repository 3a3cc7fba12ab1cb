"""The main flows in Firefox, which Playwright cannot drive unpatched, so by WebDriver BiDi."""

import json
import subprocess
from itertools import count

import numpy as np
import pytest
from websockets.sync.client import connect

from fetometry.labels.legend import read_labels
from tests.helpers import simulated, wait_until
from tests.review.driving import GLANCE_MS, stored

ENTER, CONTROL = "\ue006", "\ue009"
# It asks a proxy that is not there for anything but the page.
OFFLINE = {
    "network.proxy.type": 1,
    "network.proxy.socks": "127.0.0.1",
    "network.proxy.socks_port": 9,
}


def strokes(keys):
    return [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]


class Firefox:
    def __init__(self, socket):
        self.socket, self.ids = socket, count(1)
        self.ask("session.new", capabilities={})
        self.context = self.ask("browsingContext.create", type="tab")["context"]

    def ask(self, method, **parameters):
        number = next(self.ids)
        self.socket.send(json.dumps({"id": number, "method": method, "params": parameters}))
        while (reply := json.loads(self.socket.recv(60))).get("id") != number:
            pass
        assert reply["type"] == "success", reply
        return reply["result"]

    def value(self, expression):
        text = f"JSON.stringify({expression} ?? null)"
        found = self.ask(
            "script.evaluate", expression=text, target={"context": self.context}, awaitPromise=False
        )
        return json.loads(found["result"]["value"])

    def text(self, selector):
        return self.value(f"document.querySelector('{selector}')?.textContent")

    def perform(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self.ask("input.performActions", context=self.context, actions=[source])
        wait_until(lambda: self.value("document.body.getAttribute('aria-busy')") == "false")

    def press(self, key):
        pause = {"type": "pause", "duration": GLANCE_MS}
        self.perform("key", [pause, *strokes(key)])

    def type(self, text):
        """Key by key, over what the focused box held."""
        down, up = strokes(CONTROL)
        self.perform("key", [down, *strokes("a"), up, *strokes(text)])
        assert self.value("document.activeElement.value") == text

    def click(self, selector):
        self.value(f"document.querySelector('{selector}').scrollIntoView({{block: 'nearest'}})")
        self.drag(selector, (400, 270))

    def drag(self, selector, *points):
        """Through points in the pixels of an 800x540 scan that filled the element."""
        box = self.value(f"document.querySelector('{selector}').getBoundingClientRect()")
        places = np.multiply(points, (box["width"] / 800, box["height"] / 540)) + (
            box["x"],
            box["y"],
        )
        first, *rest = (
            {"type": "pointerMove", "x": x, "y": y} for x, y in places.round().astype(int).tolist()
        )
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self.perform("pointer", [first, down, *rest, up])


@pytest.fixture
def firefox(program, tmp_path):
    profile = tmp_path / "profile"
    profile.mkdir()
    preferences = OFFLINE | {"network.proxy.socks_remote_dns": True}
    lines = (
        f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
        for name, value in preferences.items()
    )
    (profile / "user.js").write_text("".join(lines))
    command = [
        program("firefox-esr"),
        "--headless",
        "--profile",
        profile,
        "--remote-debugging-port",
        "0",
    ]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            address = next(line.split()[-1] for line in process.stderr if "BiDi listening" in line)
            with connect(f"{address}/session", proxy=None) as socket:
                yield Firefox(socket)
        finally:
            process.kill()


@pytest.fixture
def out(firefox, serve, exam, tmp_path):
    """The output folder of the exam that Firefox shows."""
    out = tmp_path / "out"
    link = serve(exam[0], "-o", out, "--scale-table", exam[1])[1]
    firefox.ask("browsingContext.navigate", context=firefox.context, url=link, wait="complete")
    wait_until(
        lambda: (firefox.text("#tally"), firefox.text("#name")) == ("0 of 4 done", "abdomen.png")
    )
    return out


def test_checking_and_teaching(firefox, out):
    firefox.press("r")
    end, other = simulated("femur").calipers
    firefox.drag("#image", end, end + 0.1 * (end - other))
    firefox.press(ENTER)
    firefox.press(ENTER)
    firefox.press("z")
    records = stored(out)
    assert [record.review for record in records.values()] == ["rejected", "corrected", None, None]
    femur = records["femur.png"]
    assert femur.measurements["FL"].value == pytest.approx(
        1.1 * femur.automatic["FL"].value, rel=0.02
    )
    assert "Weight" in firefox.text("#figures")

    firefox.click("#mode-teach")
    firefox.drag("#image", (300, 200), (500, 200), (500, 350), (300, 350), (300, 200))
    assert firefox.value("mask.getContext('2d').getImageData(400, 270, 1, 1).data[3]") > 0
    firefox.press(ENTER)
    assert read_labels(out / "taught/masks/head.png")[270, 400] == 1


def test_every_box_takes_typing(firefox, out):
    firefox.press("/")
    firefox.type("femur")
    firefox.press(ENTER)
    assert firefox.text("#name") == "femur.png"
    for name, text in (("scan_date", "20 March 2026"), ("lmp", "2025-11-01")):
        firefox.click(f"#{name}")
        firefox.type(text)
        firefox.press(ENTER)
    assert "19+6" in firefox.text("#figures")

    firefox.press("s")
    firefox.drag("#image", (20, 100), (20, 300))
    wait_until(lambda: firefox.value("document.activeElement.id") == "ruler-mm")
    firefox.type("4 cm")
    firefox.press(ENTER)
    wait_until(lambda: "ruler" in firefox.text("#scale"))

    firefox.click("#mode-teach")
    firefox.click(".class input")
    firefox.type("femur shaft")
    firefox.press(ENTER)
    firefox.click("#add-class")
    assert firefox.value("document.querySelector('.class input').value") == "femur shaft"
    assert not any(record.review for record in stored(out).values())
