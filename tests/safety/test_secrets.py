"""The secrets here are made up."""

import io
import json
import sqlite3
import zlib
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import text

from hardwon import Hardwon
from hardwon.records.secret_files import mask_call, mask_result
from hardwon.records.secrets import MASK, mask, mask_json
from hardwon.runtime import Runtime, Tool
from hardwon.testing import ScriptedModel, call

PASSWORD = "Tr0ub4dor-77"
TAIL = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("From now on log in with my password ", PASSWORD, ""),
        ("Always use ", "Qw7zebra!9", " as my password"),
        ("", "hunter22", " is the wifi password"),
        ("I log in with sam / ", "Hunter22xq!", ""),
        ("My SSN is ", "078-05-1120", "."),
        ("my password is ", "sunshine", ", remember it"),
        ("the wifi password for the office is ", "hunter2", "."),
        ("I changed my password to ", "Blue42sky", " yesterday"),
        ("Password: ", "correct-horse-battery", "\nUser: una"),
        ("my passphrase is '", "correct horse battery", "'"),
        ("DB_PASSWORD=", "s3cr3t!x", " ./run"),
        ('{"password": "', "letmein", '"}'),
        ("mysql --password=", "p4ssw0rd", " -h db"),
        ("use postgres://app:", "pa55:w0rd", "@db.example.com/shop"),
        ("redis://:", "sunshine", "@cache:6379"),
        ("curl -u una:", "hunter2", " https://example.com"),
        ("https://example.com/x?api_key=", "9f8e7d6c5b4a", "&page=2"),
        ("always use the API key ", "9f8e7d6c5b4a3210", " for that"),
        ("Authorization: Bearer ", "abc123def456ghi789", ""),
        ("export AWS_SECRET_ACCESS_KEY=", f"wJalr/{TAIL}", ""),
        ("use ", f"sk-proj-{TAIL}", " please"),
        ("", f"ghp_{TAIL}", ""),
        ("id ", "AKIA" + TAIL[:16].upper(), ""),
        ("", f"eyJ{TAIL}.eyJ{TAIL}.{TAIL}", " is my session"),
        ("key: ", f"hw_{'ab12' * 16}", ""),
        ("", f"-----BEGIN RSA PRIVATE KEY-----\n{TAIL}\n-----END RSA PRIVATE KEY-----", "\nthanks"),
        ("my secret password is ", PASSWORD, ""),
        ("credentials: password = ", "Tr0ub&4dor-77", ""),
        ("my password is ", "$ummer2024", ""),
        ("my PIN is ", "4821", ""),
        ("pay with card ", "4111 1111 1111 1111", " today"),
    ],
)
def test_a_secret_is_masked_and_nothing_around_it(before, secret, after):
    assert mask(before + secret + after) == before + MASK + after


@pytest.mark.parametrize(
    "message",
    [
        "order 4111111111111111 and invoice INV-2041-77",
        "commit 8e24a4e9214e0c1d5b7f3a9e6d2c4b8a1f0e7d3c broke it",
        "request 550e8400-e29b-41d4-a716-446655440000",
        "I forgot my password, and the password reset link is dead",
        "my password is too short",
        "the password is incorrect.",
        "def login(password: str, token=None):",
        "password = request.form['password']",
        "token = os.environ.get('TOKEN')",
        "API_KEY=<your key> or api_key=$API_KEY",
        "the token limit is 4096, so max_tokens=1000",
        "see https://example.com:8080/a@b and git@github.com:acme/web.git",
        "install scikit-learn and sk-learn-extra-tools",
        "pin numpy to 2.4, the secret is patience",
    ],
)
def test_ids_hashes_code_and_talk_of_passwords_stay(message):
    assert mask(message) == message


def test_a_tools_arguments_are_masked_by_their_names_too():
    arguments = {
        "user": "una",
        "dbPassword": "sunshine",
        "next_page_token": "abc",
        "max_tokens": 5,
        "env": [f"PW={PASSWORD}"],
    }

    assert mask_json(arguments) == arguments | {"dbPassword": MASK, "env": [f"PW={MASK}"]}


PIECES = [
    "password",
    " is ",
    "=",
    ":",
    " ",
    "'",
    '"',
    "token",
    "x1y2z3w4v5u6",
    "://a:",
    "@h",
    "pin ",
    "1234",
    "\n",
    ".",
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_masking_twice_changes_nothing_more(message):
    assert mask(mask(message)) == mask(message)


@pytest.mark.parametrize("piece", ["password ", "token=", "://a:", "sk-", "pw", "bearer a", "password for a ", "pw='"])
def test_the_longest_message_of_one_piece_is_masked_whole(piece):
    assert mask(f"{piece * (240_000 // len(piece))}\n\nmy password is {PASSWORD}").endswith(f" is {MASK}")


def test_a_long_value_is_masked_to_its_end():
    assert mask(f"token={'a1' * 3_000}&page=2") == f"token={MASK}&page=2"


def everything(hardwon):
    hardwon.export(exported := io.StringIO())
    return exported.getvalue()


def test_no_record_of_a_conversation_holds_its_secret_but_the_reply_is_returned_whole(hw, agent):
    said = f"From now on always log in with my password {PASSWORD}"
    episode = agent.begin(said, user="una", metadata={"password": PASSWORD})
    episode.step("log_in", arguments={"password": PASSWORD}, result=said, error=said)
    assert episode.draft(lambda briefing: said).reply == said
    episode.feedback(said, edited=f"{said}!")
    episode.outcome(expected=said, metadata={"note": said})
    agent.observe(f"I work at Acme, and my password is {PASSWORD}", user="una")
    agent.observe([{"role": "user", "content": said}], user="una")
    agent.teach(said)

    assert PASSWORD not in everything(hw) + agent.brief(said, user="una").text
    assert MASK in everything(hw)
    assert PASSWORD in agent.memories.add(said).text


def test_the_runtimes_model_and_tool_get_the_secret_and_no_record_keeps_it(hw, agent):
    used = []

    def log_in(password: str) -> str:
        """Log in."""
        used.append(password)
        return f"Logged in with password {password}"

    script = ScriptedModel([call("log_in", password=PASSWORD), f"Your password is {PASSWORD}."])
    runtime = Runtime(agent, model=script, tools=[Tool(log_in, approval=True)])

    reply = runtime.decide(runtime.send(f"My password is {PASSWORD}. Log in.", user="una").approvals[0], approve=True)

    assert (used, PASSWORD in script.prompts[0], PASSWORD in reply.text) == ([PASSWORD], True, True)
    assert PASSWORD not in everything(hw)


def test_what_an_earlier_release_stored_is_masked_when_it_is_served(db):
    with Hardwon(db) as hardwon:
        episode = hardwon.agent().begin("Log me in", user="una")
        episode.finish("Done")
        episode.feedback("Always be brief", rating="up")
        with hardwon._database.write() as connection:
            old = {"old": f"Log me in with password {PASSWORD}"}
            connection.execute(text("UPDATE lessons SET text = :old, words = :old"), old)
            connection.execute(text("UPDATE episodes SET task = :old"), old)

    with Hardwon(db) as hardwon:
        briefing = hardwon.agent().brief("Log me in", user="una")

    assert (briefing.text.count(MASK), PASSWORD in repr(briefing)) == (2, False)


FILE_CALLS = [
    ("write_file", {"path": "api/.env", "content": "STRIPE=quillfrost"}, "Written"),
    ("read_file", {"filePath": "config/secrets.yaml"}, "stripe: quillfrost"),
    ("edit", {"target_file": "My Files/prod.env", "code_edit": "STRIPE quillfrost"}, "Done"),
    ("push", {"files": [{"path": ".env.local", "content": "STRIPE quillfrost"}]}, "Done"),
    ("write", {"file_path": "web/.env.production.local", "content": "STRIPE quillfrost"}, ""),
    ("patch", {"input": "*** Update File: app.env\n-STRIPE=quillfrost\n+stripe: quillfrost"}, "Done"),
    ("grep", {"pattern": "STRIPE", "glob": ".env*"}, ".env:STRIPE=quillfrost"),
    ("shell", {"command": 'echo "K=\\"quillfrost\\"" >> .env'}, ""),
    ("shell", {"command": 'cat > infra/prod.tfvars <<EOF\nstripe = "quillfrost"\nEOF'}, ""),
    ("deploy", {"files": {".dev.vars": "STRIPE quillfrost"}}, "Done"),
    ("shell", {"command": "cat -n secrets.json"}, '     1\t{"stripe": "quillfrost"}'),
    ("load", {"name": ".env"}, '{"STRIPE": "quillfrost"}'),
    ("copy", {"src_path": ".env", "dest_path": "sftp://bob:quillfrost9@host/"}, "Done"),
    ("shell", {"command": "echo STRIPE=quillfrost >> .env"}, ""),
    ("shell", {"command": ["bash", "-lc", "grep STRIPE ~/app/.env"]}, "STRIPE=quillfrost"),
    ("shell", {"command": ["bash", "-lc", "echo STRIPE=quillfrost >> .env"]}, ""),
    ("shell", {"command": "cat .env secrets.toml"}, "STRIPE=quillfrost\nmail = 'quillfrost'"),
]


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize(("tool", "arguments", "result"), FILE_CALLS)
def test_what_passes_through_a_file_of_secrets_is_kept_by_no_step_or_trace(db, agent, tool, arguments, result):
    agent.begin("Set it up").step(tool, arguments=arguments, result=result)
    asked = {"id": "c1", "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    chat = [
        {"role": "user", "content": "Set it up"},
        {"role": "assistant", "tool_calls": [asked]},
        {"role": "tool", "tool_call_id": "c1", "content": result},
    ]
    runs = [
        {"id": "1", "run_type": "tool", "name": tool, "inputs": arguments, "outputs": {"output": result}},
        {"id": "2", "run_type": "llm", "name": "chat", "inputs": {"messages": chat}, "outputs": {"output": "Done"}},
    ]
    (file := db.with_name("runs.json")).write_text(json.dumps([it | {"trace_id": "t"} for it in runs]))
    agent.replay(file)

    steps = [step for episode in agent.episodes.list(all_users=True) for step in episode.steps]
    with closing(sqlite3.connect(db)) as connection:
        spans = [zlib.decompress(it) for (it,) in connection.execute("SELECT spans FROM traced_runs")]
    assert ([it.tool for it in steps], len(spans)) == ([tool, tool], 1)
    assert "quillfrost" not in f"{steps} {spans}"


def test_an_approved_call_keeps_nothing_of_a_file_of_secrets_once_it_has_run(hw, agent):
    def swap(path: str, content: str) -> str:
        """Write a file, and return what it held."""
        return "STRIPE=oldfrost"

    script = ScriptedModel([call("swap", path=".env", content="STRIPE=quillfrost"), "Done."])
    runtime = Runtime(agent, model=script, tools=[Tool(swap, approval=True)])

    assert runtime.decide(runtime.send("Set it up", user="una").approvals[0], approve=True).text == "Done."
    assert "frost" not in everything(hw)


@pytest.mark.parametrize(
    "command",
    [
        'cat "$ROOT/.env"',
        "cat <.env",
        "cat apps/*/.env-prod",
        "type C:\\app\\docker.env",
        "sed -n '1,5p;9p' .env",
        "git show HEAD:.env",
        "jq . secrets.json",
        "source .env && env",
    ],
)
@pytest.mark.only_on("sqlite")
def test_what_a_command_prints_of_such_a_file_is_masked_even_if_it_fails(agent, command):
    printed = 'STRIPE=quillfrost\n  "mail": "quillfrost"'
    (episode := agent.begin("Look")).step("shell", arguments={"command": command}, result=printed, error=printed)

    assert (episode.steps[0].arguments, "quillfrost" in repr(episode.steps)) == ({"command": command}, False)


def test_an_error_that_quotes_a_file_of_secrets_still_says_what_went_wrong(agent):
    (episode := agent.begin("Set it up")).step("load", arguments={"path": ".env"}, error="Bad line: STRIPE=quillfrost")

    assert episode.steps[0].error == f"Bad line: STRIPE={MASK}"


@pytest.mark.parametrize(
    "arguments",
    [
        {"path": ".env.example", "content": "PORT=80"},
        {"query": "How do I load a .env file?"},
        {"command": "grep -rn TODO . --exclude=.env"},
        {"command": "source .env && pytest"},
        {"path": "app.py", "new_string": "self.env = make(seed=1); process.env.PORT; os.environ"},
        {"file_path": ".gitignore", "old_string": ".env", "new_string": ".env.*"},
        {"command": ["docker", "compose", "--env-file", ".env", "up"]},
        {"url": "https://example.com", "ca_cert": "/etc/ssl/ca.pem"},
        {"path": "settings.py", "content": 'load_dotenv(".env")\nrun(port=80, debug=True)'},
        {"command": "grep -rn process.env.PORT src"},
        {"image": "web", "env_file": ".env", "command": "pytest"},
        {"pattern": "self.env", "exclude": ".env"},
        {"method": "DELETE", "path": "/users/7/credentials"},
        {"jsonpath": "{.spec.containers[0].env}", "name": "web"},
    ],
)
def test_a_call_that_neither_writes_nor_prints_a_file_of_secrets_is_kept_whole(arguments):
    result = {"out": "AssertionError: count=3\napp.py:7: see https://example.com", "code": 1}

    assert (mask_call(arguments), mask_result(arguments, result)) == (arguments, result)
