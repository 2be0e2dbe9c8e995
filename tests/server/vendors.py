"""The vendors' real SDKs, pointed at the test's own server and at nothing else."""

import os

import pytest
from dakera import DakeraClient
from sqlalchemy import func, select, true

from hardwon.store.schema import metadata

for name in [name for name in os.environ if name.startswith("PAPR_")]:
    del os.environ[name]
os.environ.update(PAPR_ONDEVICE_PROCESSING="false", PAPR_ENABLE_METRICS="false", PAPR_LOG_LEVEL="ERROR")


@pytest.fixture
def dakera(server, monkeypatch):
    """Makes a client with a new key."""
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("NETRC", os.devnull)

    def connect(role="operator", **limits):
        client = DakeraClient(server.url, api_key=server.key(role, **limits), max_retries=1, timeout=60)
        return server._cleanup.enter_context(client)

    return connect


@pytest.fixture
def papr(server):
    """Makes a client with a new key."""
    from papr_memory import DefaultHttpxClient, Papr

    def connect(role="operator", **limits):
        client = Papr(
            base_url=server.url,
            x_api_key=server.key(role, **limits),
            max_retries=0,
            http_client=DefaultHttpxClient(trust_env=False, follow_redirects=False),
            _strict_response_validation=True,
        )
        return server._cleanup.enter_context(client)

    return connect


def add(client, content, user=None, **fields):
    """Add a memory through Papr's SDK."""
    scope = {"external_user_id": user} if user else {}
    return client.memory.add(content=content, metadata=fields, **scope).data[0].memory_id


def rows_of(hardwon, user=None):
    """The tables that have rows, or rows of this user, with their number."""
    with hardwon._database.read() as connection:
        counts = {
            name: connection.scalar(
                select(func.count()).select_from(table).where(table.c.user == user if user else true())
            )
            for name, table in metadata.tables.items()
            if "user" in table.c
        }
    return {name: count for name, count in counts.items() if count}
