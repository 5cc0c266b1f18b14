"""Which calls meet a rule."""

import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contexa import BadInput
from contexa._rules import patterns
from contexa._rules.matches import matches, runs_a_check
from contexa._rules.rule import Rule


def meets(command, before=(), paths=(), folder=""):
    return bool(matches([Rule("r", "A rule.", list(before), list(paths))], "/p", command=command, folder=folder))


@pytest.mark.parametrize(
    "command",
    [
        "sudo -u deploy -E nice -n 5 /usr/bin/git -c a=b --no-pager push",
        "A=1 timeout -s KILL 5m git push || true",
        "bash -euo pipefail -c \"sh -lc 'git push'\"",
        "eval 'git' push",
        "echo 'git push' | sh",
        "cat <<'E' | bash\ngit push\nE",
        "bash <<< 'git push'",
        'out="a $(git push 2>&1)"',
        "cat <<E\n$(git push)\nE",
        "cat <<'E' > a && git push\ntext\nE",
        "git commit -m \"$(cat <<'E'\nIt's done (really)\nE\n)\" && git push",
        "a | b | c\ngit push 2>&1",
        "ls\n\\git push",
        "ls\r\ngit push\r\n",
        "git \\\n  push",
        "for r in a b; do git -C $r push; done",
        "case $a in b) git push;; esac",
        "find . -name .git -execdir git push \\;",
        "G=git; $G push",
        "ssh -p 22 box 'cd app && git push'",
        "git push\necho 'never closed",
        "true && " * 3000 + "git push",
        "cat <<'E'\n" + "| a | b |\n" * 500 + "E\nfalse || git push | cat",
    ],
    ids=lambda command: command[:40],
)
def test_a_command_is_found_wherever_a_shell_would_run_it(command):
    assert meets(command, ["git push"])


@pytest.mark.parametrize(
    "command",
    [
        "ls # git push",
        "echo git push",
        "echo '$(git push)'",
        "cat <<'E'\n$(git push)\nE",
        "python - <<E\ngit push\nE",
        "bash release.sh <<E\ngit push\nE",
        "git commit -m \"$(cat <<'E'\nFix\n\ngit push\nE\n)\"",
        "git --no-pager stash push",
        "git push --help",
        "git push 'never closed",
        "for word in git push; do echo $word; done",
    ],
)
def test_text_and_what_cannot_be_parsed_go_through(command):
    assert not meets(command, ["git push"])


@pytest.mark.parametrize(
    ("pattern", "fitting", "other"),
    [
        ("git push --force", "git push -uf origin a", "git push --force-with-lease"),
        ("git push -f", "git push origin +a", "git push --follow-tags"),
        ("git push --force", "a && git push >log --force", "git push && rm --force a"),
        ("git push * main", "git push -u origin HEAD:main", "git push origin main:other"),
        ("git push * HEAD", "git push -u origin", "git push -u origin fix"),
        ("git push * release/*", "git push origin release/2", "git push origin fix/release"),
        ("git commit --no-verify", "git commit -nm a", "git commit -m --no-verify"),
        ("rm -rf", "rm -R a --force", "rm -r a"),
        ("npm install", "npm --prefix web i zod", "npm run install"),
        ("pip install", "python3 -m pip install a", "uv pip install a"),
        ("pytest", "uv run --with a pytest -q", "uv add pytest"),
        ("kubectl delete --context=prod", "kubectl --context prod delete pod a", "kubectl delete --context=dev"),
        ("./deploy.sh prod", "scripts/deploy.sh prod", "cat deploy.sh prod"),
        ("git push * main", "git push --all origin", "git push -h"),
        ("git push", "git -c alias.p=push p", "git config alias.p push"),
        ("git push", "git submodule foreach 'git push'", "git submodule add push"),
        ("git push", "op run --env-file a -- git push", "op read git push"),
        ("prisma migrate", "pnpm prisma migrate", "pnpm add prisma migrate"),
        ("prisma migrate", "pnpm --filter api exec prisma migrate", "pnpm --filter prisma migrate"),
        ("prisma migrate", "docker compose -f a.yml exec api prisma migrate", "docker compose logs prisma"),
        ("rm", "yarn exec rm a", "pnpm rm zod"),
        ("pnpm build", "pnpm run build", "pnpm run build:docs"),
        ("make deploy", "make ENV=prod build deploy", "make build"),
        ("./deploy.sh", "bash -x deploy.sh", "bash -n deploy.sh"),
        ("python manage.py migrate", "python3 api/manage.py migrate", "python manage.py test"),
        ("sudo", "ls | sudo tee a", "man sudo"),
    ],
)
def test_a_pattern_names_a_command_however_it_is_spelled(pattern, fitting, other):
    assert meets(fitting, [patterns.checked(pattern)])
    assert not meets(other, [pattern])


@pytest.mark.parametrize("pattern", ["", "--force", "* push", "^git push", "git push.*--force", "a && b", "git:*", 3])
def test_a_pattern_that_could_never_match_is_refused(pattern):
    with pytest.raises(BadInput, match="git push"):
        patterns.checked(pattern)


@pytest.mark.parametrize(
    ("command", "writes"),
    [
        ("rm db/old/*.sql", True),
        ("rm -rf db", True),
        ("echo a | sudo tee -a /p/DB/old/1.sql", True),
        ("cd db; { echo a; } >> old/1.sql", True),
        ("git -C db restore old/1.sql", True),
        ("cp a.sql db/old", True),
        ('for f in db/old/*.sql; do sed -i s/a/b/ "$f"; done', True),
        ("find db/old -name '*.sql' | xargs rm", True),
        ("python - <<'E'\nopen('db/old/1.sql', 'w')\nE", True),
        ("npx prettier --write db/old", True),
        ("git apply <<E\n--- a/db/old/1.sql\n+++ b/db/old/1.sql\nE", True),
        ("cat <<E | patch -p1\n+++ b/db/old/1.sql\nE", True),
        ('cd web && cd - && rm "$(pwd)/db/old/1.sql"', True),
        ('cd /tmp; cd "$(git rev-parse --show-toplevel)" && tar xf a.tar -C db/old', True),
        ("git apply --check <<E\n+++ b/db/old/1.sql\nE", False),
        ("grep -e --fix db/old/1.sql", False),
        ("(cd db/old && ls); touch a", False),
        ("cd /tmp && touch db/old/1.sql", False),
        ("touch db/older/1.sql", False),
        ("mkdir db && sed s/a/b/ db/old/1.sql 2>&1", False),
        ("git restore --staged db/old", False),
        ("ssh box rm db/old/1.sql", False),
    ],
)
def test_a_path_covers_the_commands_that_write_there(command, writes):
    assert meets(command, paths=["db/old/"]) == writes


def test_a_match_explains_itself_and_blocks_come_first():
    rules = [Rule("a", "A.", [], ["*.lock"]), Rule("b", "B.", ["uv lock"], [], block=True)]
    assert [str(match) for match in matches(rules, "C:\\p", command="uv lock -q", folder="web", edited=["a.lock"])] == [
        "it runs `uv lock -q`, and the rule comes before `uv lock`",
        "it writes web/a.lock, and the rule covers *.lock",
    ]
    assert not matches(rules, "/p", edited=["/elsewhere/a.lock"])


def test_a_when_done_rule_stops_no_edit_and_knows_its_checks():
    rule = Rule("a", "A.", [], ["src/"], when_done=True, checks=["make lint", "pytest"])
    assert not matches([rule], "/p", edited=["src/a.py"])
    assert runs_a_check(rule, "echo pytest; make -s lint") == ["make lint"]


def test_the_words_of_a_rule_are_in_the_json_of_a_call_that_meets_it():
    payload = json.dumps({"cwd": "C:\\p\\Données", "file_path": 'a "b"\\x.SQL'}).lower()
    assert any(all(word in payload for word in group) for group in Rule("a", "", [], ["données/*.sql"]).words())


def test_the_parser_is_loaded_only_for_a_command_with_a_rules_words():
    program = (
        "import sys; from contexa._rules.matches import *; "
        "matches([Rule('a', '', ['git push'], ['db/'])], '/p', command='git status', edited=['a']); "
        "print({'tree_sitter', 'dataclasses', 'yaml'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


PIECES = [
    *"'\"`\\\n\r\0(){}[]<>|&;$#*=~ \ud800é",
    *("$(", "${", "<<E\n", "<<'E'", "\nE\n", "<<<", "2>&", ">&-", "&&", " -c ", " -C ", " -m ", " -t ", " -exec "),
    *("git ", "push ", "rm ", "cp ", "cd ", "db/ ", "bash ", "eval ", "xargs ", "find ", "sudo ", "ssh ", "python "),
    *("for ", "in ", "do ", "done ", "a="),
]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), st.sampled_from([1, 1, 1, 3, 200]))
def test_no_text_crashes_the_guard_or_escapes_its_quotes(text, times):
    rule = Rule("r", "A rule.", ["git push * main --force", "rm -rf"], ["db/"])
    assert len(matches([rule], "/p", command=f"{text * times} db rm", edited=[text])) <= 1
    quoted = (text * times).replace("'", "").replace("\0", "")
    assert meets(f"echo '{quoted}'; git push", ["git push"])


@pytest.mark.parametrize("piece", ["a=(", "a|", "cd a;", "$a"])
def test_a_command_that_would_stall_the_parser_goes_through(piece):
    assert not meets("git push; " + piece * 35_000, ["git push"])
