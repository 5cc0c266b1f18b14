import os
import shutil
import subprocess
import sys
import tomllib
import venv
import zlib

import pytest
from helpers import REPOSITORY, installed_once


def downloaded_requirements():
    """A folder with what Contexa needs to be built and run. Reading a registry's lists is most of an install."""
    declared = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))
    requirements = declared["build-system"]["requires"] + declared["project"]["dependencies"]

    def download(folder):
        subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "-w", folder, *requirements], check=True)

    return installed_once(f"wheels-{zlib.crc32(repr([sys.version, requirements]).encode()):08x}", download)


@pytest.mark.slow
@pytest.mark.posix("it needs git, a package registry and the layout of a POSIX environment")
def test_a_wheel_built_from_a_git_url_installs_and_runs_the_demo_outside_the_checkout(tmp_path, monkeypatch):
    def run(*command, cwd=tmp_path):
        return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout

    project = tmp_path / "project"
    shutil.copytree(REPOSITORY / "src", project / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md", "LICENSE", "NOTICE", ".gitattributes":
        shutil.copy(REPOSITORY / name, project)
    run("git", "init", "--quiet", cwd=project)
    run("git", "add", ".", cwd=project)
    run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "All", cwd=project)
    venv.create(tmp_path / "venv")
    pip = sys.executable, "-m", "pip", "--quiet", "--python", tmp_path / "venv"
    wheels = downloaded_requirements()
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_COMPILE", "0")  # unlike the option, this also holds for what pip builds with
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    run(*pip, "install", "--no-index", "--find-links", wheels, f"git+{project.as_uri()}")  # pip builds the wheel

    assert "Contexa stopped this call" in run(tmp_path / "venv/bin/contexa", "demo")
    usage = subprocess.run([tmp_path / "venv/bin/contexa-hook.py"], capture_output=True, text=True, check=True)
    assert usage.stderr.startswith("Usage: contexa-hook")
    (installed,) = tmp_path.glob("venv/lib/*/site-packages/contexa")
    for name in "_web/static/style.css", "_web/templates/base.html", "_clients/plugins.js", "py.typed":
        assert (installed / name).exists()
    assert not (installed.parent / "psycopg").exists()
    run(*pip, "uninstall", "--yes", "contexa")
    assert not (tmp_path / "venv/bin/contexa").exists()
