"""Run the real server in a thread."""

import asyncio
import socket
import ssl
import threading
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from itertools import count

import httpx2
import uvicorn

from hardwon import Hardwon
from hardwon.server.app import create_app
from hardwon.server.http.surfaces import Settings

# Loopback needs none, and loading them takes longer than a request.
_NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Running:
    def __init__(self, hardwon, app, url, cleanup):
        self.hardwon, self.app, self.url, self._cleanup = hardwon, app, url, cleanup
        self._numbers = count()

    def key(self, role="operator", *, tenant="default", **limits):
        return self.hardwon._as_tenant(tenant).keys.create(f"test {next(self._numbers)}", role=role, **limits).secret

    def http(self, role="operator", **limits):
        """A client with a new key of this role; with None, one with no key."""
        headers = {"Authorization": f"Bearer {self.key(role, **limits)}"} if role else {}
        return self._cleanup.enter_context(
            httpx2.Client(base_url=self.url, headers=headers, timeout=60, verify=_NO_CERTIFICATES)
        )


class _Prompt(uvicorn.Server):
    """Stops at once. Uvicorn's own sleeps twice on the way, for longer than most tests take."""

    def __init__(self, config):
        super().__init__(config)
        self.stopped = Future()

    async def main_loop(self):
        await self.on_tick(0)
        await asyncio.wrap_future(self.stopped)

    async def shutdown(self, sockets=None):
        for server in self.servers:
            server.close()
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await asyncio.gather(*self.server_state.tasks, return_exceptions=True)
        await self.lifespan.shutdown()


@contextmanager
def serving(hardwon, **settings):
    app = create_app(hardwon, chosen := Settings(**settings))
    server = _Prompt(uvicorn.Config(app, log_config=None, access_log=False, ws_max_size=chosen.max_body_bytes))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            with ExitStack() as cleanup:
                yield Running(hardwon, app, url, cleanup)
        finally:
            server.stopped.set_result(None)
            thread.join(30)


def serve_on(listener, db, **settings):
    """For a process of its own, until it is killed."""
    app = create_app(Hardwon(db, embedder=None), Settings(**settings))
    uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False)).run([listener])
