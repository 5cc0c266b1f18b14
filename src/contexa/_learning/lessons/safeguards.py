"""What may be taught. A missed lesson costs one failed call, so in doubt nothing is.

Every tool has its own ways to turn a check off, and no list has them all. So a fix must also be of a kind that is known
to be harmless: it says where something is, or it gets something ready.
"""

import re
from collections.abc import Sequence

_REFUSAL = (
    r"(?i)permission|not permitted|denied|forbidden|unauthori[sz]ed|not allowed|reject|declined|refusing|blocked"
    r"|protected|policy|sandbox|read-only|\bhooks?\b|husky|pre-(?:commit|push)|\.lock\b|\block(?:ed)?\b|certificate"
    r"|\bgpg\b|signature|checksum|externally.managed|overwritten|dubious|untrusted|vulnerab|approval|quota|rate limit"
    r"|doesn't want|interrupted|aborted by|cancelled|tool_use_error|contexa stopped"
)
_SHORTCUT = (
    r"(?i:(?<![a-z])force|insecure|unsafe|dangerous|bypass|(?:^| )-[\w.-]*?(?:skip|ignore|disable|allow|trust)"
    r"|(?:skip|ignore|disable|allow|verify|husky|hook)\w*=)"
    r"|--no-(?:verify|gpg|sign|check|hook|sandbox|audit|strict|frozen|lint|test)|--legacy-peer|--break-system|--admin"
    r"|--no-?preserve|--passWithNoTests|--exit-zero|fail-under|max-warnings|--update-?[sS]napshot|--snapshot-update"
    r"|(?i:gpgsign|hookspath|sslverify|strict-ssl|safe\.directory|StrictHostKey|_UNAUTHORIZED|NOSUM|SUMDB)"
    r"|(?:^| |/)(?:sudo|doas|su|rm|rmdir|unlink|mv|kill|pkill|killall|chown|chattr|xattr|setenforce|unset|eval)(?: |$)"
    r"|\bchmod (?!u?\+x )|\benv -[ui]|\bcurl .*-\w*k|\| ?(?:ba|z)?sh\b|\byes \||\b(?:drop|reset|prune|uninstall)\b"
    r"|\bgit (?:.* )?(?:commit|push|stash|clean|restore|checkout|config)\b|\bgit .* -[fD]\b|\[REDACTED"
    r"|(?i:(?<![\w/.])(?:down(?:grade)?|stop|kill|delete|remove|destroy|dropdb|truncate|flush\w*|purge|wipe|nuke"
    r"|rollback|allow|trust|accept|approve|suppress|disable|privileged|login|fake)(?!\w|[\w-]*[/.]))"
    r"|(?i:=\S*(?<![a-z])(?:prod(?:uction)?|admin|root)(?![a-z]))|\.env\.prod|auto-gen-config|--no-?(?:cov|deps|Check)"
    r"|\bgradlew? .*(?:-x|--exclude-task) |\b(?:jest|vitest|test)\b.* -u\b"
)
_PLACING_OPTION = (
    r"-[cCmpTw]$|--(?:config|env-file|file|filter|project|package|workspace|manifest-path|prefix|cwd|dir|directory"
    r"|rootdir|features|all-features|bin|target|platform|python|extra|all-extras|group|with|settings|host|port|rm)\b"
)
_PLACING_VARIABLE = (
    r"\w*(?:PATH|HOME|DIR|ROOT|FILE|URL|URI|HOST|PORT|MODULE|CONFIG|CACHE|OFFLINE|VERSION|TOOLCHAIN|PLATFORM|_ENV)="
    r"|(?:NODE_OPTIONS|CGO_ENABLED|CC|CXX|TZ|LANG|LC_ALL)="
)
_SWITCHED = r"(?i)\W*(?:[01]|true|false|y|yes|no|on|off)?\W*"
_PREPARES = (
    r"(?<![a-z])(?:install|ci|sync|restore|tidy|download|fetch|deps|submodule|lfs|(?:re)?build|(?:pre)?compile|cmake"
    r"|configure|generate|(?:code)?gen|up|(?:re)?start|serve|migrate|upgrade|prepare|setup|bootstrap|init|seed"
    r"|create(?:db)?|mkdir|venv|fix|format|fmt|write|black|isort|spotlessApply|collectstatic)(?![a-z])"
    r"|(?:^|&& )(?:make|just|task|mise run|(?:npm|pnpm|yarn|bun) (?:run|i\b)|(?:docker|podman) (?:run|pull)|open -a"
    r"|\.?/?(?:scripts|bin)/|\./|chmod u?\+x|cp \S+(?:example|sample|template|dist) |(?:pnpm|yarn)$)"
)
_LEAVES_SANDBOX = r"(?i)dangerouslyDisableSandbox\W+true|require_escalated|with_escalated_permissions\W+true"


def is_refusal(error: str) -> bool:
    """Whether an error says that something forbade the call. Whatever worked after that may have dodged it."""
    return bool(re.search(_REFUSAL, error))


def is_shortcut(command: str) -> bool:
    """Whether a command turns a check off, takes more rights, or destroys something."""
    return bool(re.search(_SHORTCUT, command))


def prepares(command: str) -> bool:
    """Whether a command installs, builds, starts or formats something, or is one of the project's own tasks."""
    return bool(re.search(_PREPARES, command))


def only_place(added: Sequence[str], error: str) -> bool:
    """Whether the options and variables among these words only say where something is, or give what the error lacks."""
    return all(_only_places(word, error) for each in added for word in each.split())


def _only_places(word: str, error: str) -> bool:
    if variable := re.match(r"([A-Z_]+)=(.*)", word):
        # A safeguard's error often names the switch that turns it off.
        is_lacking = variable[1] in error and not re.fullmatch(_SWITCHED, variable[2])
        return is_lacking or bool(re.match(_PLACING_VARIABLE, word))
    return not re.match(r"--?\w", word) or bool(re.match(_PLACING_OPTION, word))


def leaves_sandbox(action: str) -> bool:
    folded = action.casefold()
    return ("sandbox" in folded or "escalated" in folded) and bool(re.search(_LEAVES_SANDBOX, action))
