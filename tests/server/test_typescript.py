import os
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.only_on("sqlite")

EXAMPLE = Path(__file__).parents[2] / "examples" / "typescript"


@pytest.mark.skipif(not (EXAMPLE / "node_modules").is_dir(), reason="Run `npm install` in examples/typescript first.")
def test_the_example_type_checks_against_the_openapi_file_and_runs(server, hw, tmp_path):
    folder = shutil.copytree(EXAMPLE, tmp_path / "example", ignore=shutil.ignore_patterns("node_modules", "dist"))
    (folder / "node_modules").symlink_to(EXAMPLE / "node_modules")
    (folder / "openapi.json").write_bytes(server.http(None).get("/openapi.json").content)
    settings = {"HARDWON_URL": server.url, "HARDWON_API_KEY": server.key("agent"), "NO_UPDATE_NOTIFIER": "1"}

    for script in ("types", "start"):
        ran = subprocess.run(
            ["npm", "run", script], cwd=folder, env=os.environ | settings, capture_output=True, text=True, timeout=300
        )
        assert ran.returncode == 0, ran.stdout + ran.stderr

    (lesson,) = hw.agent("writer").lessons.list(user="una")
    assert f"added: {lesson.text}" in ran.stdout
    assert "broken: " in ran.stdout
