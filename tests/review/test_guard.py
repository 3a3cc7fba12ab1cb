import http.client
import json
from urllib.parse import urlsplit

from tests.helpers import wait_until


def test_only_its_own_page_with_the_token_gets_in(serve, exam, tmp_path):
    link = urlsplit(serve(exam[0], "-o", tmp_path / "out")[1])
    token = link.query.removeprefix("token=")

    def ask(path, body=None, **headers):
        connection = http.client.HTTPConnection(link.hostname, link.port, timeout=30)
        connection.request("POST" if body else "GET", path, body, headers)
        reply = connection.getresponse()
        content = reply.read()
        connection.close()
        assert "default-src 'self'" in reply.headers["Content-Security-Policy"]
        return reply.status, content

    wait_until(lambda: json.loads(ask(f"/{token}/api/changes/0")[1])["done"] == 4)
    assert (link.hostname, ask(f"/?{link.query}")[0], ask(f"/{token}/api/pictures/0/0/0")[0]) == (
        "127.0.0.1",
        200,
        200,
    )
    for path in ("/", "/?token=wrong", "/%C3%A9/app.js", "/api/changes/0", f"/app.js?{link.query}"):
        assert ask(path)[0] == 403
    assert ask(f"/?{link.query}", Host=f"example.test:{link.port}")[0] == 403
    for origin in ("http://example.test", "null", "http://127.0.0.1:1"):
        assert ask(f"/{token}/api/scans/0/0/act", "null", Origin=origin)[0] == 403
    for path in (
        "../server.py",
        "%2e%2e/server.py",
        "api/pictures/99/0/0",
        "api/pictures/0/5/0",
        "api/pictures/-1/0/0",
    ):
        assert ask(f"/{token}/{path}")[0] in (400, 404)
    for body in ("{", "{}", "[1]"):
        assert ask(f"/{token}/api/scans/0/0/act", body)[0] == 400
    assert not any(row["review"] for row in json.loads(ask(f"/{token}/api/changes/0")[1])["rows"])
