"""The routes of the review page."""

import json
import logging
import threading
import webbrowser
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route

from fetometry.errors import FetometryError, NoSuchFrameError
from fetometry.learning.model import Model
from fetometry.pipeline.inputs import Inputs
from fetometry.reasons import Reason
from fetometry.review.background import Background
from fetometry.review.checking import Checking, catalogue_for_the_page
from fetometry.review.exams import Exams
from fetometry.review.guard import Guard
from fetometry.review.link import Link
from fetometry.review.patients import Patients
from fetometry.review.requests import BadRequestError, Json, StaleError, parsing
from fetometry.review.scans import Scans
from fetometry.review.teaching import Teaching
from fetometry.store.store import Store

STATIC = Path(__file__).parent / "static"
# Windows' registry may call a script plain text, which browsers refuse to run.
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css"}
_REPORT_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
)

logger = logging.getLogger(__name__)


def _endpoint(answer: Callable[..., Any]) -> Callable[[Request], Awaitable[Response]]:
    """Call `answer` with the path's numbers, and any body. Bytes are a PNG, and text a report."""

    async def respond(request: Request) -> Response:
        try:
            body = [_body(await request.body())] if request.method == "POST" else []
            result = await run_in_threadpool(answer, *request.path_params.values(), *body)
        except StaleError as error:
            return _refusal(str(error), 409)
        except (BadRequestError, NoSuchFrameError) as error:
            return _refusal(str(error), 400)
        except (FetometryError, OSError) as error:
            return _refusal(str(error), 422)
        except Exception as error:
            sentence = Reason.BUG.sentence(error=type(error).__name__)
            logger.debug("The traceback:", exc_info=True)
            logger.error("%s", sentence)
            return _refusal(sentence, 500)
        if isinstance(result, bytes):
            return Response(result, media_type="image/png")
        if isinstance(result, str):
            headers = {"Content-Security-Policy": _REPORT_POLICY}
            return HTMLResponse(result.encode(errors="replace"), headers=headers)
        return Response(json.dumps(result), media_type="application/json")

    return respond


def _body(content: bytes) -> Json:
    with parsing():
        body = json.loads(content)
    if not isinstance(body, dict):
        raise BadRequestError
    return body


def _refusal(message: str, status: int) -> Response:
    return Response(message.encode(errors="replace"), status, media_type="text/plain")


def create_app(
    link: Link,
    scans: Scans,
    exams: Exams,
    checking: Checking,
    teaching: Teaching,
    behind: Background,
) -> Guard:
    scan = "/scans/{number:int}/{place:int}"
    frame = "/teach/{number:int}/{frame:int}"
    answers: dict[tuple[str, str], Callable[..., Any]] = {
        ("GET", "/catalogue"): catalogue_for_the_page,
        ("GET", "/changes/{since:int}"): behind.changes,
        ("GET", "/pictures/{number:int}/{frame:int}/{margins:int}"): scans.picture,
        ("GET", scan): checking.detail,
        ("POST", f"{scan}/preview"): checking.detail,
        ("POST", f"{scan}/act"): checking.act,
        ("POST", f"{scan}/suggest"): checking.suggest,
        ("POST", "/exams/{number:int}/dates"): exams.set_dates,
        ("POST", "/exams/{number:int}/fetuses"): exams.set_count,
        ("POST", f"{scan}/fetus"): exams.assign,
        ("GET", "/exams/{number:int}/report"): exams.report,
        ("GET", "/teach"): teaching.state,
        ("POST", "/teach/names"): teaching.rename,
        ("POST", "/teach/remove"): teaching.remove,
        ("POST", "/teach/train"): lambda _: teaching.train(),
        ("POST", f"{frame}/view"): teaching.view,
        ("POST", f"{frame}/preview"): teaching.preview,
        ("POST", f"{frame}/act"): teaching.act,
    }
    routes = [
        Route(path, _endpoint(answer), methods=[method])
        for (method, path), answer in answers.items()
    ]
    files = [
        Route(f"/{file.name}", Response(file.read_bytes(), media_type=MEDIA_TYPES[file.suffix]))
        for file in STATIC.iterdir()
        if file.suffix in MEDIA_TYPES
    ]
    page = (STATIC / "index.html").read_text(encoding="utf-8").replace("{token}", link.token)
    app = Starlette(
        routes=[
            Route("/", lambda _: HTMLResponse(page)),
            Mount(f"/{link.token}/api", routes=routes),
            Mount(f"/{link.token}", routes=files),
        ]
    )
    return Guard(app, link)


class _Server(uvicorn.Server):
    """Calls `on_exit` at once on Ctrl-C, as it then waits for requests that may wait for the store."""

    def __init__(self, config: uvicorn.Config, on_exit: Callable[[], None]) -> None:
        super().__init__(config)
        self._on_exit = on_exit

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._on_exit()
        super().handle_exit(sig, frame)


def serve(
    link: Link,
    inputs: Inputs,
    store: Store,
    *,
    model: Model | None,
    options: Mapping[str, object],
    identify: bool,
    browser: bool,
) -> None:
    """Serve until interrupted."""
    scans = Scans(inputs)
    exams = Exams(scans, store, Patients(store, identify=identify))
    checking = Checking(scans, store, exams)
    teaching = Teaching(scans, store, model)
    behind = Background(scans, store, exams, checking, teaching)
    app = create_app(link, scans, exams, checking, teaching, behind)
    worker = threading.Thread(target=behind.work, args=(options,))
    worker.start()
    if browser:
        threading.Thread(target=webbrowser.open, args=(link.url,), daemon=True).start()
    # The access log would hold the token.
    config = uvicorn.Config(app, log_level="warning", access_log=False, lifespan="off", ws="none")
    try:
        with suppress(KeyboardInterrupt):
            _Server(config, store.database.stop_waiting).run([link.listener])
    finally:
        behind.stop()
        worker.join()
