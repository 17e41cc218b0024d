"""The manual's examples run, in order, each page in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|bash)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def script(page):
    """Return a page's blocks as one program, whose tracebacks give the page's own line numbers."""
    text, steps = page.read_text(encoding="utf-8"), []
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if language == "python":
            padded = "\n" * text.count("\n", 0, block.start(2)) + code
            steps.append(f"exec(compile({padded!r}, {str(page)!r}, 'exec'))")
        elif page.name != "README.md":  # its commands install the project and run these tests
            command = ["bash", "-euo", "pipefail", "-c", code]
            steps.append(f"__import__('subprocess').run({command!r}, check=True)")
    return "\n".join(steps)


def run(page, folder):
    environment = {k: v for k, v in os.environ.items() if k != "ROOTGUIDED_DATA"}
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment |= {"PYTHONPATH": str(ROOT), "MPLBACKEND": "agg"}
    command = [sys.executable, "-c", script(page)]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("page", list(filter(script, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    result = run(page, tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("broken", ["```python\nassert x == 2\n```", "```bash\nfalse\ntrue\n```"])
def test_a_broken_example_fails(broken, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```python\nx = 1\n```\n```python\nprint(x)\n```\n{broken}\n")
    result = run(page, tmp_path)
    assert (result.returncode, result.stdout) == (1, "1\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]+)", BLOCK.sub("", page.read_text(encoding="utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []
