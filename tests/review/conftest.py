import subprocess
from contextlib import ExitStack

import pytest

from tests.helpers import COMMAND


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
def page(browser):
    page, faults = browser.new_page(viewport={"width": 1366, "height": 768}), []
    page.on("pageerror", faults.append)
    page.on(
        "request",
        lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url),
    )
    yield page
    page.close()
    assert not faults
