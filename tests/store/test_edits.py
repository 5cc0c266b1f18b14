"""People edit these files, and git replaces them under a running process."""

import errno
import os
import re
import shutil

import pytest
from helpers import git, log_file, observations, with_links

from contexa import GCCWorkspace
from contexa._operations import checkup
from contexa._operations.memory import memory_of

SAVED_AS = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "byte-order mark": lambda data: b"\xef\xbb\xbf" + data,
    "no last newline": lambda data: data.rstrip(b"\n"),
    "trimmed": lambda data: re.sub(rb"(?m) +$", b"", data),
    "notes": lambda data: data.replace(b"\n---\n", b"\n---\n\nA note of mine.\n\n"),
    "blank lines": lambda data: data.replace(b"\n---\n", b"\n---\n\n\n").replace(b"\n<!--", b"\n\n<!--"),
}


@pytest.fixture
def worked(files):
    files.log_request("Fix it\r\n\tplease")
    files.branch("side", "Try: this").log_ota("a\n---\nb", "", "\nls")
    files.commit("Tried")
    files.merge("side")
    with log_file(files).open("a", newline="") as file:
        file.write(
            "### Step 3 — 2099-01-01T00:00:00Z\n**Observation:** a\n b\n\n**Thought:** \n\n**Action:** x\n\n---\n"
        )
    return files


@pytest.mark.parametrize("way", SAVED_AS)
def test_how_a_file_was_saved_changes_nothing(worked, way):
    def everything():
        contexts = [worked.context(name, k=9) for name in ("main", "side")]
        return [
            (c.commits, c.ota_records, c.metadata, [s.ref for s in c.ota_records]) for c in contexts
        ], worked.brief()

    before = everything()
    for path in [*worked.gcc_dir.glob("branches/*/*"), worked.gcc_dir / "main.md"]:
        path.write_bytes(SAVED_AS[way](path.read_bytes()))
    assert everything() == before
    assert worked.log_ota("next", "", "").step == 4
    shutil.rmtree(worked.gcc_dir / ".local")
    assert worked.steps()[:3] == before[0][0][1]
    assert worked._memory.store.check(fix=False) == []


def test_edits_show_on_the_next_call(worked):
    worked.brief()
    log_file(worked).write_text(log_file(worked).read_text().replace("Fix it", "Mend it all"))
    metadata = worked.gcc_dir / "branches/side/metadata.yaml"
    metadata.write_text(metadata.read_text().replace("status: merged", "status: abandoned"))
    assert "> Mend it all" in worked.brief()
    assert "ABANDONED" in worked.brief()


def test_a_commit_keeps_its_steps_when_an_earlier_step_is_deleted(files):
    for text in "abc":
        files.log_ota(text, "", "")
    commit = files.commit("Done")
    files.log_ota("d", "", "")
    log_file(files).write_text(re.sub(r"(?s)### Step 1 .*?---\n", "", log_file(files).read_text(), count=1))
    assert re.findall(r"main:\d noted: (\w)", files.show(commit.ref)) == ["b", "c"]
    assert "2 records fit" in files.show(f"main:{files.log_ota('e', '', '').step}")


def test_git_replaces_files_and_its_conflicts_are_reported(files):
    git(files.root, "init", "-b", "trunk")
    (files.gcc_dir / ".gitignore").unlink()
    for text, switch in ("base", ["-c", "other"]), ("theirs", ["trunk"]), ("ours", None):
        files.log_ota(text, "", "")
        git(files.root, "add", ".")
        git(files.root, "commit", "-m", text)
        if switch:
            git(files.root, "switch", *switch)
    assert observations(files) == ["base", "ours"]
    assert ".local" not in git(files.root, "ls-files")
    git(files.root, "merge", "other", check=False)
    line = 1 + [text.startswith("<<<<<<<") for text in log_file(files).read_text().split("\n")].index(True)
    before = log_file(files).read_bytes()
    for call in files.brief, lambda: files.log_ota("x", "", ""):
        with pytest.raises(ValueError, match=rf"log\.md, line {line}: git left a merge conflict"):
            call()
    assert log_file(files).read_bytes() == before


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("branches/main/metadata.yaml", "name: main\npurpose: [open\nstatus: active\n", 3),
        ("branches/main/branch.yaml", "a: 1\n\tb: 2\n", 2),
        ("main.md", "# Project Roadmap\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x\n", 2),
        ("branches/main/log.md", '\n### Step 1 — now\n<!-- gcc {"id" -->\n**Observation:** o\n\n---\n', 2),
    ],
)
def test_a_broken_file_is_named_with_its_line(files, name, text, line):
    (files.gcc_dir / name).write_text(text)
    with pytest.raises(ValueError, match=f"{name.replace('/', '.')}, line {line}:"):
        files.brief() + files.show("main")
    assert [finding.where for finding in checkup.examine(files._memory)] == [f"{files.gcc_dir / name}, line {line}"]


@pytest.mark.parametrize(
    "name",
    [
        "main.md",
        "branches",
        "branches/side",
        "branches/main/log.md",
        "branches/side/metadata.yaml",
        ".local",
        ".local/lock",
    ],
)
@with_links
def test_no_link_is_followed(worked, tmp_path, name):
    outside = shutil.move(worked.gcc_dir / name, tmp_path / "outside")
    (worked.gcc_dir / name).symlink_to(outside)
    before = [path.read_bytes() for path in [outside, *outside.rglob("*")] if path.is_file()]
    with pytest.raises(ValueError, match="symbolic link"):
        worked.merge("side", "Again")
    assert [path.read_bytes() for path in [outside, *outside.rglob("*")] if path.is_file()] == before
    assert [finding.what for finding in worked._memory.store.check(fix=True)] == ["is a symbolic link"]


def test_a_read_only_workspace_can_be_read(worked, monkeypatch):
    expected, real_open = worked.brief(), os.open
    shutil.rmtree(worked.gcc_dir / ".local")

    def refuse(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    # Permissions would not stop root, who runs CI.
    monkeypatch.setattr(os, "open", lambda path, flags, *rest: refuse() if flags & 3 else real_open(path, flags, *rest))
    monkeypatch.setattr(os, "mkdir", refuse)
    reader = GCCWorkspace(worked.root)
    assert reader.brief() == expected
    with pytest.raises(OSError, match="Read-only"):
        reader.log_ota("x", "", "")


def test_a_branch_without_its_log_still_works(worked):
    log_file(worked).unlink()
    assert "were not shared" in worked.show(worked.commits()[0].ref)
    assert worked.log_ota("fresh", "", "").step == 1
    assert observations(worked) == ["fresh"]


@pytest.mark.parametrize(
    "edited", ["NOTE wrong\n**Observation:**", "**Observation**:", "**Observation:** x\n### Step 9 — NOTE\n"]
)
def test_a_clumsy_edit_hides_no_record(files, edited):
    ref = files.log_ota("seen", "t", "a").ref
    log_file(files).write_text(log_file(files).read_text().replace("**Observation:**", edited))
    assert [(step.ref, "seen" in step.observation, step.action) for step in files.steps()] == [(ref, True, "a")]


def test_lines_that_end_in_cr_alone(worked):
    worked.remember("Never round.\nNot even once.", kind="decision")
    before = worked.steps("main"), worked.notes()
    for path in log_file(worked), *log_file(worked).parents[2].glob("notes/*"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r"))
    with pytest.raises(ValueError, match=r"CR alone.*doctor --fix"):
        worked.steps("main")
    checkup.examine(memory_of(worked), fix=True)
    assert (worked.steps("main"), worked.notes()) == before
