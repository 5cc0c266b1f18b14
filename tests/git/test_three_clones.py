"""Agents' turns, mixed at random with real git commands and `sync`, in three clones with private workspaces."""

import itertools
import random
from dataclasses import replace

import pytest
from helpers import git
from repositories import clones_of_a_hub, commit_file, contexa, every_object, has_turns, remembered, turn, workspace

from contexa._operations.privacy import create_private
from contexa._sessions.session_document import as_received

# Each must succeed, whatever the agent has done before it.
GIT_COMMANDS = (
    "checkout trunk",
    "checkout old",
    "checkout --detach",
    "checkout -B side trunk",
    "reset --hard",
    "restore .",
    "clean -fdx",
    "stash --all",
    "add --all",
    "rebase trunk",
    "gc --quiet --prune=now",
)
IN_EACH_CLONE = "turn", "turn", "turn", "note", "delete", "plan", "sync"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_nothing_is_lost_or_published_and_the_clones_converge(tmp_path, seed):
    chance, clones = random.Random(seed), clones_of_a_hub(tmp_path, 3)
    turns, notes, plans = {clone: [] for clone in clones}, set(), []
    for clone in clones:
        create_private(clone)
        contexa(clone, "sync", "--share", "sessions")
    moves = [*itertools.product(clones, IN_EACH_CLONE), *((chance.choice(clones), x) for x in ("push", *GIT_COMMANDS))]
    chance.shuffle(moves)
    for number, (clone, move) in enumerate(moves):
        match move:
            case "turn":
                turn(clone, number, f"session-{clone.name}-{len(turns[clone]) % 2}")
                turns[clone].append(number)
            case "note":
                notes.add(workspace(clone).remember(f"Leave module{number} alone").ref)
            case "delete":
                for note in [note for note in workspace(clone).notes() if note.is_users][:1]:
                    (workspace(clone).gcc_dir / f"notes/{note.ref}.md").unlink()
                    notes.discard(note.ref)
            case "plan":
                plans.append(f"plan-{number}.")
                workspace(clone).update_roadmap(plans[-1])
            case "push":
                git(clone, "checkout", "trunk")
                commit_file(clone, f"{number}.py", "code\n")
                git(clone, "pull", "--rebase")
                git(clone, "push", "origin", "trunk")
            case "sync":
                contexa(clone, "sync")
            case command:
                git(clone, *command.split())
        assert git(clone, "status", "--short") == ""
    assert "request-" not in git(tmp_path / "hub", "log", "--patch", "--branches")
    chance.shuffle(clones)
    for clone in clones + clones[:2]:
        contexa(clone, "sync")
    assert "output-" not in every_object(tmp_path / "hub")
    every_turn = sorted(number for numbers in turns.values() for number in numbers)
    for clone in clones:
        ws, text = workspace(clone), remembered(clone)
        assert has_turns(clone, *turns[clone])
        assert [commit.this_commit_contribution for commit in ws.commits()] == [f"Found reply-{n}." for n in every_turn]
        assert all(text.count(f"Do request-{number}.") == 1 for number in every_turn)
        assert {note.ref for note in ws.notes()} == notes
        assert all(ws.context().main_roadmap.count(plan) == 1 for plan in plans)
        assert ws.context().main_roadmap == workspace(clones[0]).context().main_roadmap
        assert shared_sessions(clone) == shared_sessions(clones[0])
        assert contexa(clone, "doctor") == "The workspace is sound.\n"
    for clone in clones + clones[:2]:
        contexa(clone, "sync", "--logs")
    assert all(has_turns(clone, *every_turn) for clone in clones)


def shared_sessions(clone):
    return [replace(as_received(session, ""), worktree="") for session in workspace(clone).sessions()]
