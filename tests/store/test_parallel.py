import inspect
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import observations

from contexa import GCCWorkspace
from contexa._home import lock


def work(main, name):
    own = main.on("main").branch(name, "Parallel work")
    for number in range(8):
        own.log_ota(f"{name} own {number}", "t", "a")
        main.log_ota(f"{name} main {number}", "t", "a")
        if number % 4 == 3:
            own.commit(f"{name} {number}")
            main.merge(name)


WORKERS = f"""
import multiprocessing, sys
from contexa import GCCWorkspace

{inspect.getsource(work)}
def open_and_work(root, name):
    work(GCCWorkspace(root), name)

if __name__ == "__main__":
    processes = [multiprocessing.Process(target=open_and_work, args=(sys.argv[1], name)) for name in sys.argv[2:]]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    sys.exit(any(process.exitcode for process in processes))
"""
OLD_WRITER = """
import sys
from contexa import GCCWorkspace

for number in range(60):
    GCCWorkspace(sys.argv[1]).log_ota(f"old main {number}", "t", "a")
"""


def test_processes_threads_a_reader_and_1_1_2_lose_nothing(files, old_python):
    names = [f"p{number}" for number in range(16)] + [f"t{number}" for number in range(4)]
    done = threading.Event()

    def in_thread(name):
        work(files.on("main"), name)

    def poll():
        seen = []
        while not done.wait(0.1):
            refs = [step.ref for step in files.steps()]
            assert refs[: len(seen)] == seen
            seen = refs
            files.brief(300)

    (script := files.root / "workers.py").write_text(WORKERS)
    processes = [subprocess.Popen([sys.executable, script, files.root, *names[:16]])]
    processes.append(subprocess.Popen([old_python, "-I", "-c", OLD_WRITER, files.root]))
    with ThreadPoolExecutor(5) as pool:
        reader, writers = pool.submit(poll), [pool.submit(in_thread, name) for name in names[16:]]
        codes = [process.wait() for process in processes]
        errors = [writer.exception() for writer in writers]
        done.set()
        reader.result()
    assert (codes, errors) == ([0, 0], [None] * 4)
    expected = [f"{name} {place} {number}" for name in names for place in ("own", "main") for number in range(8)]
    assert sorted(observations(files)) == sorted(expected + [f"old main {number}" for number in range(60)])
    for name in names:
        assert observations(files, name) == [f"{name} own {number}" for number in range(8)]
    assert all((step.origin == "main") == ("main" in step.observation) for step in files.steps())
    assert len(files.commits()) == files.context().main_roadmap.count("Merged `") == 40
    assert files._memory.store.check(fix=False) == []


def test_a_lock_has_a_deadline_and_dies_with_its_holder(files, monkeypatch):
    script = """import sys, contexa
with contexa.GCCWorkspace(sys.argv[1])._memory.store.transaction(): print(flush=True); input()"""
    with subprocess.Popen(
        [sys.executable, "-c", script, files.root], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        with monkeypatch.context() as patch, pytest.raises(TimeoutError, match="Try again"):
            patch.setattr(lock, "DEADLINE_SECONDS", 0.1)
            files.log_ota("refused", "", "")
        holder.kill()
    files.log_ota("accepted", "", "")
    assert observations(files) == ["accepted"]


@pytest.mark.posix("the other ports lock with flock")
def test_the_other_ports_lock_is_honoured_and_never_created(files, monkeypatch):
    import fcntl

    files.commit("Done")
    assert not (files.gcc_dir / ".lock").exists()
    monkeypatch.setattr(lock, "DEADLINE_SECONDS", 0.1)
    with (files.gcc_dir / ".lock").open("w") as theirs, pytest.raises(TimeoutError):
        fcntl.flock(theirs, fcntl.LOCK_EX)
        files.commit("Blocked")


def test_no_lock_is_held_while_a_callers_code_runs(files):
    files._memory.count_tokens = lambda text: len(files.steps()) + len(text) // 4
    assert "Ship the parser" in files.brief()


def test_a_file_is_replaced_although_another_program_is_reading_it(files):
    reader = (files.gcc_dir / "main.md").open("rb")
    threading.Timer(0.2, reader.close).start()
    files.set_roadmap("Another plan")
    assert "Another plan" in (files.gcc_dir / "main.md").read_text()


def test_a_step_that_another_port_numbered_before_our_merge_is_no_part_of_it(files):
    files.branch("side", "Try it").log_ota("on the side", "t", "a")
    time = files.steps("side")[0].timestamp[:19] + ".000001+00:00"
    files.on("main").merge("side")
    with open(files.gcc_dir / "branches/main/log.md", "a", encoding="utf-8", newline="") as log:
        log.write(f"### Step 1 — {time}\n**Observation:** waited\n\n**Thought:** t\n\n**Action:** a\n\n---\n")
    shutil.rmtree(files.gcc_dir / ".local")
    steps = GCCWorkspace(files.root).steps("main")
    assert [(step.observation, step.origin) for step in steps] == [("on the side", "side"), ("waited", "main")]
