"""`why`: from a line or a git commit to the session, the request and the reply."""

import json
import os

import pytest
from helpers import git
from repositories import commit_file, contexa, event, repository, workspace

from contexa._operations.memory import memory_of
from contexa._tools import for_agents

UPLOAD = "def upload(file):\n    for attempt in range(RETRIES):\n        send(file, 'cdn')\n\n    return\n"


class Agent:
    def __init__(self, folder, session):
        self.folder, self.session = folder, session

    def ask(self, request):
        event(self.folder, "UserPromptSubmit", self.session, prompt=request, prompt_id=os.urandom(8).hex())

    def call(self, tool, output="Done.", **arguments):
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": os.urandom(12).hex()}
        event(self.folder, "PostToolUse", self.session, tool_response={"stdout": output}, **call)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(text)
        self.call("Write", file_path=str(self.folder / name), content=text)

    def edit(self, name, old, new):
        (self.folder / name).write_text((self.folder / name).read_text().replace(old, new))
        self.call("Edit", file_path=str(self.folder / name), old_string=old, new_string=new)

    def commit(self, subject):
        git(self.folder, "add", "--all")
        self.call("Bash", git(self.folder, "commit", "-m", subject), command=f"git commit -m '{subject}'")

    def reply(self, text):
        event(self.folder, "Stop", self.session, last_assistant_message=text)


@pytest.fixture
def shop(tmp_path):
    folder = repository(tmp_path / "shop")
    contexa(folder, "on")
    agent = Agent(folder, "retries")
    agent.ask("Retry the upload three times, since the CDN drops the first call")
    agent.reply("I could put a loop around send.")
    agent.ask("yes, do it")
    agent.write("src/up.py", UPLOAD)
    agent.reply("Uploads are retried in a loop.")
    agent.ask("Commit that to git for me now")
    agent.commit("Retry uploads")
    agent.reply("It is committed.")
    return folder


def links(folder, target):
    return [
        (link["session_id"], link["sureness"]) for link in json.loads(contexa(folder, "why", target, "--json"))["links"]
    ]


def test_a_line_and_a_hash_lead_to_the_request_that_wrote_them(shop):
    for target in "src/up.py:2", git(shop, "rev-parse", "HEAD").strip()[:8].upper(), "HEAD":
        text = contexa(shop, "why", target)
        assert "Asked: yes, do it" in text
        assert "Following up: Retry the upload three times" in text
        assert "Replied: Uploads are retried in a loop." in text
        assert "Link: certain" in text


def test_any_spelling_of_a_path_from_any_folder(shop):
    for target in "up.py:2", "./up.py:2:9:", "src/up.py:2", "../src/up.py#L2", "SRC\\Up.py:2", f"{shop}/src/up.py:2-3":
        assert links(shop / "src", target) == [("retries", "certain")]
    assert "from 1 to 5" in contexa(shop, "why", "up.py:6", code=1)
    assert "no file" in contexa(shop, "why", "down.py:1", code=1)
    assert "sessions --file" in contexa(shop, "why", "src/up.py", code=1)
    (shop.parent / "outside.py").write_text(UPLOAD)
    assert "no file" in contexa(shop, "why", "../outside.py:2", code=1)


def test_it_holds_after_an_amend_a_rebase_and_a_rename(shop, monkeypatch):
    for who in "AUTHOR", "COMMITTER":  # or the answers would depend on whether a second ends in between
        monkeypatch.setenv(f"GIT_{who}_DATE", git(shop, "log", "-1", "--format=%aI").strip())
    first = git(shop, "rev-parse", "HEAD").strip()
    git(shop, "checkout", "old")
    commit_file(shop, "b.py", "written = 'by a person'\n")
    git(shop, "rebase", "old", "trunk")
    assert links(shop, "HEAD") == [("retries", "likely")]
    git(shop, "commit", "--amend", "-m", "Other words")
    assert links(shop, "HEAD") == [("retries", "likely")]
    git(shop, "mv", "src/up.py", "src/séndér.py")
    git(shop, "commit", "-m", "Rename it")
    commit_file(shop, "src/séndér.py", UPLOAD.replace("    ", "\t"))
    assert links(shop, "HEAD") == []
    assert [links(shop, f"séndér.py:{line}") for line in (2, 4, 5)] == [[("retries", "likely")]] * 3
    git(shop, "reflog", "expire", "--expire=now", "--all")
    git(shop, "gc", "--prune=now")
    assert links(shop, first) == [("retries", "certain")]


def test_each_line_of_a_squash_keeps_its_own_session(shop):
    agent = Agent(shop, "logs")
    agent.ask("Log each attempt of an upload")
    agent.edit("src/up.py", "        send(", "        log.info(attempt)\n        send(")
    agent.commit("Log attempts")
    agent.reply("Each is logged.")
    git(shop, "reset", "--soft", "old")
    git(shop, "commit", "-m", "Uploads (#7)\n\n* Retry uploads\n\n* Log attempts")
    assert links(shop, "HEAD") == [("retries", "likely"), ("logs", "likely")]
    assert [links(shop, f"up.py:{line}")[0][0] for line in (2, 3, 4)] == ["retries", "logs", "retries"]


def test_uncommitted_lines_and_a_file_that_was_written_again(shop):
    agent = Agent(shop, "limit")
    agent.ask("Add a size limit for uploads")
    agent.edit("src/up.py", "    return\n", "    return\nLARGEST = 5000\n")
    Agent(shop, "again").write("src/up.py", f"{UPLOAD}LARGEST = 5000\nSMALLEST = 10\n")
    assert "not committed" in contexa(shop, "why", "up.py:6")
    assert [links(shop, f"up.py:{line}")[0][0] for line in (2, 6, 7)] == ["retries", "limit", "again"]


def test_what_a_person_wrote_has_no_link(shop):
    (shop / "src/up.py").write_text(UPLOAD.replace("RETRIES", "100"))
    assert links(shop, "up.py:2") == []
    git(shop, "commit", "-am", "Retry uploads")
    assert links(shop, "up.py:2") == links(shop, "HEAD") == []
    assert "No recorded session" in contexa(shop, "why", "a.py:1")


def test_agents_get_it_through_show(shop):
    memory = memory_of(workspace(shop))
    for ref in "src/up.py:3", git(shop, "rev-parse", "HEAD").strip():
        assert "the CDN drops the first call" in for_agents.answer(memory, "show", {"ref": ref})
    assert "the CDN drops the first call" in contexa(shop / "src", "show", "up.py:3")
    assert "Branch 'mian' does not exist" in for_agents.answer(memory, "show", {"ref": "mian:3"})
    assert "Nothing has the ref" in for_agents.answer(memory, "show", {"ref": "abcdef12"})


def test_a_patch_in_either_store_and_without_git(ws, tmp_path):
    folder = memory_of(ws).worktree
    (folder / "sum.go").write_text("func total() {\n\tif isEmpty {\n\t\treturn zero\n\t}\n}\n")
    patch = (
        "*** Begin Patch\n*** Update File: sum.go\n@@\n func total() {\n+\tif isEmpty {\n+\t\treturn zero\n+\t}\n }\n"
    )
    function = {"name": "apply_patch", "arguments": json.dumps({"input": f"{patch}*** End Patch"})}
    messages = [
        {"role": "user", "content": "An empty basket crashes the total"},
        {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": "1", "content": "Success."},
        {"role": "assistant", "content": "It is zero now."},
    ]
    (tmp_path / "chat.json").write_text(json.dumps(messages))
    ws.import_transcript(tmp_path / "chat.json")
    assert ["empty basket" in ws.show(f"sum.go:{line}") for line in range(1, 6)] == [False, True, True, True, False]


def test_code_that_a_formatter_broke_up_or_a_person_moved(shop):
    commit_file(shop, "src/up.py", UPLOAD.replace("file, 'cdn'", '\n            file,\n            "cdn",\n        '))
    assert [links(shop, f"up.py:{line}") for line in (3, 4, 5)] == [[("retries", "likely")]] * 3
    commit_file(shop, "src/up.py", UPLOAD.replace(", 'cdn'", ""))
    assert links(shop, "up.py:3") == []
    git(shop, "reset", "--hard", "HEAD~2")
    (shop / "src/up.py").write_text("\n")
    commit_file(shop, "a.py", f"one\n{UPLOAD}")
    assert links(shop, "a.py:3")[0][0] == "retries"


def test_an_edit_of_a_few_letters(shop):
    agent = Agent(shop, "bucket")
    agent.ask("Upload to the bucket instead")
    agent.edit("src/up.py", "cdn", "s3")
    assert links(shop, "up.py:3") == [("bucket", "likely")]
    git(shop, "commit", "-am", "Switch")
    assert links(shop, "up.py:3") == [("bucket", "likely")]
    commit_file(shop, "src/up.py", UPLOAD.replace("'cdn'", "'s3', 5"))
    assert links(shop, "up.py:3") == []


def test_a_line_that_a_person_put_back_is_only_possibly_the_agents(shop):
    agent = Agent(shop, "forever")
    agent.ask("Never give up on an upload")
    agent.edit("src/up.py", "    for attempt in range(RETRIES):", "    while True:")
    agent.commit("Keep trying")
    commit_file(shop, "src/up.py", UPLOAD)
    assert links(shop, "up.py:2") == [("retries", "possible")]


def test_a_commit_without_recorded_edits_is_known_after_a_squash_under_a_new_message(shop):
    agent = Agent(shop, "lock")
    agent.ask("Update the lock file")
    for version in "12":
        (shop / "lock").write_text(version)
        agent.commit(f"Lock {version}")
    git(shop, "reset", "--soft", "HEAD~2")
    git(shop, "commit", "-m", "Newer packages")
    assert links(shop, "HEAD") == [("lock", "likely")]


def test_a_persons_commit_just_after_an_agents_quiet_one(shop):
    agent = Agent(shop, "quiet")
    agent.ask("Add the limits")
    agent.write("limits.py", "LARGEST = 5000\n")
    commit_file(shop, "b.py", "")
    agent.call("Bash", "", command="git commit -q -m 'Add limits'")
    commit_file(shop, "c.py", "written = 'by a person'\n")
    assert links(shop, "HEAD") == []
