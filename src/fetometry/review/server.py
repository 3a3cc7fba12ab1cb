"""The routes of the review page."""

import json
import logging
import threading
import webbrowser
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from fetometry.errors import FetometryError, NoSuchFrameError
from fetometry.pipeline.inputs import Inputs
from fetometry.reasons import Reason
from fetometry.review.checking import Checking, catalogue_for_the_page
from fetometry.review.guard import Guard
from fetometry.review.link import Link
from fetometry.review.teaching import Teaching
from fetometry.segmentation.model import Model
from fetometry.store.store import Store

STATIC = Path(__file__).parent / "static"

logger = logging.getLogger(__name__)


def _endpoint(answer: Callable[..., Any]) -> Callable[[Request], Awaitable[Response]]:
    """Call `answer` with the path's numbers, and the body if there is one. Bytes are a PNG."""

    async def respond(request: Request) -> Response:
        try:
            body = [json.loads(await request.body())] if request.method == "POST" else []
            result = await run_in_threadpool(answer, *request.path_params.values(), *body)
        except (FetometryError, OSError) as error:
            return _refusal(str(error), 400 if isinstance(error, NoSuchFrameError) else 422)
        except (LookupError, TypeError, ValueError):
            logger.debug("A request was refused:", exc_info=True)
            return _refusal("There is no such scan, or the request is malformed.", 400)
        except Exception as error:
            logger.debug("The traceback:", exc_info=True)
            return _refusal(Reason.BUG.sentence(error=type(error).__name__), 500)
        if isinstance(result, bytes):
            return Response(result, media_type="image/png")
        return Response(json.dumps(result), media_type="application/json")

    return respond


def _refusal(message: str, status: int) -> Response:
    return Response(message.encode(errors="replace"), status, media_type="text/plain")


def create_app(link: Link, checking: Checking, teaching: Teaching) -> Guard:
    scan = "/scans/{index:int}/{panel:int}"
    answers: dict[tuple[str, str], Callable[..., Any]] = {
        ("GET", "/catalogue"): catalogue_for_the_page,
        ("GET", "/changes/{since:int}"): checking.changes,
        ("GET", "/pictures/{index:int}/{frame:int}/{margins:int}"): lambda i, f, m: (
            checking.picture(i, f, margins=bool(m))
        ),
        ("GET", scan): lambda i, p: checking.detail((i, p)),
        ("POST", f"{scan}/preview"): lambda i, p, draft: checking.detail(
            (i, p), checking.decision((i, p), draft)
        ),
        ("POST", f"{scan}/decision"): lambda i, p, draft: checking.decide((i, p), draft),
        ("POST", f"{scan}/suggest"): lambda i, p, body: checking.suggest(
            (i, p), body["view"], body["frame"]
        ),
        ("GET", "/teach"): teaching.state,
        ("POST", "/teach/train"): lambda _: teaching.train(),
        ("POST", "/teach/{index:int}/marginals"): teaching.marginals,
        ("POST", "/teach/{index:int}/accept"): teaching.accept,
        ("POST", "/teach/{index:int}/withdraw"): lambda i, body: teaching.withdraw(
            i, int(body["frame"])
        ),
    }
    routes = [
        Route(path, _endpoint(answer), methods=[method])
        for (method, path), answer in answers.items()
    ]
    page = (STATIC / "index.html").read_text(encoding="utf-8").replace("{token}", link.token)
    app = Starlette(
        routes=[
            Route("/", lambda _: HTMLResponse(page)),
            Mount(f"/{link.token}/api", routes=routes),
            Mount(f"/{link.token}", StaticFiles(directory=STATIC)),
        ]
    )
    return Guard(app, link)


def serve(
    link: Link,
    inputs: Inputs,
    store: Store,
    *,
    model: Model | None,
    options: Mapping[str, object],
    browser: bool,
) -> None:
    """Serve until interrupted."""
    checking = Checking(inputs, store)
    app = create_app(link, checking, Teaching(inputs, store, checking.scan, model))
    worker = threading.Thread(target=checking.work, args=(options,))
    worker.start()
    if browser:
        threading.Thread(target=webbrowser.open, args=(link.url,), daemon=True).start()
    # The access log would hold the token.
    config = uvicorn.Config(app, log_level="warning", access_log=False, lifespan="off", ws="none")
    try:
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([link.listener])
    finally:
        checking.stop()
        worker.join()
