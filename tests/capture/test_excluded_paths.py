import json
import re
from pathlib import Path

import pytest
from helpers import stored_bytes
from session_scripts import Live, shell

from contexa._home.settings import Settings
from contexa._secrets.excluded_paths import ExcludedPaths
from contexa._secrets.scrubber import EXCLUDED, MARK, Scrubber


def test_env_files_and_private_keys_are_excluded_and_their_templates_are_not():
    secret = [".env", "api/.env.production", "C:\\app\\prod.env", ".envrc", "/home/a/.ssh/id_ed25519", "tls/server.key"]
    harmless = [".env.example", ".env.local.sample", "example.env", "id_rsa.pub", "cacert.pem", "env.py", ".env.d.ts"]
    assert [path for path in secret + harmless if path in ExcludedPaths(Settings())] == secret


def test_the_last_pattern_that_matches_decides():
    settings = Settings()
    settings.exclude_paths = ["secrets/", "!secrets/README", "!.env.test"]
    paths = ["secrets/db", "secrets/README", ".env.test", ".env"]
    assert [path for path in paths if path in ExcludedPaths(settings)] == ["secrets/db", ".env"]


@pytest.mark.parametrize(
    "action",
    [
        "Read file_path: /app/.env",
        "Write content: MODE=plain\nfile_path: /app/.env.local",
        "Grep pattern: URL\npath: .env",
        'read_many_files paths: ["a.py", ".env"]',
        "Bash command: cd app && cat .env* | head -5\ndescription: Look",
        "Bash command: grep -A 2 URL backend/.env",
        "Bash command: echo MODE=plain >> .env",
        "Bash command: cat > .env <<EOF\nMODE=plain\nEOF",
        "Bash command: docker exec app cat /srv/.env",
        "Bash command: git show HEAD~1:.env",
        "Bash command: python3 -c \"print(open('.env').read())\"",
        'shell command: ["bash", "-lc", "head ~/.ssh/id_rsa"]',
        'exec await tools.exec_command({cmd: "cat .env"})',
        "apply_patch *** Begin Patch\n*** Add File: .env\n+MODE=plain\n*** End Patch",
        "$ sh -c 'cat .env'",
    ],
)
def test_a_call_that_shows_or_sets_such_a_file_keeps_none_of_it(action):
    observation, kept = Scrubber(Settings()).call("MODE=plain", action)
    assert observation == EXCLUDED
    assert "plain" not in kept


@pytest.mark.parametrize(
    "action",
    [
        "Read file_path: /app/.env.example",
        "Edit file_path: app.js\nold_string: process.env\nnew_string: event.key",
        "Write file_path: README.md\ncontent: Run\ncat .env\npath: .env",
        "Bash command: source .env && pytest",
        "Bash command: export $(cat .env | xargs) && make test",
        "Bash command: docker run --env-file .env app",
        "Bash command: cp .env.example .env && ls -la .env",
        "Bash command: grep -rn process.env src",
        "Bash command: echo .env >> .gitignore && git commit -m 'Do not show .env'",
        "Bash command: cat > notes.md <<EOF\ncat .env\nEOF",
        "Bash command: cat data.json | jq .data.key",
    ],
)
def test_a_call_that_only_names_one_is_kept_whole(action):
    assert Scrubber(Settings()).call("3 passed", action) == ("3 passed", action)


@pytest.mark.parametrize(
    ("action", "output"),
    [
        ("$ grep -rn MODE .", "./.env:3:{}\n./app.py:1:MODE = 1\n./data/list.csv-2-{}\ngrep: .env: denied"),
        ("$ git diff", "diff --git a/.env b/.env\n--- a/.env\n+++ b/.env\n{}\ndiff --git a/a b/a\n+++ b/a\n@@\n+MODE"),
    ],
)
def test_a_search_or_a_diff_keeps_no_line_of_an_excluded_file(action, output):
    text = "@@ -1 +1 @@\n-MODE=old\n+MODE=plain" if "diff" in action else "MODE=plain"
    assert Scrubber(excluding("data/")).call(output.replace("{}", text), action)[0] == output.replace("{}", MARK)


def excluding(*patterns):
    settings = Settings()
    settings.exclude_paths = list(patterns)
    return settings


@pytest.mark.parametrize(
    "pattern",
    [
        *(
            "./my data/list.csv",
            "./my data/",
            "my data\\list.csv",
            ".\\my data\\",
            "/my data",
            " My Data/ ",
            "my data//*",
        ),
        *("**/my data/**", "my data/**/*.csv", "*.{csv,tsv}", "*.tsv, *.csv", "my\\ data", "../shop/my data", "./"),
        *("/home/ada/shop/my data", "~/shop/my data/", "$HOME/shop/my data/*.CSV"),
    ],
)
def test_a_pattern_works_however_it_is_spelled(pattern, monkeypatch):
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, "/home/ada")
    excluded = ExcludedPaths(excluding(pattern), "/home/ada/shop")
    calls = [
        "Read file_path: /home/ada/shop/my data/list.csv",
        "$ cat './my data/list.csv'",
        r"$ head my\ data/list.csv",
    ]
    assert [call for call in calls if not excluded.touched_by(call)] == []
    assert ("src/app.py" in excluded) == (pattern == "./")


def test_a_folder_above_the_project_does_not_count_by_its_name_and_brackets_may_be_a_name():
    excluded = ExcludedPaths(excluding("private/", "app/[id]/"), "/private/shop")
    paths = ["/private/shop/a.py", "/private/shop/private/a.py", "app/[id]/page.tsx"]
    assert [path for path in paths if path in excluded] == paths[1:]


def test_a_regular_expression_is_refused_when_it_is_written_and_doctor_names_its_line(cli, files):
    path = Path(files.gcc_dir, "settings.json")
    assert "a regular expression" in cli("config", "exclude_paths", r".*\.csv", code=1).err and not path.exists()
    path.write_text(json.dumps({"exclude_paths": ["data/", r".*\.csv"]}, indent=2))
    assert re.search(r"settings\.json\D+4\b.*a regular expression", cli("doctor", code=1).out)
    cli("config", "--unset", "exclude_paths", r".*\.csv")
    assert json.loads(path.read_text()) == {"exclude_paths": ["data/"]}


def test_a_file_is_excluded_when_the_shell_is_in_its_folder(files):
    (files.gcc_dir / "settings.json").write_text(json.dumps({"exclude_paths": ["./customers/"]}))
    (files.root / "customers").mkdir()
    Live(files.root / "customers", "one").call(*shell("cat list.csv", "Marmot Ltd"))
    assert files.steps()[-1].observation == EXCLUDED
    assert "Marmot" not in str(stored_bytes(files.gcc_dir))
