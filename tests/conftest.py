import compileall
import gc
import json
import os
import subprocess
import sys
import venv

import pytest
from helpers import CLIENT_FOLDER_VARIABLES, REPOSITORY, away_from_home, installed_once
from hypothesis import HealthCheck, settings
from postgres_server import running_postgres
from real_clients import modules_of

from contexa import GCCWorkspace
from contexa._store.files import journal

EXAMPLES = 10 if os.name == "nt" else 100  # under Wine, each look at a file is a call to another process
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=EXAMPLES,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch, tmp_path_factory):
    """Each test has a data folder of its own, which is made only if it is used."""
    for name in [name for name in os.environ if name.startswith("CONTEXA_") or name in CLIENT_FOLDER_VARIABLES]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("CONTEXA_HOME", str(tmp_path_factory.getbasetemp() / f"data-{os.urandom(6).hex()}"))


@pytest.fixture(autouse=True)
def _no_file_is_replaced_while_open(monkeypatch):
    """On Windows that fails, and the next call finishes the change, so no other assertion would notice."""

    def warn(message):
        assert "WinError" not in message
        real(message)

    real = journal.warn
    monkeypatch.setattr(journal, "warn", warn)


@pytest.fixture(autouse=True)
def _own_state_folder(_no_outside_settings, monkeypatch, tmp_path_factory):
    """Or a session that one test switches off would be off for every later one with its id."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / f"state-{os.urandom(6).hex()}"))


@pytest.fixture
def files(tmp_path):
    """A workspace in files, for tests that look at them."""
    workspace = GCCWorkspace(tmp_path)
    workspace.init("Ship the parser")
    return workspace


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture
def store_url(postgres):
    return f"{postgres.url}?workspace={os.urandom(6).hex()}"


@pytest.fixture(params=["files", "postgres"])
def ws(request, tmp_path):
    """A workspace on each store in turn."""
    url = request.getfixturevalue("store_url") if request.param == "postgres" else None
    workspace = GCCWorkspace(tmp_path, store=url)
    workspace.init("Ship the parser")
    if url:
        request.getfixturevalue("monkeypatch").setenv("CONTEXA_STORE", url)
    return workspace


@pytest.fixture
def cli(tmp_path):
    def run(*arguments, input=b"", code=0, cwd=tmp_path, env=None):
        done = subprocess.run(
            [sys.executable, "-m", "contexa", *map(str, arguments)],
            input=input,
            capture_output=True,
            cwd=cwd,
            env={**os.environ, **away_from_home(), **(env or {})},
            timeout=120,
        )
        done.out, done.err = done.stdout.decode(), done.stderr.decode()
        assert "Traceback" not in done.err
        assert done.returncode == code, done.err
        return done

    run.json = lambda *arguments, **options: json.loads(run(*arguments, "--json", **options).out)
    return run


@pytest.fixture(scope="session")
def node_modules():
    """The real coding agents and the official TypeScript MCP client, at the versions in support/package.json."""
    return modules_of("claude-code")


@pytest.fixture(scope="session")
def old_python():
    """An interpreter whose `contexa` is 1.1.2."""

    def install(folder):
        venv.create(folder, with_pip=True, clear=True)
        subprocess.run([folder / "bin/python", "-m", "pip", "install", "-q", "contexa==1.1.2"], check=True, cwd=folder)

    return installed_once(f"contexa-1.1.2-on-3.{sys.version_info.minor}", install) / "bin/python"


def pytest_configure(config):
    os.environ["CONTEXA_HOME"] = os.path.join(away_from_home().get("HOME", ""), "data")  # for fixtures of wider scope
    config.addinivalue_line("markers", "clients: needs the larger real clients, so only `make clients` runs it")
    config.addinivalue_line("markers", "posix(reason): cannot run on Windows, for this reason")
    if not hasattr(config, "workerinput"):
        # Under PYTHONDONTWRITEBYTECODE, each of the thousands of processes that tests start would compile it anew.
        compileall.compile_dir(REPOSITORY / "src", quiet=1)


def pytest_collection_finish():
    """The frameworks that tests import are a million objects, which every search for garbage would go through."""
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_runtest_setup(item):
    if os.name == "nt" and (marker := item.get_closest_marker("posix")):
        pytest.skip(marker.args[0])


def pytest_collection_modifyitems(items):
    """A test that needs a server or a download is left out of `make quick`."""
    for item in items:
        on_postgres = "postgres" in getattr(getattr(item, "callspec", None), "params", {}).values()
        needs_more = {"postgres", "node_modules", "old_python", "browser"} & set(item.fixturenames)
        if on_postgres or needs_more or item.get_closest_marker("clients"):
            item.add_marker(pytest.mark.slow)
