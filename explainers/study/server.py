"""The participants' server. It serves only the study page and that page's API."""

import contextlib
import hashlib
import json
import logging
from collections.abc import Callable

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from explainers.core.errors import ExplainError
from explainers.study import page
from explainers.study.errors import StorageError, StudyError
from explainers.study.plans import arm_names
from explainers.study.screens import Screens
from explainers.study.service import ParticipantService

_LARGEST_REQUEST = 500_000
_HEADERS = {
    "Cache-Control": "no-store",
    # The URL contains the participant's id.
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}
_LOG = logging.getLogger(__name__)


def application(service: ParticipantService) -> Starlette:
    def home(_: Request) -> Response:
        # If the database is down, the page is still needed: it tells the visitor to try again.
        with contextlib.suppress(StorageError):
            service.refresh()
        html, policy = page.live(service.screens, _key(service.repository.study.salt))
        return HTMLResponse(html, headers=_HEADERS | {"Content-Security-Policy": policy})

    async def call(request: Request) -> Response:
        try:
            return _json(await run_in_threadpool(service.call, await _body(request)), 200)
        except StudyError as error:
            return _json({"problem": str(error)}, 400)
        except StorageError as error:
            _LOG.error("%s The participant is asked to try again.", error)
            return _json({}, 503)

    app = Starlette(routes=[Route("/", home), Route("/call", call, methods=["POST"])])
    app.router.redirect_slashes = False
    return app


def preview_application(latest: Callable[[], Screens]) -> Starlette:
    """A server for the preview, which stores nothing. `?arm=2` shows the second arm."""

    def home(request: Request) -> Response:
        try:
            screens = latest()
        except ExplainError as error:
            return PlainTextResponse(str(error), 409, _HEADERS)
        arms = {str(arm + 1): arm for arm in range(len(arm_names(screens.design)))}
        arm = arms.get(request.query_params.get("arm", ""), 0)
        return HTMLResponse(page.preview(screens, arm), headers=_HEADERS)

    return Starlette(routes=[Route("/", home)])


def run(app: Starlette, host: str, port: int) -> None:
    import uvicorn

    # An access log would hold IP addresses, and recruitment ids too.
    uvicorn.run(
        app,
        host=host,
        port=port,
        access_log=False,
        log_level="error",
        server_header=False,
        ws="none",
    )


def _key(salt: str) -> str:
    return hashlib.sha256(salt.encode()).hexdigest()[:12]


async def _body(request: Request) -> object:
    # Blocks cross-site requests: this content type needs a CORS preflight, which is never granted.
    if request.headers.get("content-type", "").partition(";")[0] != "application/json":
        raise StudyError("The request must be sent as application/json.")
    body = b""
    try:
        async for chunk in request.stream():
            if len(body := body + chunk) > _LARGEST_REQUEST:
                raise StudyError("This answer is too long.")
        return json.loads(body)
    except (ValueError, RecursionError, ClientDisconnect) as error:
        raise StudyError("The request is not valid JSON.") from error


def _json(content: object, status: int) -> Response:
    return Response(json.dumps(content), status, _HEADERS, "application/json")
