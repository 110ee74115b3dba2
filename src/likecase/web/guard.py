"""What every request must pass before any of its body is read, and what every reply carries."""

import re
import secrets
from asyncio import CancelledError

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from likecase.web.settings import JSON_BYTES, Settings

LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")
UPLOADING = ("/api/uploads", "/api/uploads/each", "/api/search/file")
HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "cache-control": "no-store",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        request, received = HTTPConnection(scope), 0

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            self._check_size(request, received)
            return message

        async def stamping(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        try:
            self._check_sender(request)
            self._check_token(request)
            length = request.headers.get("content-length", "")
            self._check_size(request, int(length) if length.isdecimal() else 0)
            await self._app(scope, counting, stamping)
        except HTTPException as refusal:
            reply = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            await reply(scope, receive, stamping)
        except CancelledError:  # By uvicorn, which would print a traceback for each request.
            await JSONResponse({"detail": "The server is stopping."}, 503)(scope, receive, stamping)

    def _check_sender(self, request: HTTPConnection) -> None:
        headers, public = request.headers, self._settings.public_host
        host = headers.get("host", "").lower()
        if not (LOOPBACK.fullmatch(host) or host == public):
            raise HTTPException(403, "This server does not go by that name. See --public-url.")
        if headers.get("origin") in self._settings.origins:
            return
        own = [None, *([f"https://{public}"] if public else [])]
        own += [] if host == public else [f"http://{host}"]
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if headers.get("origin") not in own or (is_foreign and request.scope["path"] != "/"):
            raise HTTPException(403, "Requests from other sites are refused. See --allow-origin.")

    def _check_token(self, request: HTTPConnection) -> None:
        """Never from a cookie, which a browser would also send to every other port of the host."""
        if request.scope["path"] == "/" or request.scope["path"].startswith("/static/"):
            return  # The package's own files, which must load before they can send the token.
        offered = re.sub(r"(?i)^bearer +", "", request.headers.get("authorization", ""))
        offered = offered or request.query_params.get("token", "")
        if not secrets.compare_digest(offered.encode(), self._settings.token.encode()):
            raise HTTPException(
                401,
                "The token is missing or out of date. Open the link that `likecase serve` printed.",
                {"www-authenticate": "Bearer"},
            )

    def _check_size(self, request: HTTPConnection, size: int) -> None:
        is_upload = request.scope["path"] in UPLOADING
        most = self._settings.upload_megabytes * 2**20 if is_upload else JSON_BYTES
        if size > most:
            raise HTTPException(413, f"That is larger than the limit of {most >> 20:,} MB.")
