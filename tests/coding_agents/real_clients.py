"""Run a real client against a scripted model. This file is run as a script, in a sandbox that has no network."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path


def converse(client, project, prompt, commands):
    """The last request that the model got, as text. Only the project's parent folder can be written to."""
    scratch = str(project.parent)
    sandbox = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", scratch, scratch]
    script = [sys.executable, __file__, client, prompt, *commands]
    command = [*sandbox, "--unshare-net", "--unshare-pid", "--die-with-parent", "--chdir", str(project), *script]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=120).stdout


def _claude(command, number):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    if command:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": command})}
    usage = {"input_tokens": 1, "output_tokens": 1}
    yield (
        "message_start",
        {"message": {"id": f"m{number}", "role": "assistant", "model": "m", "content": [], "usage": usage}},
    )
    yield "content_block_start", {"index": 0, "content_block": block}
    yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    yield "message_delta", {"delta": {"stop_reason": "tool_use" if command else "end_turn"}, "usage": usage}
    yield "message_stop", {}


def _codex(command, number):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    if command:
        code = f"text(await tools.exec_command({json.dumps({'cmd': command})}))"
        item = {"type": "custom_tool_call", "call_id": f"c{number}", "name": "exec", "input": code}
    yield "response.output_item.done", {"item": item}
    yield "response.completed", {"response": {"id": f"r{number}"}}


def _client(client, url):
    if client == "claude":
        program = Path(find_spec("claude_agent_sdk").origin).with_name("_bundled") / "claude"
        return [program, "--print", "--allowedTools=Bash"]
    program = Path(find_spec("codex_cli_bin").origin).with_name("bin") / "codex"
    trusting = ["--trust", "--dangerously-bypass-hook-trust", "--dangerously-bypass-approvals-and-sandbox"]
    provider = f'model_providers.m={{name="m",base_url="{url}/v1",wire_api="responses"}}'
    settings = [provider, "model_provider=m", "features.plugins=false", "analytics.enabled=false"]
    return [program, "exec", *trusting, *(f"--config={it}" for it in settings)]


def _main(client, prompt, *commands):
    heard = []

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            heard.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            command = commands[len(heard) - 1] if len(heard) <= len(commands) else None
            for name, fields in (_claude if client == "claude" else _codex)(command, len(heard)):
                self.wfile.write(f"event: {name}\ndata: {json.dumps({'type': name, **fields})}\n\n".encode())

    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url, scratch = f"http://127.0.0.1:{server.server_port}", str(Path.cwd().parent)
    wanted = ("PATH", "HOME", "PYTHONPATH", "HARDWON_", "HF_H", "XDG_CACHE_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME")
    env = {name: value for name, value in os.environ.items() if name.startswith(wanted)}
    env |= {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "none", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    env |= {"TMPDIR": scratch, "CLAUDE_CODE_TMPDIR": scratch}
    Path(env["CODEX_HOME"]).mkdir(exist_ok=True)
    subprocess.run([*_client(client, url), prompt], env=env, check=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    print(json.dumps(heard[-1], ensure_ascii=False))


if __name__ == "__main__":
    _main(*sys.argv[1:])
