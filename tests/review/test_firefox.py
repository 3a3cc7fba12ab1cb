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

ENTER = "\ue006"
# It asks a proxy that is not there for anything but the page.
OFFLINE = {
    "network.proxy.type": 1,
    "network.proxy.socks": "127.0.0.1",
    "network.proxy.socks_port": 9,
}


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
        self.perform(
            "key", [pause, {"type": "keyDown", "value": key}, {"type": "keyUp", "value": key}]
        )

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


def test_checking_and_teaching(firefox, serve, exam, tmp_path):
    out = tmp_path / "out"
    link = serve(exam[0], "-o", out, "--scale-table", exam[1])[1]
    firefox.ask("browsingContext.navigate", context=firefox.context, url=link, wait="complete")
    wait_until(
        lambda: (firefox.text("#tally"), firefox.text("#name")) == ("0 of 4 done", "abdomen.png")
    )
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

    firefox.drag("#mode-teach", (400, 270))
    firefox.drag("#image", (300, 200), (500, 200), (500, 350), (300, 350), (300, 200))
    assert firefox.value("mask.getContext('2d').getImageData(400, 270, 1, 1).data[3]") > 0
    firefox.press(ENTER)
    assert read_labels(out / "taught/masks/head.png")[270, 400] == 1
