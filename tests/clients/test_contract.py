"""What every client must do. A new client joins by its line in the table and its folder of samples."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import SAMPLES
from opencode_database import save_in_database

from contexa import _clients
from contexa._clients import formats
from contexa._clients.setups import OwnFile, Programs
from contexa._home import off_sessions
from contexa._setup import settings_edits
from contexa._setup.transcript_finder import of_project

pytestmark = pytest.mark.parametrize("client", _clients.NAMES)
# Where each client would have left its sample transcript, below the folder of its settings.
FILED_AS = {
    "claude-code": "projects/any-name/session.jsonl",
    "codex": "sessions/2026/12/25/rollout-1.jsonl",
    "gemini-cli": "tmp/project/chats/session-1.jsonl",
    "copilot-cli": "session-state/any-id/events.jsonl",
    "qwen-code": "projects/any-name/chats/session.jsonl",
    "cursor": "projects/home-user-project/agent-transcripts/session.jsonl",
    "pi": "sessions/any-name/session.jsonl",
}
SAMPLE_FOLDER = "/home/user/project"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setattr("os.environ", {"HOME": str(tmp_path / "home"), "USERPROFILE": str(tmp_path / "home")})
    return tmp_path / "home"


def sample_transcript(client):
    return next((SAMPLES / "agents" / client).glob("transcript.*"))


def file_the_sample(client):
    """Puts the sample transcript where the client would have left it."""
    if client == "opencode":
        return save_in_database(sample_transcript(client), Path.home() / ".local/share/opencode/opencode.db")
    path = _clients.setup_of(client).home() / FILED_AS[client]
    path.parent.mkdir(parents=True)
    (path.parents[1] / ".project_root").write_text(SAMPLE_FOLDER)
    return shutil.copy(sample_transcript(client), path)


def first_session(client):
    """The events of the sample's first session, each with the client's name for it."""
    hooks = _clients.hooks_of(client)
    payloads = map(json.loads, min((SAMPLES / "agents" / client / "hooks").iterdir()).read_bytes().splitlines())
    named = [(hooks.event_name(payload), payload) for payload in payloads]
    assert {_clients.sender_of(payload, client) for _, payload in named} == {client}
    return [(name, event) for name, payload in named if (event := hooks.read(name, payload))]


@pytest.mark.posix("the samples' folder is no whole path on Windows")
def test_a_session_that_ran_with_memory_off_is_not_among_those_to_import(client):
    payload = min((SAMPLES / "agents" / client / "hooks").iterdir()).read_bytes().splitlines()[0]
    path = Path(file_the_sample(client))
    if client == "cursor":  # only the file's name has the id
        path.rename(path.with_stem(json.loads(payload)["conversation_id"]))
    off_sessions.add({"session_id": "another"})
    assert len(of_project(client, Path(SAMPLE_FOLDER).resolve(), pytest.fail)) == 1
    off_sessions.add(json.loads(payload))
    assert of_project(client, Path(SAMPLE_FOLDER).resolve(), pytest.fail) == []


def test_its_payloads_tell_a_whole_session(client):
    events = [event for _, event in first_session(client)]
    assert {event.kind for event in events} >= {"start", "request", "call", "stop"}
    assert {(event.session, event.cwd) for event in events} == {(events[0].session, SAMPLE_FOLDER)}
    first = {event.kind: event for event in reversed(events)}
    assert first["start"].source == "startup"
    assert first["request"].users_words == "Add a greeting file"
    assert (first["call"].use.kind, first["call"].use.command) == ("run", "echo hi")
    assert "hi" in first["call"].text
    assert any(event.use.files(event.cwd, SAMPLE_FOLDER)[1] for event in events)


def test_context_goes_back_as_json(client):
    hooks = _clients.hooks_of(client)
    assert "start" in hooks.accepts_context
    for name, event in first_session(client):
        if event.kind in hooks.accepts_context:
            assert "Remember this" in json.dumps(hooks.with_context(name, "Remember this"))


def test_an_unknown_event_is_passed_over(client):
    hooks = _clients.hooks_of(client)
    assert (hooks.read("Unheard", {}), hooks.with_session("Unheard", {})) == (None, {})


@pytest.mark.parametrize("scope", ["project", "user"])
def test_its_setup_stays_in_its_scope_and_can_be_repeated_and_undone(client, scope, tmp_path, home):
    project = tmp_path / "project" if scope == "project" else None
    planned = settings_edits.for_client(client, project, remove=False)
    assert b"contexa-hook" in b"".join(planned.values())
    for path, content in planned.items():
        assert path.is_relative_to(project or home)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    assert settings_edits.for_client(client, project, remove=False) == {}
    assert settings_edits.for_client(client, project, remove=True) == dict.fromkeys(planned)


def test_its_transcript_is_recognised_and_names_its_session(client, tmp_path):
    session = first_session(client)[0][1].session
    name = session if client == "cursor" else "transcript"  # Cursor has the id nowhere else
    run = formats.read(Path(shutil.copy(sample_transcript(client), tmp_path / name)), None)
    assert (run.format, run.client, run.session) == (client, client, session)


def test_its_past_transcripts_are_found_with_their_folders(client):
    transcripts = _clients.transcripts_of(client)
    assert list(transcripts.past([])) == []
    path = file_the_sample(client)
    (past,) = transcripts.past([Path(SAMPLE_FOLDER)])
    assert (past.path, Path(past.folder)) == (path, Path(SAMPLE_FOLDER))


def test_on_windows_a_path_with_a_space_is_quoted_for_its_shell(client, tmp_path, monkeypatch):
    setup, folder = _clients.setup_of(client), r"C:\Users\Two Words"
    monkeypatch.setattr("sys.platform", "win32")
    entry = setup.entries(tmp_path, Programs((rf"{folder}\contexa-hook.exe", client), rf"{folder}\contexa.exe"))[0]
    monkeypatch.undo()
    written = entry.text if isinstance(entry, OwnFile) else json.dumps(entry.items)
    for_sh = f"'C:/Users/Two Words/contexa-hook.exe' {client}"
    without_a_shell = json.dumps([rf"{folder}\contexa-hook.exe", client])
    expected = {"claude-code": f'"{for_sh} ; exit 0"', "cursor": f'"& {for_sh}"'}
    expected |= dict.fromkeys(("opencode", "pi"), without_a_shell)
    assert expected.get(client, f'"& {for_sh} ; exit 0"') in written
    assert ('"shell": "powershell"' in written) == (client == "qwen-code")
