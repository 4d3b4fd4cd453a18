"""Serve the page, and a WebSocket for each tab, to this computer alone."""

import asyncio
import json
import socket
from collections.abc import Callable
from pathlib import Path

from aiohttp import WSMsgType, web
from aiohttp.typedefs import Handler

from rosenblatt.playground.session import Session
from rosenblatt.playground.uploads import MOST_BYTES

_LOOPBACK, _USUAL_PORT = "127.0.0.1", 1958
_STATIC = Path(__file__).with_name("static")
# The system's own table of types is wrong about scripts on some computers.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_TABS = web.AppKey("tabs", set[web.WebSocketResponse])


def listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        message = f"Cannot use port {port}: {error.strerror}. Choose another --port."
        raise ValueError(message) from None


def application(port: int) -> web.Application:
    hosts = {f"{name}:{port}".removesuffix(":80") for name in (_LOOPBACK, "localhost")}

    @web.middleware
    async def only_this_page(request: web.Request, handler: Handler) -> web.StreamResponse:
        # Another site may open a socket to us, or point a name of its own at this address.
        host = request.headers.get("Host")
        if host not in hosts or request.headers.get("Origin") not in (None, f"http://{host}"):
            raise web.HTTPForbidden(text="The playground answers only its own page.")
        return await handler(request)

    app = web.Application(middlewares=[only_this_page])
    app[_TABS] = set()
    app.router.add_get("/socket", _converse)
    app.router.add_get("/{name:[a-z.]*}", _send_file)
    app.on_shutdown.append(_close_tabs)
    return app


def serve(listener: socket.socket, announce: Callable[[str], None]) -> None:
    """Serve until Ctrl-C. `announce` is given the address, once it answers."""
    port = listener.getsockname()[1]
    web.run_app(
        application(port),
        sock=listener,
        access_log=None,
        shutdown_timeout=1,
        print=lambda _: announce(f"http://{_LOOPBACK}:{port}/"),
    )


async def _send_file(request: web.Request) -> web.StreamResponse:
    path = _STATIC / (request.match_info["name"] or "index.html")
    if path.suffix not in _TYPES:
        raise web.HTTPNotFound
    kind = {"Content-Type": f"{_TYPES[path.suffix]}; charset=utf-8"}
    return web.FileResponse(path, headers=_HEADERS | kind)


async def _converse(request: web.Request) -> web.StreamResponse:
    tab = web.WebSocketResponse(max_msg_size=MOST_BYTES * 3 // 2, compress=False)
    await tab.prepare(request)
    request.app[_TABS].add(tab)
    try:
        session = await asyncio.to_thread(Session)
        await tab.send_json(session.greeting())
        async for message in tab:
            if message.type is WSMsgType.TEXT:
                await tab.send_str(await asyncio.to_thread(_reply, session, message.data))
    except ConnectionError:  # the tab was closed while its frame was being made
        pass
    finally:
        request.app[_TABS].discard(tab)
    return tab


def _reply(session: Session, text: str) -> str:
    try:
        request = json.loads(text)
    except ValueError:
        request = None
    return json.dumps(session.answer(request), allow_nan=False)


async def _close_tabs(app: web.Application) -> None:
    await asyncio.gather(*(tab.close() for tab in app[_TABS]))
