"""The triggers that a rule's words show, and whose rule binds."""

import pytest

from contexa import Note
from contexa._rules.triggers import rule_of


@pytest.fixture
def root(tmp_path):
    for folder in "migrations", "vendor", "docs":
        (tmp_path / folder).mkdir()
    (tmp_path / "CHANGELOG.md").touch()
    return str(tmp_path)


@pytest.mark.parametrize(
    ("text", "triggers"),
    [
        ("Never push to main.", ["git push * main", "git push * HEAD"]),
        ("Never push to main or a release branch.", ["git push"]),
        ("Never force-push", ["git push --force"]),
        ("Don't commit or push unless I ask.", ["git push", "git commit"]),
        ("Run `make lint` before you commit.", ["git commit"]),
        ("Before committing, run `make lint`.", ["git commit"]),
        ("Never commit without running `make test`.", ["git commit"]),
        ("Update CHANGELOG.md with each commit.", ["git commit"]),
        ("Write commit messages in English.", ["git commit"]),
        ("Use pnpm, not npm.", ["npm"]),
        ("Don't use pip install; use `uv add` instead.", ["pip install"]),
        ("Use `rg` instead of `grep -r`.", ["grep -r"]),
        (
            "Never run `terraform apply`, `helm upgrade` or `./deploy <env>`.",
            ["terraform apply", "helm upgrade", "./deploy"],
        ),
        ("Ask before running `make deploy`.", ["make deploy"]),
        ("Never touch migrations/.", ["migrations/"]),
        ("The vendor folder is read-only.", ["vendor/"]),
        ("Do not edit *.lock or build/ by hand", ["*.lock", "**/build/"]),
        ("Never create .env here.", ["**/.env"]),
        ("Do not run npm run dev, it's already running.", ["npm run dev"]),
        ("Never run terraform apply without asking me.", ["terraform apply"]),
        ("Never run prisma db push.", ["prisma db push"]),
        ("Don't run make deploy yourself.", ["make deploy"]),
        ("Never use git add -A or git add .", ["git add -A", "git add ."]),
        ("Never run psql queries by hand.", ["psql"]),
        ("Never use NPM.", ["npm"]),
        ("Prefer rebase over merge.", ["git merge", "gh pr merge"]),
        ("Don't touch the migrations.", ["migrations/"]),
        ("You may commit, but never push.", ["git push"]),
        ("No need to ask before you commit.", []),
        ("Don't call db.commit() in handlers.", []),
        ("Don't reply to PR comments.", []),
        ("Don't change the docs generator.", []),
        ("Never use `any` in TypeScript.", []),
        ("Always run `pytest -x`.", []),
        ("See docs/ for the style.", []),
        ("Push back on vague requests.", []),
    ],
)
def test_a_rule_is_set_off_by_what_it_forbids_or_by_its_occasion(root, text, triggers):
    rule = rule_of(Note("a", text), root)
    assert (rule.before + rule.paths if rule else []) == triggers


def test_given_triggers_take_the_place_of_those_in_the_words(root):
    assert rule_of(Note("a", "Never push.", before=("gh pr merge",)), root).before == ["gh pr merge"]
    assert not rule_of(Note("a", "Never push.", told_only=True), root)
    assert not rule_of(Note("a", "Never push.", kind="fact"), root)


def test_a_when_done_rule_knows_the_commands_that_it_asks_for(root):
    rule = rule_of(Note("a", "Run `make lint` and `pytest -q` before you commit.", when_done=True), root)
    assert (rule.before, rule.checks) == ([], ["make lint", "pytest -q"])
    plain = Note("a", "Run npm test and make lint when you are done, and make sure that they pass.", when_done=True)
    assert rule_of(plain, root).checks == ["npm test", "make lint"]


def test_only_the_users_word_binds_whatever_a_file_says(root):
    note = Note("a", "Never push.", block=True, when_done=True)
    assert rule_of(note, root).strength == "block"
    assert rule_of(note._replace(is_persons=False), root).strength == "once"
    assert not rule_of(note._replace(received="teammate"), root)
