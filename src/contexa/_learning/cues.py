"""Signs that a request corrects the agent for good. A request's hook imports this, so it stays light.

People seldom say "always" or "never" to state a rule. They ask for something to be written down, say that they have
said it before, or cut the agent short.
"""

import re

_LONGEST = 3000  # characters that are read
_FILE_NAMES = (
    *(f"{name}{dot}md" for name in ("agents", "agent", "claude", "gemini", "qwen") for dot in ". "),
    *("cursorrules", "cursor rules", "copilot-instructions"),
)
_FILES = "|".join(name.replace(".", r"\.") for name in _FILE_NAMES)
_PLACES = rf"{_FILES}|learnings?\b"
_WRITING = r"\b(?:add|put|mention|note|write|record|document|save|log|include)\b"
# The same in other languages.
_WRITING_ELSEWISE = "füg", "schreib", "añad", "agreg", "adicion", "ajout", "добав", "запиши", "写", "加", "追記", "추가"
_LASTING_ELSEWISE = (
    *("merk dir", "ab jetzt", "ab sofort", "recuerda que", "a partir de ahora", "lembre-se", "a partir de agora"),
    *(
        "souviens-toi",
        "désormais",
        "запомни",
        "впредь",
        "记住",
        "以后都",
        "覚えておいて",
        "今後は",
        "기억해",
        "앞으로는",
    ),
)
# Each cue has plain words, one of which a request must hold. That saves compiling the patterns for most requests.
_CUES = (
    (
        "the request asks for something to be written down for agents",
        _WRITING_ELSEWISE,
        rf"(?:{'|'.join(_WRITING_ELSEWISE)}).{{0,100}}(?:{_FILES})|(?:{_FILES}).{{0,6}}(?:追記|追加|추가)",
    ),
    ("the request states a rule", _LASTING_ELSEWISE, "|".join(_LASTING_ELSEWISE)),
    (
        "the request asks for something to be written down for agents",
        (*_FILE_NAMES, "learning", "your memory", "memoris", "memoriz", "remember"),
        rf"{_WRITING}[^.\n]{{0,100}}\b(?:to|in|into|as) [^.\n]{{0,20}}(?:{_PLACES}|your memory)"
        rf"|\b(?:in|to) @?(?:{_PLACES}),? {_WRITING}|\bupdate (?:the )?@?(?:{_PLACES}) (?:so|to|with)\b"
        r"|\bmemori[sz]e\b|(?:^|[.!,\n] ?|please |and )remember(?: (?:to|that|this)\b|[:,])",
    ),
    (
        "the request says that it was said before",
        ("told you", "asked you", "i said", "already said", "you keep", "many times", "forget to", "forgot to"),
        r"\bi(?:'ve| have)? (?:already |just )?(?:told|asked) you\b|\b(?:as|like) i (?:already )?said\b"
        r"|\byou keep \w+ing\b|\bhow many times\b|\b(?:don'?t forget|you forgot) to\b",
    ),
    (
        "the request states a rule",
        ("always ", "never ", "don't ever", "from now", "from here", "going forward", "future sessions"),
        r"\b(?:from now on|from here on|going forward|in (?:all )?future sessions)\b|\bnever (?:\w+ ){0,3}again\b"
        r"|(?:^|[.!:]\s+|\n)(?:please |and |also,? )?(?:in (?:the )?future,? )?"
        r"(?:always|never|don't ever) (?!mind|seen|heard|\w+ed\b|\w*[^s]s\b)\w",
    ),
)
_OBJECTIONS = ("no", "don", "stop", "never", "instead", "shouldn")
_OBJECTS = r"^\W*(?:no|nope|stop)\b|\b(?:don'?t|do not) (?!know|think|see|underst)"
_OBJECTS += r"|\b(?:never|instead|shouldn'?t|should not)\b"


def lasting(request: str) -> str:
    """Why the request seems to hold something that should last, or else nothing."""
    return next((reason for reason, words, pattern in _CUES if _has(request, words, pattern)), "")


def objects(request: str) -> bool:
    """Whether it tells the agent what not to do. Typed after an interruption, that is a correction."""
    return _has(request, _OBJECTIONS, _OBJECTS)


def _has(request: str, words: tuple[str, ...], pattern: str) -> bool:
    text = _plain(request[:_LONGEST])
    if not (any(word in text for word in words) and re.search(pattern, text)):
        return False
    from contexa._text import pasted

    return bool(re.search(pattern, _plain(pasted.typed_part(request[:_LONGEST]))))


def _plain(text: str) -> str:
    return text.lower().replace("\u2019", "'")
