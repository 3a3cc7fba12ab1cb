import pytest


def watched(page):
    faults = []
    page.on("pageerror", faults.append)
    page.on(
        "request",
        lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url),
    )
    yield page
    page.close()
    assert not faults


@pytest.fixture
def page(browser):
    yield from watched(browser.new_page(viewport={"width": 1366, "height": 768}))


@pytest.fixture
def tablet(browser):
    upright = {"width": 768, "height": 1024}
    yield from watched(browser.new_page(viewport=upright, has_touch=True, is_mobile=True))
