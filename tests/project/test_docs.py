import re
import subprocess
import sys

import pytest
from helpers import REPOSITORY

PLACES = ["README.md", "CHANGELOG.md", "docs/**/*.md", "benchmarks/*.md", "plugin/*.md"]
PAGES = [page for place in PLACES for page in sorted(REPOSITORY.glob(place))]
EXAMPLES = [
    pytest.param(*example, id=page.stem)
    for page in PAGES
    for example in re.findall(r"```python\n([^`]*(?:`[^`]+)*)```\n\n```text\n([^`]*)```", page.read_text())
]


def test_the_command_page_matches_the_help():
    subprocess.run([sys.executable, REPOSITORY / "tools/make_command_page.py", "--check"], check=True)


def test_the_readmes_python_runs(tmp_path):
    code = re.search(r"(?s)```python\n(.*?)```", PAGES[0].read_text())[1]
    command = [sys.executable, "-X", "utf8", "-c", code]  # on Windows, Python would print to a pipe in a code page
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "ABANDONED: It prints a blank line." in done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(REPOSITORY).as_posix())
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]


@pytest.mark.parametrize(("code", "output"), EXAMPLES)
def test_a_python_example_prints_what_the_page_shows(code, output, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert capsys.readouterr().out == output


def test_the_examples_use_commands_and_options_that_exist():
    reference = dict(re.findall(r"(?s)\n## (\w+)\n\n```text(.*?)```", (REPOSITORY / "docs/commands.md").read_text()))
    text = "\n".join(page.read_text() for page in PAGES)
    for command, rest in re.findall(r"(?m)(?:^|`|\$ |&& )contexa ([a-z]+)\b([^`&#\n]*)", text):
        options = re.findall(r" (--[a-z-]+)", re.sub(r'".*?"| -- .*', "", rest))
        assert set(options) <= set(re.findall(r"--[a-z-]+", reference[command])), command + rest
