"""Run the server until it is told to stop."""

import gc
import logging
import signal
import socket
from collections.abc import Callable

import uvicorn

from hardwon.api.hardwon import Hardwon
from hardwon.api.internal.agents import load_embedder
from hardwon.records.errors import InputError
from hardwon.server.app import create_app
from hardwon.server.http import browsers
from hardwon.server.http.failures import log
from hardwon.server.http.surfaces import Settings

_GRACE_SECONDS = 60


def run(
    hardwon: Hardwon, settings: Settings, *, host: str, port: int, on_listening: Callable[[str], None] | None = None
) -> None:
    """On SIGTERM or Ctrl+C, the requests in flight finish first. `on_listening` is told the URL, in the log's place."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)
    app = create_app(hardwon, settings)
    # Load the embedder now: a failed download should stop the start, not the first request.
    load_embedder(hardwon.agent())
    # The access log is off, since addresses name users.
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        ws_max_size=settings.max_body_bytes,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = uvicorn.Server(config)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from error
    # Connections inherit it. asyncio sets it only on sockets of its own making.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # uvicorn raises the signal again when it has stopped, which would kill the process with its database open.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, server.handle_exit)
    # What has been imported lives for ever. Going through it would stall requests at each full collection.
    gc.freeze()
    url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    (on_listening or _announce)(url)
    server.run(sockets=[listener])


def _announce(url: str) -> None:
    log.info("Listening on %s", url)
    log.info("The dashboard is at %s%s. Sign in with a key from `hardwon keys create NAME`.", url, browsers.PREFIX)
