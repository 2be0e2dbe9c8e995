"""`hardwon serve` as a process of its own."""

import json
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest

from tests.server.walking import every_call

pytestmark = pytest.mark.only_on("sqlite")

HARDWON = Path(sys.executable).with_name("hardwon")


def test_sigterm_finishes_the_request_in_flight_and_the_log_holds_no_key_or_text(server, hw, db, monkeypatch):
    monkeypatch.setenv("HARDWON_EMBEDDER", "none")
    monkeypatch.delenv("HARDWON_UPSTREAM", raising=False)
    key, body = server.key(), json.dumps({"text": "My boat is quokka"}).encode()
    calls = {call.name: call for call in every_call(server.app, server.http(), {"any": ["quokka"]})}
    command = [HARDWON, "serve", "--db", db, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            address = ("127.0.0.1", int(re.search(r"Listening on .*:(\d+)", process.stdout.readline())[1]))
            with httpx2.Client(base_url=f"http://127.0.0.1:{address[1]}", timeout=60) as http:
                http.get("/api/v1/memories?user=quokka", headers={"Authorization": "Bearer quokka"})
                http.headers["Authorization"] = f"Bearer {key}"
                for call in calls.values():
                    call.send(http)
                    http.request(call.method, call.path, json={"query": ["quokka"], "text": {"quokka": 1}})
                http.post("/graphql", json={"query": '{ quokka(boat: "quokka") }'})
            with socket.create_connection(address) as connection, connection.makefile("rb") as answer:
                connection.sendall(
                    b"POST /api/v1/memories?agent=late HTTP/1.1\r\nHost: here\r\nAuthorization: Bearer %b\r\n"
                    b"Expect: 100-continue\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
                    % (key.encode(), len(body))
                )
                assert b"100" in answer.readline()
                process.send_signal(signal.SIGTERM)
                wait_until_closed(address)
                connection.sendall(body)
                assert b"200 OK" in answer.read()
            log = process.communicate(timeout=60)[0]
        finally:
            process.kill()

    assert process.returncode == 0
    assert [it.text for it in hw.agent("late").memories.list()] == ["My boat is quokka"]
    assert not re.search(f"quokka|boat|{key}", log), log


def wait_until_closed(address):
    with suppress(ConnectionError):
        for _ in range(600):
            socket.create_connection(address).close()
            time.sleep(0.05)
        raise AssertionError("The server still takes connections.")


def test_a_port_that_is_taken_is_named(cli, server, monkeypatch):
    monkeypatch.setenv("HARDWON_EMBEDDER", "none")

    ran = cli("serve", "--port", server.url.rpartition(":")[2])

    assert (ran.code, "Choose another --host or --port" in ran.err) == (1, True)
