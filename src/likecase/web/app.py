"""The application, and the server that runs it on loopback."""

import asyncio
import mimetypes
import socket
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError
from threadpoolctl import threadpool_limits

from likecase.collection import Collection
from likecase.errors import LikecaseError, UnreadableError, UsageError
from likecase.parallel import CORES
from likecase.web import api, api_cases, outputs
from likecase.web.guard import Guard
from likecase.web.settings import UPLOAD_FILES, Settings
from likecase.web.state import ServerState

STATIC = Path(__file__).with_name("static")
SWEEP_SECONDS = 30
PROBLEMS = {
    400: "The body cannot be parsed.",
    401: "The token is missing or wrong.",
    403: "The Host or the Origin is foreign.",
    404: "There is no such case or upload.",
    409: "The collection cannot do that as it now is.",
    413: "The request is too large.",
    422: "An option is wrong, or the upload cannot be read.",
}


def create_app(collection: Collection, settings: Settings) -> FastAPI:
    app = FastAPI(
        title="likecase",
        summary="Show it an image, get the most similar earlier cases and their diagnoses.",
        version=version("likecase"),
        openapi_url="/api/openapi.json",
        docs_url=None,  # Both of these load their scripts from another site.
        redoc_url=None,
        redirect_slashes=False,  # Behind a TLS proxy it would redirect to http://.
        form_limits={"max_files": UPLOAD_FILES},
        # Wherever OpenTelemetry is set up, it would export addresses, and so the link's token.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        lifespan=_lifespan,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.server = ServerState(collection, settings)
    app.add_middleware(Guard, settings=settings)
    if settings.origins:  # Outside the guard, since a browser's preflight carries no token.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.origins,
            allow_methods=["GET", "POST", "PUT", "DELETE"],
            allow_headers=["authorization", "content-type"],
            allow_private_network=True,
        )
    problems: dict[int | str, dict[str, Any]] = {
        status: {"model": outputs.Problem, "description": text} for status, text in PROBLEMS.items()
    }
    token = Depends(HTTPBearer(auto_error=False))  # Only described: Guard checks it.
    for router in (api.router, api_cases.router):
        app.include_router(router, prefix="/api", dependencies=[token], responses=problems)
    for kind in (LikecaseError, RequestValidationError, ValidationError):
        app.add_exception_handler(kind, _explained)
    # Some systems call a script plain text, which a browser then refuses to run.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/static", StaticFiles(directory=STATIC))
    app.get("/", include_in_schema=False, name="page")(lambda: FileResponse(STATIC / "index.html"))
    return app


def listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError:
        raise LikecaseError(
            f"Port {port} is taken or not allowed. Name another with --port, or 0 for any free one."
        ) from None
    # Else a reply's body waits 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def server(app: FastAPI) -> uvicorn.Server:
    """Without an access log, which would hold the token."""
    config = uvicorn.Config(
        app,
        access_log=False,
        log_level="error",
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=3,
    )
    return uvicorn.Server(config)


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    state: ServerState = app.state.server

    async def sweep() -> None:
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            state.expire()

    threading.Thread(target=state.warm_up).start()
    sweeping = asyncio.create_task(sweep())
    # Requests share the cores, and a product split among busy cores waits for the slowest.
    with threadpool_limits(max(1, CORES // 4), "blas"):
        yield
    sweeping.cancel()


async def _explained(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError | ValidationError):
        faults = [f"{'.'.join(map(str, one['loc']))}: {one['msg']}." for one in error.errors()]
        status, text = 422, " ".join(faults[:5])
    else:
        status = 422 if isinstance(error, UsageError | UnreadableError) else 409
        folder = request.app.state.server.collection.folder.absolute()
        text = str(error).replace(str(folder), "the collection")
    text = (text[:1].upper() + text[1:]).encode(errors="replace").decode()
    return JSONResponse({"detail": text}, status)
