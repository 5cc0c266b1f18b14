import compileall
import gc
import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv

import in_process
import pytest
from helpers import CLIENT_FOLDER_VARIABLES, REPOSITORY, away_from_home, installed_once
from hypothesis import HealthCheck, settings
from kills import killer
from postgres_server import running_postgres
from real_clients import modules_of

from contexa import GCCWorkspace
from contexa._store.files import journal

MEMORY_FILE_SYSTEM = "/dev/shm"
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
    """Each test has a home, a data folder and a state folder of its own."""
    for name in [name for name in os.environ if name.startswith("CONTEXA_") or name in CLIENT_FOLDER_VARIABLES]:
        monkeypatch.delenv(name)
    own = tmp_path_factory.getbasetemp() / "users" / os.urandom(6).hex()
    (own / "home").mkdir(parents=True)
    folders = {"HOME": "home", "USERPROFILE": "home", "CONTEXA_HOME": "data", "XDG_STATE_HOME": "state"}
    for name, folder in folders.items():
        monkeypatch.setenv(name, str(own / folder))


@pytest.fixture(autouse=True)
def _no_file_is_replaced_while_open(monkeypatch):
    """On Windows that fails, and the next call finishes the change, so no other assertion would notice."""

    def warn(message):
        assert "WinError" not in message
        real(message)

    real = journal.warn
    monkeypatch.setattr(journal, "warn", warn)


@pytest.fixture(scope="session", autouse=True)
def _away_from_home(tmp_path_factory):
    """Keeps fixtures of wider scope out of the real home too. Only the cache of downloads stays."""
    with pytest.MonkeyPatch.context() as patch:
        for name in CLIENT_FOLDER_VARIABLES:
            patch.delenv(name, raising=False)
        for name, value in away_from_home().items():
            patch.setenv(name, value)
        patch.setenv("CONTEXA_HOME", str(tmp_path_factory.mktemp("data")))
        patch.setenv("GIT_CONFIG_SYSTEM", str(REPOSITORY / "tests/support/gitconfig"))
        yield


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


@pytest.fixture(scope="session")
def kill_at():
    """Calls a function in a process of its own, and kills that at a write. Returns whether that write was reached."""
    with killer() as call:
        yield call


@pytest.fixture
def cli(tmp_path):
    """Runs a command. With `env` it gets a process, since Python and libraries read variables only as they start."""

    def run(*arguments, input=b"", code=0, cwd=tmp_path, env=None):
        done = in_process.run("contexa", arguments, cwd, os.environ | (env or {}), input, own_process=env is not None)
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
        venv.create(folder, clear=True)
        pip = sys.executable, "-m", "pip", "--python", folder
        subprocess.run([*pip, "install", "-q", "contexa==1.1.2"], check=True, cwd=folder)

    return installed_once(f"contexa-1.1.2-on-3.{sys.version_info.minor}", install) / "bin/python"


def _has_memory_file_system():
    """A container's is often too small, or lets no program run from it."""
    if sys.platform != "linux" or not os.access(MEMORY_FILE_SYSTEM, os.W_OK):
        return False
    return (
        shutil.disk_usage(MEMORY_FILE_SYSTEM).free > 2**31 and not os.statvfs(MEMORY_FILE_SYSTEM).f_flag & os.ST_NOEXEC
    )


def pytest_configure(config):
    gc.set_threshold(50_000)  # collecting tests makes millions of objects, and little garbage
    if _has_memory_file_system():
        tempfile.tempdir = MEMORY_FILE_SYSTEM
    elif os.name == "posix":
        os.fsync = os.fstat  # no test cuts the power, and waiting for the disk would double their time
    config.addinivalue_line("markers", "systems: starts a large outside program, so `make test-systems` runs it")
    config.addinivalue_line("markers", "one_of_its_kind(case): this case of a test of systems stays in `make test`")
    config.addinivalue_line("markers", "clients: needs the larger real clients, so only `make clients` runs it")
    config.addinivalue_line("markers", "posix(reason): cannot run on Windows, for this reason")
    if not hasattr(config, "workerinput"):
        # Under PYTHONDONTWRITEBYTECODE, each process that a test starts would compile it anew.
        compileall.compile_dir(REPOSITORY / "src", quiet=1)


def pytest_collection_finish():
    """The frameworks that tests import are a million objects, which every search for garbage would go through."""
    gc.freeze()


def pytest_sessionfinish():
    """So would the last ones, by pytest and by Python."""
    gc.freeze()


def pytest_runtest_setup(item):
    if os.name == "nt" and (marker := item.get_closest_marker("posix")):
        pytest.skip(marker.args[0])


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks each test for the targets of `make` that run it, by what it needs."""
    for item in items:
        case = getattr(item, "callspec", None)
        needs = {*item.fixturenames, *(mark.name for mark in item.iter_markers())}
        needs |= {value for value in getattr(case, "params", {}).values() if value in ("postgres", "pgvector")}
        is_of_systems = bool(needs & {"systems", "node_modules", "browser", "pgvector"})
        if is_of_systems or needs & {"postgres", "old_python", "clients"}:
            item.add_marker(pytest.mark.slow)
        if (kept := item.get_closest_marker("one_of_its_kind")) and case.id == kept.args[0]:
            item.own_markers = [mark for mark in item.own_markers if mark.name != "systems"]
        elif is_of_systems:
            item.add_marker(pytest.mark.systems)
