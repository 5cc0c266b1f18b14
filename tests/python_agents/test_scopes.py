"""Nothing crosses between scopes, or between a scope and its parent."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from helpers import git
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from contexa import GCCWorkspace, NotFound, NotText, Tools, Window

# Names that a file system, a URL or SQL might take for one another, or for a path.
NAMES = ["alice", "Alice", "alice ", "", "..", "../alice", "a%", "a_", "\0", "é", "e\u0301", "\ud800", "x" * 5000]
WAYS = "step", "commit", "note", "metadata", "branch", "window"


def write(ws, way, secret):
    """Store a secret in one of the places that memory has. Returns refs that lead to it there."""
    tools = Tools(ws)
    if way == "step":
        ws.log_ota("", f"I look for the order {secret}", "")  # a step that follows another takes a quicker way
        step = ws.log_ota(f"The order is {secret}", "", "look")
        return [step.ref, f"{ws.current_branch}/log"]
    if way == "commit":
        commit = ws.commit(f"The order is {secret}", update_roadmap=secret)
        return [commit.commit_id, "roadmap", "main/commits"]
    if way == "note":
        return [ws.remember(f"Always deliver the order to {secret}").ref]
    if way == "metadata":
        ws.set_metadata("order", secret)
        return ["metadata/order"]
    if way == "branch":
        tools.call("contexa_branch", {"name": (name := os.urandom(4).hex()), "purpose": f"The order {secret}"})
        tools.call("contexa_close_branch", {"abandon": True, "summary": secret})
        return ["branches", f"{name}/log"]
    fold(ws, f"Find the order {secret}")
    return [ws.sessions()[-1].ref]


def fold(ws, task):
    history = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello " * 600}]
    return Window(ws, 600).fit([*history, {"role": "user", "content": task}, *history[1:], history[0]])


def read_everything(ws, refs, secrets):
    tools = Tools(ws)
    seen = [
        ws.brief(4000, query="order"),
        ws.recall("the order"),
        fold(ws, "Find the order"),
        ws.notes(),
        ws.sessions(),
    ]
    seen += [ws.search(" ".join(secrets)), tools.call("contexa_context", {"query": "order"})]
    for ref in refs:
        seen += [tools.call("contexa_show", {"ref": ref}), tools.call("contexa_context", {"branch": ref})]
    return repr(seen)


@pytest.mark.slow
@settings(max_examples=2, phases=[Phase.generate])
@given(
    names=st.lists(st.sampled_from(NAMES) | st.text(), min_size=2, max_size=2, unique=True),
    ways=st.permutations(WAYS),
)
def test_nothing_crosses(ws, names, ways):
    parent = ws.scope(os.urandom(8).hex())  # each example starts empty
    places = [parent, *map(parent.scope, names), parent.scope(names[0]).scope(names[1])]
    refs, secrets = set(), {}
    for number, way in enumerate(["step"] * len(places) + ways):
        secrets[secret := f"zq{number}secret"] = owner = number % len(places)
        own_refs = write(places[owner], way, secret)
        assert secret in "".join(places[owner].show(ref) for ref in own_refs)
        refs.update(own_refs)
    for reader, place in enumerate(places):
        paths = [os.path.relpath(other.gcc_dir / "branches/main", place.gcc_dir / "branches") for other in places]
        escapes = [form.format(path) for path in paths for form in ("{}", "{}/log", "metadata/../{}/log.md")]
        seen = read_everything(place, [*refs, *escapes], list(secrets))
        assert {secrets[found] for found in re.findall(r"zq\d+secret", seen)} <= {reader}


def test_any_text_names_a_scope_of_its_own(ws):
    for number, name in enumerate(NAMES):
        ws.scope(name).log_request(f"request {number}")
    assert [[step.observation for step in ws.scope(name).steps()] for name in NAMES] == [
        [f"request {number}"] for number in range(len(NAMES))
    ]
    assert ws.steps() == []
    with pytest.raises(NotText, match="must be a string"):
        ws.scope(None)


def test_workers_may_make_one_scope_at_once(ws):
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda number: ws.scope("alice").log_request(str(number)), range(6)))
    assert len(ws.scope("alice").steps()) == 6


def test_a_scope_needs_its_parent(tmp_path):
    with pytest.raises(NotFound):
        GCCWorkspace(tmp_path).scope("alice")
    assert list(tmp_path.iterdir()) == []


def everything_stored(ws):
    """Each file's path and bytes, and each row of the database."""
    found = {(str(path), path.is_file() and path.read_bytes()) for path in ws.root.rglob("*")}
    if url := os.environ.get("CONTEXA_STORE"):
        with psycopg.connect(url.partition("?")[0]) as connection:
            query = "SELECT tablename FROM pg_tables WHERE schemaname = 'contexa' AND tablename <> 'receipts'"
            for (table,) in connection.execute(query).fetchall():
                found |= set(connection.execute(f"SELECT md5(t::text) FROM contexa.{table} t"))
    return found


def test_deleting_a_scope_removes_every_byte_and_no_other(ws):
    ws.scope("bruno").log_request("Find my parcel")
    before = everything_stored(ws)
    alice = ws.scope("alice")
    for place in alice, alice.scope("at work"):
        for way in WAYS:
            write(place, way, "zq9secret")
        assert place.search("zq9secret")
    ws.delete_scope("alice")
    ws.delete_scope("alice")
    with pytest.raises(NotFound):
        alice.log_request("Too late")
    assert {item for item in everything_stored(ws) ^ before if item[-1] is not False} == set()
    assert ws.scope("alice").steps() == ws.scope("alice").scope("at work").steps() == []


def test_the_parents_git_and_upkeep_leave_scopes_alone(files, cli):
    git(files.root, "init")
    (files.gcc_dir / "settings.json").write_text(json.dumps({"secret_patterns": ["hunter\\d"], "snapshot": True}))
    alice = files.scope("alice")
    write(alice, "commit", "zq9secret")
    assert "hunter2" not in alice.remember("The password is hunter2").text
    git(files.root, "add", "--all")
    assert "scopes" not in git(files.root, "ls-files")
    assert git(files.root, "for-each-ref") == ""
    cli("doctor")
    assert "zq9secret" in alice.show("roadmap")
    assert "zq9secret" in cli("context", cwd=alice.root).out
    alice.redact("zq9secret")
    assert "zq9secret" not in alice.show("roadmap") + alice.brief()


def test_redact_reaches_the_scopes_below_and_no_others(ws):
    alice, at_work, bruno = ws.scope("alice"), ws.scope("alice").scope("at work"), ws.scope("bruno")
    for each in ws, alice, at_work, bruno:
        each.log_request("The key is zq9secret")

    def holders():
        return [bool(each.search("zq9secret")) for each in (ws, alice, at_work, bruno)]

    assert (len(ws.redact("zq9secret", dry_run=True).records), holders()) == (4, [True] * 4)
    assert (len(alice.redact("zq9secret").records), holders()) == (2, [True, False, False, True])
    assert (len(ws.redact("zq9secret").records), holders()) == (2, [False] * 4)
    assert bruno.steps()[0].observation == "The key is [REDACTED]"


def test_copy_moves_scopes_to_a_database_and_back(files, cli, store_url, tmp_path_factory):
    files.scope("alice").scope("at work").log_request("Find my parcel")
    back = tmp_path_factory.mktemp("back")
    cli("copy", files.root, store_url)
    cli("copy", store_url, back)
    for ws in GCCWorkspace(back, store=store_url), GCCWorkspace(back):
        assert [step.observation for step in ws.scope("alice").scope("at work").steps()] == ["Find my parcel"]
        assert ws.search("parcel") == ws.scope("alice").search("parcel") == []


def test_scopes_share_one_pool(store_url, tmp_path):
    ws = GCCWorkspace(tmp_path, store=store_url.replace("?", "?application_name=scoped&"))
    ws.init()
    for number in range(30):
        ws.scope(str(number)).log_request("Hi")
    with psycopg.connect(store_url.partition("?")[0]) as connection:
        query = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'scoped'"
        assert connection.execute(query).fetchone() == (1,)


@pytest.mark.slow
def test_a_token_reaches_only_its_scope(ws, cli, monkeypatch):
    import urllib.request

    from in_process import serving_command

    def call(token, name, **arguments):
        params = {"name": name, "arguments": {"session": "same", **arguments}}
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode()
        headers = {"Content-Type": "application/json", "Accept": "application/json", "Authorization": f"Bearer {token}"}
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return opener.open(urllib.request.Request(url, body, headers)).read().decode()

    alice, bruno, owner = (os.urandom(12).hex() for _ in range(3))
    monkeypatch.setenv("CONTEXA_TOKEN", owner)
    monkeypatch.setenv("CONTEXA_SCOPE_TOKENS", json.dumps({alice: "alice", bruno: "bruno"}))
    with serving_command(ws.root, "serve") as url:
        call(alice, "log", observation="The order is zq9secret")
        assert ["zq9secret" in call(token, "search", query="order") for token in (alice, bruno, owner)] == [1, 0, 0]
        assert json.loads(call(alice, "nothing"))["error"]["code"] == -32602
    assert len(ws.scope("alice").steps()) == 1
    for bad in "[]", json.dumps({owner: "alice"}):
        monkeypatch.setenv("CONTEXA_SCOPE_TOKENS", bad)
        assert "CONTEXA_SCOPE_TOKENS" in cli("serve", code=1).err
