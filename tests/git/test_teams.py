"""Real clones of a repository that tracks its workspace."""

import itertools
import os
import random
import re
import subprocess

import pytest
from helpers import PROGRAMS, REPOSITORY, git, log_file, observations, stored_bytes

from contexa import GCCWorkspace
from contexa._cli import sharing
from contexa._history import coverage
from contexa._operations.memory import memory_of
from contexa._sharing import git_merges


def team_of(tmp_path, count, *, driver=True):
    git(tmp_path, "init", "--bare", "-b", "trunk", "hub")
    members = []
    for number in range(count):
        git(tmp_path, "clone", "hub", str(number))
        members.append(ws := GCCWorkspace(tmp_path / str(number)))
        git(ws.root, "checkout", "-B", "trunk")
        if not number:
            ws.init("- [ ] a\n- [ ] b", share_logs=True)
            ws.log_ota("shared", "t", "a")
        if driver:
            sharing.register_driver(memory_of(ws))
        sync(ws, pull=False)
    return members


def sync(ws, *, rebase=False, pull=True):
    git(ws.root, "add", ".")
    git(ws.root, "commit", "-m", "Work", check=False)
    if pull:
        git(ws.root, "pull", "--rebase" if rebase else "--no-rebase", "origin", "trunk", check=False)
    while git(ws.root, "ls-files", "--unmerged"):
        if any(dict(git_merges.mend_conflicts(ws.gcc_dir)).values()):
            return False
        git(ws.root, *(["rebase", "--continue"] if rebase else ["commit", "--no-edit"]), check=False)
    git(ws.root, "push", "origin", "HEAD:trunk")
    return True


def covered(ws, branch):
    steps, commits = ws.steps(branch), ws.commits(branch)
    with ws._memory.store.transaction() as tx:
        return {
            commit.ref: {steps[at].ref for stretch in coverage.covered_by(tx, branch, position) for at in stretch}
            for position, commit in enumerate(commits)
        }


@pytest.mark.parametrize("seed", range(1, 4))
@pytest.mark.slow
def test_three_clones_converge_with_every_record(tmp_path, seed):
    chance, members = random.Random(seed), team_of(tmp_path, 3, driver=seed < 2)
    steps, covers, notes = {"main": {members[0].steps()[0].ref}, "side": set()}, {"main": {}, "side": {}}, []
    moves = list(itertools.product(members, ["step", "step", "commit", "commit", "plan"]))
    for rebase in chance.sample([False, True], 2):
        for ws, move in chance.sample(moves, len(moves)):
            branch = chance.choice(["main", "main", "side"])
            ws.load()
            ws.switch_branch(branch) if branch in ws.list_branches() else ws.branch(branch, "Shared purpose")
            if move == "step":
                steps[branch].add(ws.log_ota("the same text", "as every", "other step").ref)
            elif move == "commit":
                own = {step.ref for step in ws.steps()}.difference(*covered(ws, branch).values())
                covers[branch][ws.commit("Done").ref] = own
            else:
                notes.append(f"note-{len(notes)}-end")
                ws.update_roadmap(notes[-1])
        assert all(sync(ws, rebase=rebase) for ws in chance.sample(members, 3))
    assert all(map(sync, members))
    assert stored_bytes(members[0].gcc_dir) == stored_bytes(members[1].gcc_dir) == stored_bytes(members[2].gcc_dir)
    ws = members[0]
    for branch in ws.list_branches():
        assert sorted(step.ref for step in ws.steps(branch)) == sorted(steps[branch])
        assert covered(ws, branch) == covers[branch]
        assert not any(
            "records fit" in ws.show(ref) for ref in re.findall(r"\b(?:main|side):\d+\b(?!-)", ws.brief(branch=branch))
        )
    assert sorted(re.findall(r"note-\d+-end", ws.context().main_roadmap)) == sorted(notes)
    assert git(ws.root, "status", "--short") == ""


def test_roadmaps_branches_and_merges_from_both_sides_and_1_1_2_reads_it(tmp_path, old_python):
    one, two = team_of(tmp_path, 2)
    for ws, name, plan in (one, "x", "- [x] a\n- [ ] b"), (two, "y", "- [ ] a\n- [x] b"):
        ws.set_roadmap(plan)
        ws.branch("both", f"Purpose {name}").log_ota(name, "", "")
        ws.merge("both", f"Merged {name}")
    assert all(map(sync, (one, two, one)))
    context = one.context("both")
    assert "- [x] a\n- [x] b\n" in context.main_roadmap
    assert re.findall(r"Merged (\w)\n", context.main_roadmap) == ["x", "y"]
    assert (context.metadata.purpose, observations(one)) == ("Purpose x\n\nPurpose y", ["shared", "x", "y"])
    assert "2 records fit" in one.show("both:1")
    script = "import contexa; print([s.observation for s in contexa.GCCWorkspace('.').context().ota_records])"
    assert subprocess.check_output([old_python, "-Ic", script], cwd=one.root, text=True) == "['shared', 'x', 'y']\n"


@pytest.mark.parametrize("driver", [True, False])
def test_two_edits_of_one_record_stay_a_conflict(tmp_path, driver):
    members = team_of(tmp_path, 2, driver=driver)
    for number, ws in enumerate(members):
        log_file(ws).write_text(log_file(ws).read_text().replace("shared", f"edit {number}"))
    assert list(map(sync, members)) == [True, False]
    assert re.findall(r"edit \d", log_file(members[1]).read_text()) == ["edit 0", "edit 1"]
    with pytest.raises(ValueError, match="contexa resolve"):
        members[1].steps()


def test_a_cleaned_record_stays_clean_when_another_clone_has_copied_it(tmp_path):
    one, two = team_of(tmp_path, 2)
    one.branch("side", "Try").log_ota("first-secret and second-secret", "", "")
    sync(one), sync(two)
    one.redact("first-secret")
    two.merge("side")
    two.on("side").log_ota("later", "", "")
    assert all(map(sync, (two, one, two)))
    for ws in one, two:
        assert observations(ws, "main")[1] == "[REDACTED] and second-secret"
        assert "first-secret" not in str(stored_bytes(ws.gcc_dir))


def test_a_clone_without_logs_says_so_and_covers_only_its_own_steps(tmp_path):
    one, two = team_of(tmp_path, 2)
    for ws in one, two:
        (ws.gcc_dir / ".gitignore").write_text("branches/*/log.md\n")
        git(ws.root, "rm", "-q", ".GCC/branches/main/log.md")
        ws.log_ota(f"private to {ws.root.name}", "", "")
    theirs = one.commit("Found it")
    sync(one), sync(two)
    assert "not shared" in two.show(theirs.ref)
    assert "not shared" in two.brief()
    assert "private to 1" in two.show(two.commit("Mine").ref)


@pytest.mark.slow
@pytest.mark.parametrize("page", ["teams.md", "storage.md"])
def test_the_walk_through_in_the_docs(tmp_path, page):
    walk_through = (REPOSITORY / "docs" / page).read_text().rpartition("You can paste the commands")[2]
    script = "\n".join(re.findall(r"(?s)```sh\n(.*?)```", walk_through))
    identity = {
        f"GIT_{who}_{what}": "test@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    }
    environment = os.environ | identity | {"PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}", "GIT_EDITOR": "true"}
    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(
        text in done.stdout.rpartition("# Memory")[2] for text in ("lexer is done", "parser is done", "docs are done")
    )


def test_a_forgotten_commit_does_not_come_back_in_another_clones_summary(tmp_path):
    one, two = team_of(tmp_path, 2)
    private = one.commit("PRIVATE remark")
    sync(one), sync(two)
    one.forget(private.ref)
    two.commit("Later")
    assert all(map(sync, (one, two)))
    assert "PRIVATE" not in repr(two.commits()) + str(stored_bytes(two.gcc_dir))
