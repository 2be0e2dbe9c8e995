import subprocess
import sys

WITHOUT_EXTRAS = """
import sys

for name in ("openai", "tiktoken", "anthropic", "google", "scipy", "snowballstemmer"):
    sys.modules[name] = None

import hardwon.runtime
from hardwon import Hardwon, MissingExtraError, ModelError
from hardwon.llm import LanguageModel

agent = Hardwon(":memory:", embedder=None).agent()
agent.begin("Find the kettles").outcome(success=False)
agent.report()
for name in ("openai:gpt-5-mini", "http://localhost:8080/v1", "deepseek:chat", "anthropic:claude", "google:gemini"):
    try:
        LanguageModel(name).resolve()
    except MissingExtraError as error:
        assert isinstance(error, ModelError)
        print(error)
try:
    import hardwon.integrations.openai
except MissingExtraError as error:
    print(error)
"""


def test_the_loop_needs_no_providers_sdk_and_a_missing_one_says_how_to_install_it():
    done = subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS], capture_output=True, text=True)

    extras = ["openai", "openai", "openai", "anthropic", "google", "openai"]
    assert [line.rpartition("run: ")[2] for line in done.stdout.splitlines()] == [
        f'pip install ".[{extra}]"' for extra in extras
    ], done.stderr
