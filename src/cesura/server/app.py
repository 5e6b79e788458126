"""The application, its guards, and the server on this machine's loopback address."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.runtime.progress import log
from cesura.server import pages
from cesura.server.archive import Archive

_LOOPBACK = "127.0.0.1"
_PACKAGE = Path(__file__).parents[1]
_STATIC = {
    name: _PACKAGE / "reports" / "templates" / name for name in ("base.css", "player.css", "player.js")
}
_STATIC |= {path.name: path for path in (_PACKAGE / "server" / "static").iterdir()}
# A page loads only what this server sends, and no other site may frame or embed any of it.
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "media-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def _application(archive: Archive) -> Starlette:
    routes = {
        "/": pages.recordings,
        "/search": pages.results,
        "/recording": pages.transcript,
        "/summary": pages.summary,
        "/tile": pages.tile,
        "/audio": pages.audio,
        "/static/{name}": _static,
    }
    app = Starlette(
        routes=[Route(path, endpoint) for path, endpoint in routes.items()],
        # Otherwise a site could point its own name at this machine, and read the archive.
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=[_LOOPBACK, "localhost"])],
        exception_handlers={HTTPException: _trouble, CesuraError: _trouble},
    )
    app.state.archive = archive
    return app


def server_for(archive: Archive) -> uvicorn.Server:
    app, headers = _application(archive), list(_HEADERS.items())
    return uvicorn.Server(
        uvicorn.Config(app, headers=headers, log_level="warning", lifespan="off", ws="none")
    )


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise CesuraError(f"port {port} cannot be used ({error.strerror}); give another as --port") from error


def serve(index: PathLike, port: int, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `announce` gets the address, once a browser can connect to it."""
    archive = Archive(index)
    with listen(port) as listener, suppress(KeyboardInterrupt):
        threading.Thread(target=archive.warm_up, daemon=True).start()
        announce(f"http://{_LOOPBACK}:{listener.getsockname()[1]}/")
        server_for(archive).run([listener])


def _static(request: Request) -> Response:
    if path := _STATIC.get(request.path_params["name"]):
        return FileResponse(path)
    raise HTTPException(404)


def _trouble(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return pages.render(request, "trouble.html", error.status_code, message=error.detail)
    log.warning("%s", error)
    return pages.render(request, "trouble.html", 500, message=str(error))
