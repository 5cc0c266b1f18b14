"""Random work against a model made of lists."""

import shutil
import tempfile
from functools import partial

import pytest
from helpers import fields, step_fields
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from contexa import GCCWorkspace

pytestmark = pytest.mark.slow

choices = st.integers(0, 99)
MISHAPS = "torn", "crlf", "note", "no table", "zeroed table"


class Memory(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.ws = GCCWorkspace(tempfile.mkdtemp())
        self.ws.init()
        self.steps, self.commits, self.current = {"main": []}, {"main": []}, "main"

    def teardown(self):
        shutil.rmtree(self.ws.root)

    def pick(self, choice):
        return list(self.steps)[choice % len(self.steps)]

    @rule(step=step_fields)
    def log(self, step):
        number = len(self.steps[self.current]) + 1
        self.steps[self.current].append((self.ws.log_ota(*step).ref, self.current, number, step))

    @rule()
    def commit(self):
        self.commits[self.current].append((self.ws.commit("Done").ref, len(self.steps[self.current])))

    @rule()
    def branch(self):
        self.current = f"b{len(self.steps)}"
        self.ws.branch(self.current, "Try")
        self.steps[self.current], self.commits[self.current] = [], []

    @rule(choice=choices)
    def reopen(self, choice):
        self.current = self.pick(choice)
        self.ws = GCCWorkspace(self.ws.root).on(self.current)

    @rule(source=choices, into=choices)
    def merge(self, source, into):
        source, target = self.pick(source), self.pick(into)
        if source != target:
            ref, self.current = self.ws.merge(source, target=target).ref, target
            self.steps[target] += [step for step in self.steps[source] if step not in self.steps[target]]
            if ref not in dict(self.commits[target]):
                self.commits[target].append((ref, len(self.steps[target])))

    @rule(choice=choices, mishap=st.sampled_from(MISHAPS))
    def suffer(self, choice, mishap):
        path = self.ws.gcc_dir / "branches" / self.pick(choice) / "log.md"
        data = path.read_bytes()
        if mishap == "no table":
            shutil.rmtree(self.ws.gcc_dir / ".local", ignore_errors=True)
        elif mishap == "zeroed table":
            for table in (self.ws.gcc_dir / ".local").glob("*.offsets"):
                rows = table.read_bytes()
                table.write_bytes(bytes(len(rows[:-109])) + rows[-109:])
        elif mishap == "crlf":
            path.write_bytes(data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
        elif data.endswith(b"\n"):
            path.write_bytes(data + (b"\nA note.\n" if mishap == "note" else b"### Step 7-now\n**Observation:** cu"))

    @invariant()
    def agrees(self):
        assert self.ws.current_branch == self.current
        for branch, steps in self.steps.items():
            assert [(s.ref, s.origin, s.step, fields(s)) for s in self.ws.steps(branch)] == steps
            assert [commit.ref for commit in self.ws.commits(branch)] == [ref for ref, _ in self.commits[branch]]
        if commits := self.commits[self.current]:
            start, (ref, end) = commits[-2][1] if len(commits) > 1 else 0, commits[-1]
            covered = "no steps" if start == end else f"{self.current}:{start + 1}"
            if end - start > 1:
                covered += f"-{end}"
            assert f"Covers {covered}\n" in self.ws.show(ref)


TestMemory = Memory.TestCase
TestMemory.settings = settings(max_examples=8, stateful_step_count=25)


@pytest.mark.parametrize("mishap", MISHAPS)
def test_merges_in_a_circle_with_a_mishap_before_each_move(mishap):
    memory, (main, first, second, third) = Memory(), range(4)
    log = partial(memory.log, ("\x1b[31mseen\r\n---" * 20, "", ""))
    moves = [log, memory.branch, log, log, memory.commit, memory.branch, log, partial(memory.merge, first, second)]
    moves += [partial(memory.merge, second, main), log, partial(memory.reopen, first), memory.commit]
    moves += [partial(memory.merge, first, main), partial(memory.merge, main, first), log, memory.commit]
    moves += [memory.branch, log, partial(memory.merge, third, first)]
    for move in moves:
        for branch in range(len(memory.steps)):
            memory.suffer(branch, mishap)
        move()
        memory.agrees()
    memory.teardown()
