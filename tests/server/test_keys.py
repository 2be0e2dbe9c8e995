import pytest

from tests.traces import stored_bytes

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")
KEYS = "/api/v1/keys"


def test_the_command_prints_only_the_key_which_is_never_stored(cli, server, db):
    secret = cli("keys", "create", "shop").out.strip()
    http = server.http(None)
    http.headers["Authorization"] = f"Bearer {secret}"

    assert [(it["name"], it["role"], it["secret"]) for it in http.get(KEYS).json()["items"]] == [
        ("shop", "operator", None)
    ]
    assert secret.encode() not in stored_bytes(db)
    assert cli("keys", "create", "shop").code == 1
    assert cli("keys", "revoke", "shop").code == 0
    assert http.get(KEYS).status_code == 401
    assert cli("keys", "list", "--json").json[0]["revoked_at"]


@both_databases
def test_a_key_never_makes_sees_or_revokes_a_wider_one(server, hw):
    wide, http = hw.keys.create("wide"), server.http(agent="shop", user="una")
    new = {"name": "new", "role": "operator"}

    made = http.post(KEYS, json=new).json()

    assert (made["agent"], made["user"], made["tenant"]) == ("shop", "una", "default")
    assert http.post(f"{KEYS}?agent=bank", json=new).status_code == 403
    assert http.post(f"{KEYS}?user=ivo", json=new).status_code == 403
    assert http.post(f"{KEYS}?agent=", json=new).status_code == 403
    assert server.http("agent").post(KEYS, json={"name": "up", "role": "read"}).status_code == 403
    assert [it["name"] for it in http.get(KEYS).json()["items"]] == ["test 0", "new"]
    assert http.delete(f"{KEYS}/{wide.id}").status_code == 404
    assert http.delete(f"{KEYS}/{made['id']}").status_code == 204


def test_a_new_keys_secret_is_not_kept_for_a_repeat(server, db):
    http = server.http()

    first, second = (
        http.post(KEYS, json={"name": "new", "role": "read"}, headers={"Idempotency-Key": "k"}) for _ in range(2)
    )

    assert second.status_code == 409
    assert first.json()["secret"].encode() not in stored_bytes(db)
