"""Scratch PostgreSQL servers and databases.

`python -m tests.postgres COMMAND...` starts a server from the `initdb` on PATH, and runs the command against it.
"""

import os
import secrets
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import psycopg

from hardwon.store.engine.database import Database
from tests.waiting import until

VARIABLE = "HARDWON_TEST_POSTGRES"
HOW = "no PostgreSQL: with its programs and pgvector on PATH, run `uv run python -m tests.postgres pytest -n auto`"
PGBOUNCER = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")
# These give up only what a power cut would need.
QUICK = {"fsync": "off", "full_page_writes": "off"}
# PostgreSQL refuses to run as root.
_OWNER = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None


class Cluster:
    """A server of our own on a loopback port, which may be stopped and started."""

    def __init__(self, folder, settings):
        self.data, self.password = Path(folder, "data"), secrets.token_hex(8)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"postgresql://postgres:{self.password}@127.0.0.1:{self.port}/postgres"
        (password := Path(folder, "password")).write_text(self.password)
        if _OWNER:
            shutil.chown(folder, _OWNER)
        # A locale that does not sort by bytes, as most servers have.
        locale = ("--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-US")
        self._run("initdb", "--no-sync", "--username=postgres", "--auth=scram-sha-256", f"--pwfile={password}", *locale)
        settings = {"port": self.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": "", **settings}
        with (self.data / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())

    def start(self):
        self._run("pg_ctl", "start", "--wait", f"--log={self.data / 'log'}")

    def stop(self):
        """With no checkpoint, as in a crash."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def _run(self, program, *arguments):
        command = [shutil.which(program) or program, f"--pgdata={self.data}", *arguments]
        subprocess.run(command, user=_OWNER, cwd=self.data.parent, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def cluster(*, inside=None, **settings):
    with TemporaryDirectory(prefix="hardwon-postgres-", dir=inside) as folder:
        server = Cluster(folder, settings)
        server.start()
        try:
            yield server
        finally:
            if (server.data / "postmaster.pid").exists():
                server.stop()


@contextmanager
def pooler(url):
    """The same URL by way of a PgBouncer of our own, which gives each transaction the next of its sessions."""
    server = urlsplit(url)
    with TemporaryDirectory(prefix="hardwon-pooler-") as folder:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        Path(folder, "users").write_text(f'"{server.username}" "{server.password}"\n')
        Path(folder, "settings").write_text(
            f"[databases]\n* = host={server.hostname} port={server.port}\n[pgbouncer]\npool_mode = transaction\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nserver_round_robin = 1\n"
            f"auth_type = scram-sha-256\nauth_file = {folder}/users\n"
        )
        if _OWNER:
            shutil.chown(folder, _OWNER)
        with subprocess.Popen([PGBOUNCER, "--quiet", f"{folder}/settings"], user=_OWNER) as running:
            try:
                until(lambda: _is_listening(port))
                yield server._replace(netloc=f"{server.username}:{server.password}@127.0.0.1:{port}").geturl()
            finally:
                running.kill()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Databases:
    """Makes and drops databases on a server. It touches no other."""

    def __init__(self, url):
        self._url, self._connection = urlsplit(url), psycopg.connect(url, autocommit=True)
        self._template = self._create("template0")
        Database(self._url_of(self._template)).close()

    @contextmanager
    def scratch(self, *, bare=False):
        name = self._create("template0" if bare else self._template)
        try:
            yield self._url_of(name)
        finally:
            self._drop(name)

    def close(self):
        self._drop(self._template)
        self._connection.close()

    def _create(self, template):
        name = f"hardwon_test_{secrets.token_hex(6)}"
        self._connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return name

    def _drop(self, name):
        self._connection.execute(f"DROP DATABASE {name} WITH (FORCE)")

    def _url_of(self, name):
        return self._url._replace(path=f"/{name}").geturl()


def _memory():
    """A database is made in half the time there, and a commit waits for no disk. A container may have too little."""
    return "/dev/shm" if Path("/dev/shm").is_dir() and shutil.disk_usage("/dev/shm").free > 4 * 2**30 else None


if __name__ == "__main__":
    with (
        cluster(inside=_memory(), **QUICK, max_connections=300, autovacuum="off", jit="off") as running,
        TemporaryDirectory(dir=_memory()) as scratch,
    ):
        # The tests' own servers run as another user.
        Path(scratch).chmod(0o1777)
        settings = {VARIABLE: running.url, "TMPDIR": scratch}
        sys.exit(subprocess.run(sys.argv[1:], env=os.environ | settings).returncode)
