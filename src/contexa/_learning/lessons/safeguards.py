"""What is never taught. A missed lesson costs one failed call, so these patterns would rather match too much."""

import re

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
)
_LEAVES_SANDBOX = r"(?i)dangerouslyDisableSandbox\W+true|require_escalated|with_escalated_permissions\W+true"


def is_refusal(error: str) -> bool:
    """Whether an error says that something forbade the call. Whatever worked after that may have dodged it."""
    return bool(re.search(_REFUSAL, error))


def is_shortcut(command: str) -> bool:
    """Whether a command turns a check off, takes more rights, or destroys something."""
    return bool(re.search(_SHORTCUT, command))


def leaves_sandbox(action: str) -> bool:
    return bool(re.search(_LEAVES_SANDBOX, action))
