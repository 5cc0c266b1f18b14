"""Tells what a user typed from what a client, its host, put into the same message."""

import re

# Version 2.0.0 knew these, and stored ids depend on them: add new ones to the lists further down.
_ID_BLOCKS = (
    "system-reminder|ide_opened_file|ide_selection|ide_diagnostics|local-command-caveat|local-command-stdout"
    "|local-command-stderr|user-prompt-submit-hook|environment_context|user_instructions|turn_aborted|skill"
    "|hook_context|hook_prompt|session_context"
)
_ID_NOTICES = "task-notification|subagent_notification|teammate-message|bash-input|bash-stdout|user_shell_command"

# Boilerplate, which is dropped. It includes the blocks in which clients pass on what our hooks inject.
_BLOCKS = (
    rf"{_ID_BLOCKS}|ide_\w+|system[_-](?:reminder|instruction)s?|[\w-]+-hook|recommended_plugins|collaboration_mode"
    "|(?:apps|skills|plugins|permissions)_instructions"
    "|personality_spec|model_switch|current_datetime|loaded_context|in-app-browser-context|codex_internal_context"
)
# News for the model, which is kept as a step: notices, other agents' messages, shell escapes and review results.
_NOTICES = (
    rf"{_ID_NOTICES}|[\w-]+[_-]notification|(?:agent|cross-session|channel)-message|bash-stderr|user_action"
    "|goal_context|heartbeat|scheduled-task|tick"
)
SENT_BACK = "Contexa sends you back, since this turn changed files."  # some clients pass it on as the user's message
_NOTICE_OPENINGS = (
    SENT_BACK,
    "Stop hook feedback:",
    "Another Claude session sent a message",
    "[SYSTEM NOTIFICATION",
    "I ran the following shell command:\n```sh\n",
    "You have stopped calling tools without finishing.",
    "You have not yet marked the task as complete using the task_complete tool.",
    "System: Please continue.",
    "System: Potential loop detected",
    "Warning: The maximum number of unified exec processes",
)
# What an editor or a client puts before a request, and the line after which the user's words begin.
_PREAMBLES = (
    r"# (?:Context from my IDE setup|Files mentioned by the user|Selected text|In app browser):?\s(?s:.*)"
    r"^## My request(?: for Codex)?:\s*"
    r"|Here is (?:the user's editor context|a summary of changes in the user's editor context)\b.*\s*"
    r"```json\n(?s:.*?)\n```\s*"
)
_MENTIONED_FILES = r"^# Files mentioned by the user:?\s((?s:.*?))^(?:# |## My request)"
_ATTACHED = "[Attached: "
_ATTACHED_FILES = "\n--- Content from referenced files ---"
# Any app that runs a client may put its own text first. It tells the model what it is, or where.
_HOSTS_TAG = r"(?i)system|instruction|context|reminder|preamble|environment|workspace|memory|guid|rules|polic|meta"
_HOSTS_ASIDE = r"(?i)\A\[(?:system|context|note to (?:the )?(?:agent|assistant))[\w ]{0,20}: [^\]]*\][ \t\r]*\n"
_ROLE = (
    r"(?i)(?:#+ .*\s+|\[[\w -]+\]\s*|system:\s*)?(?:you(?: are|'re) (?:now |currently )?"
    r"(?:an? |the (?:[\w-]+ ){0,4}(?:agent|assistant|reviewer|worker|\w+ator)\b"
    r"|(?:running|working|operating|acting) (?:in|inside|within|as|under)\b|(?-i:[A-Z]\w+), )"
    r"|you (?:write|generate|review|summari[sz]e|classify|name) \w[^.?\n]*[.\n]|your (?:only )?(?:job|role) is\b)"
)
# A person may cast the model in a role too, or just tell it off. A program is formal, and has no "I".
_PERSONAL = (
    r"\Ayou|\AYou're|\b(?:I|[Mm]y|me|[Cc]an you|[Cc]ould you|[Ll]et's)\b(?!/)"
    r"|\AYou are an? (?:bit|little|lot|idiot|liar|genius|legend|star)\b"
)
_LONGEST_TYPED_ROLE = 1000  # characters
_REQUEST_FOLLOWS = (
    r"(?im)^(?:-{3,}|={3,}|\[(?:/|end )[\w -]+\]"
    r"|#+ (?:the )?(?:user(?:'s)? )?(?:request|task|message|prompt):?)[ \t\r]*$"
    r"|^(?:the )?(?:user(?:'s)?(?: request| task| message| prompt)?|request|task):"
)
_SPEAKER_BY_OPENING = {
    "hook": rf"Stop hook feedback:|<hook_prompt\b|{SENT_BACK}",
    "schedule": r"<(?:heartbeat|scheduled-task|tick)\b|\[(?:cron|[Ss]cheduled)\b|Automation: .*\nAutomation ID:",
    "agent": r"Another Claude session sent|<(?:teammate|agent|cross-session)-message\b|<subagent_notification\b",
}
# How Claude Code, Copilot CLI and OpenCode pass on what the user typed when refusing a call.
_REFUSAL = (
    r"(?s)The user (?:doesn't want to proceed with this tool use\..{0,200}?the user said:"
    r"|rejected this tool call\. User feedback:|rejected permission to use this .{0,50}following feedback:)"
    r"\s*(?!\s|The user wants to clarify)(.*?)(?:\n\nNote: The user's next message.*)?\Z"
)


def text_for_id(message: str) -> str:
    """The part of a user's message that its event's id derives from. It is the same in every version."""
    return _without_blocks(message, _ID_BLOCKS)


def has_id_of_notice(text: str) -> bool:
    return bool(re.match(rf"\s*<(?:{_ID_NOTICES})\b", text))


def users_words(message: str) -> str:
    """What the user typed, with the path of each file that they attached. It is empty if the client wrote it all."""
    text = _without_blocks(message, f"{_BLOCKS}|{_NOTICES}")
    if _is_notice(text):
        return ""
    if text.lstrip().startswith(("# ", "Here is ")) and (preamble := re.match(_PREAMBLES, text.lstrip(), re.MULTILINE)):
        text = "\n".join(filter(None, [text.lstrip()[preamble.end() :].rstrip(), *_attachments_in(preamble[0])]))
    return text.partition(_ATTACHED_FILES)[0]


def request_in(message: str) -> str:
    """The request behind whatever a host put before it. A message with no such request is given back whole."""
    text = (users_words(message) or message).strip()
    start = 0
    while (tag := _tag_at(text, start)) and (close := text.find(f"</{tag[1]}>", tag.end())) >= 0:
        if not (re.search(_HOSTS_TAG, tag[1]) or re.match(_ROLE, text[tag.end() : tag.end() + 300].lstrip())):
            break
        start = close + len(tag[1]) + 3
    text = text[start:].strip() or text
    if text.startswith("["):
        text = re.sub(_HOSTS_ASIDE, "", text).strip() or text
    if text.endswith(">") and (tag := re.search(r"</([\w:-]+)>\Z", text[-100:])) and re.search(_HOSTS_TAG, tag[1]):
        text = text.rpartition(f"\n<{tag[1]}")[0].strip() or text
    has_role = "you" in text[:300].lower() and re.match(_ROLE, text[:300])  # which is slow to compile
    if has_role and (marks := list(re.finditer(_REQUEST_FOLLOWS, text))):
        return text[marks[-1].end() :].strip() or text
    return text


def _tag_at(text: str, start: int) -> re.Match[str] | None:
    return re.compile(r"\s*<([A-Za-z][\w:-]*)(?: [^<>]*)?>").match(text, start) if text.startswith("<") else None


def speaker_in(message: str) -> str:
    """Who wrote a message, as far as its text shows. One that only casts the model in a role is a program's."""
    opening = message.lstrip()[:300]
    for speaker, pattern in _SPEAKER_BY_OPENING.items():
        if re.match(pattern, opening):
            return speaker
    if not users_words(message).strip():
        return "host"
    request = request_in(message)
    is_persons = len(request) < _LONGEST_TYPED_ROLE and re.search(_PERSONAL, request)
    return "agent" if re.match(_ROLE, request[:300]) and not is_persons else "user"


def words_at_refusal(tool: str, error: str) -> str:
    """What the user typed when refusing a call. A server or a command that ran could have written such an error."""
    if not error.startswith("The user ") or tool.startswith("mcp_") or "\nCommand exited with code" in error:
        return ""
    found = re.match(_REFUSAL, error)
    return found[1].strip() if found else ""


def without_attachments(words: str) -> str:
    return f"\n{words}".partition(f"\n{_ATTACHED}")[0][1:]


def _attachments_in(preamble: str) -> list[str]:
    """The paths of the attached files. Codex gives each a heading with its name and its path."""
    files = re.search(_MENTIONED_FILES, preamble, re.MULTILINE)
    paths = re.findall(r"^## .+?: (.+)", files[1], re.MULTILINE) if files else []
    return [f"{_ATTACHED}{path.strip()}]" for path in paths]


def notice_in(message: str) -> str:
    """What the client tells the model in a message, if that is news and not boilerplate."""
    text = _without_blocks(message, _BLOCKS)
    return text if _is_notice(text) else ""


def is_placeholder(output: str) -> bool:
    """Whether a client left this in place of a tool's output, which it keeps elsewhere."""
    return output.startswith("[copilot:elided ")


def without_injected(output: str) -> str:
    """A tool's output without what a hook added to it, which some clients save as part of the output."""
    if output.endswith("</hook_context>") and "<hook_context>" in output:
        return output.rpartition("<hook_context>")[0].rstrip("\n")
    if output.rstrip().endswith("</system-reminder>"):
        before, _, reminder = output.rpartition("<system-reminder>")
        if "hook additional context" in reminder[:100]:
            return before.rstrip("\n")
    return output


def _is_notice(text: str) -> bool:
    text = text.lstrip()
    if text.startswith("<"):
        return has_id_of_notice(text) or bool(re.match(rf"<({_NOTICES})(?: [^<>]*)?>(?s:.*)</\1>", text))
    return text.startswith(_NOTICE_OPENINGS)


def _without_blocks(text: str, tags: str) -> str:
    """The text without the blocks with these tags that stand before and after it."""
    if not (text.lstrip().startswith("<") or text.rstrip().endswith(">")):  # most prompts; compiling takes time
        return text
    opening, closing = re.compile(rf"\s*<({tags})(?: [^<>]*)?>"), re.compile(rf"</({tags})>\s*\Z")
    start, end = 0, len(text)
    while (tag := opening.match(text, start)) and (close := text.find(f"</{tag[1]}>", tag.end())) >= 0:
        start = close + len(tag[1]) + 3
    while (tag := closing.search(text, max(start, end - 200), end)) and (
        block := text.rfind(f"<{tag[1]}>", start, end)
    ) >= 0:
        end = block
    return text if (start, end) == (0, len(text)) else text[start:end].strip()
