"""If Contexa is missing, broken or hangs, every client carries on."""

import contextlib
import json
import os
import signal
import subprocess
from unittest import mock

import pytest
from client_launches import LAUNCHES, OTHER_VERSIONS, add_settings
from helpers import PROGRAMS
from real_clients import each, name_of, running
from scripted_model import Reply
from users import User

from contexa import GCCWorkspace, _clients
from contexa._clients.setups import Programs
from contexa._setup import installation, programs

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the programs that stand in for ours are scripts for sh")

STAND_INS = {
    "missing": None,
    "broken": "#!/bin/sh\necho 'ImportError: no module named contexa' >&2\nexit 2\n",
    "hanging": '#!/bin/sh\necho $$ >> "$(dirname "$0")/started"\nexec sleep 600\n',
}


@pytest.fixture
def user(tmp_path):
    return User(tmp_path / "home")


@pytest.fixture(params=STAND_INS)
def failing_programs(request, tmp_path, monkeypatch):
    """Makes `install` name programs that fail in this way."""
    hook, server, started = tmp_path / "contexa-hook", tmp_path / "contexa", tmp_path / "started"
    for path in (hook, server) if STAND_INS[request.param] else ():
        path.write_text(STAND_INS[request.param])
        path.chmod(0o755)
    monkeypatch.setattr(programs, "for_client", lambda client, **_: Programs((str(hook), client), str(server)))
    yield
    for process in started.read_text().split() if started.exists() else ():
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(process), signal.SIGKILL)


def make_impatient(path):
    """Shortens the wait for each hook to a second."""

    def with_short_wait(item):
        return item | {key: item[key] // 15 or 1 for key in ("timeout", "timeoutSec") if key in item}

    settings = json.loads(path.read_text(), object_hook=with_short_wait)
    path.write_text(json.dumps(settings))


def wait_briefly_for_the_server(client, agent, home):
    if client == "claude-code":
        agent.environment["MCP_TIMEOUT"] = "1000"
    elif client == "codex":
        add_settings(home / ".codex/config.toml", {"mcp_optional_startup_grace_ms": 1000})


@pytest.mark.parametrize("client", each(*LAUNCHES, *OTHER_VERSIONS))
def test_a_real_client_takes_the_request_runs_the_call_and_answers(client, failing_programs, user):
    shop = user.repository("shop")
    with mock.patch("os.environ", user.environment):
        hooks_file, *_ = installation.install(name_of(client))
    if hooks_file.suffix == ".json":
        make_impatient(hooks_file)
    with running(client, user.home, shop) as agent:
        wait_briefly_for_the_server(client, agent, user.home)
        requests = agent.converse("Multiply", agent.shell("echo $((6 * 707))"), Reply("That is all."))
    assert (len(requests), "4242" in requests[1], "That is all." in agent.output) == (2, True, True)
    assert "ImportError" not in requests[1]


@pytest.mark.parametrize(
    "start",
    [
        pytest.param(lambda command, payload: (["sh", "-c", f"{command} <<'END'\n{payload}\nEND"], ""), id="Cursor"),
        pytest.param(lambda command, payload: (command.strip("{ ;}").split(), payload), id="cmd.exe"),
    ],
)
def test_the_command_works_however_it_is_started(user, start):
    shop = user.repository("shop")
    hook = Programs((str(PROGRAMS / "contexa-hook"), "claude-code"), "contexa")
    command = _clients.setup_of("claude-code").entries(shop, hook)[0].items["Stop"]["hooks"][0]["command"]
    user.run("init", at=shop)
    payload = {"session_id": "one", "cwd": str(shop), "hook_event_name": "UserPromptSubmit", "prompt": "Multiply"}
    words, given = start(command, json.dumps(payload))
    subprocess.run(words, input=given, text=True, cwd=shop, env=user.environment, check=True)
    assert [step.observation for step in GCCWorkspace(shop).steps()] == ["Multiply"]
