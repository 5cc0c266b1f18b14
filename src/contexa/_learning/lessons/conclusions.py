"""Works out the lessons from the findings of the latest sessions. It is a pure function of them."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from hashlib import sha256

from contexa._learning.lessons import attempts, findings, safeguards, stages
from contexa._learning.lessons.findings import Findings, Fix, Seen
from contexa._learning.lessons.lesson import Learned
from contexa._text.excerpts import CUT
from contexa._text.sentences import clipped

SESSIONS_CONSIDERED = 300  # the latest; so the cost has a limit, and what has not been seen for long is let go
_ENOUGH_SESSIONS, _EVIDENCE_LINES, _ERROR_LENGTH = 2, 10, 130
_LONG = 40  # characters of arguments
_FADING = 0.85  # what a session counts for, beside the next one that ran such a check
_LABELS = {"test": "Tests", "lint": "Lint", "build": "Build"}
_ANY_TARGET = r"(?:.*/)?(?:make|mvnw?|gradlew?|ninja)$"  # these also deploy, serve and clean
_BUILDS = r"build|compile|assemble|package|verify|\ball\b"

Sessions = Mapping[str, Findings]  # by ref, the latest first


def of(sessions: Sessions) -> list[Learned]:
    """The usual commands, and then the failures, from the one that recurred most."""
    usual = [lesson for kind in _LABELS for lesson in _usual_commands(kind, sessions)]
    return usual + sorted(_failures(sessions), key=lambda lesson: -len(lesson.sessions))


def _ref(*key: object) -> str:
    return sha256(ascii(key).encode()).hexdigest()[:8]


def _last(seen: Iterator[Seen | None]) -> str:
    return max((each.time for each in seen if each), default="")


def _is_gone(command: str, sessions: Sessions) -> bool:
    """Whether a command's program or script was missing when it was last tried."""
    missing = _last(found.missing.get(command) for found in sessions.values())
    return bool(missing) and missing > _last(found.worked.get(command) for found in sessions.values())


def _form(command: str) -> str:
    """A check without the options and files that vary between its runs."""
    stage = stages.parse(command)
    words = [word for word in stage.command.split() if "=" not in word and word not in ("run", "exec", "-m")]
    end = next((at for at, word in enumerate(words) if at and not re.fullmatch(r"\w[\w:-]*", word)), len(words))
    return " ".join([*(each for each in stage.prelude if each.startswith("cd ")), *words[:end]])


def _is_usual_kind(command: str, kind: str) -> bool:
    stage = stages.parse(command)
    has_target = any(not word.startswith("-") and "=" not in word for word in stage.command.split()[1:])
    if kind == "build" and has_target and re.match(_ANY_TARGET, stage.program):
        return bool(re.search(_BUILDS, stage.command))
    return not re.search(r"[: -](?:fix|write|watch|autocorrect)\b|rubocop.* -[aA]\b", command)


def _usual_commands(kind: str, sessions: Sessions) -> Iterator[Learned]:
    """The commonest form of a check in recent sessions, and a second if that is about as common."""
    runs = {ref: [each for each in found.checks if found.checks[each] == kind] for ref, found in sessions.items()}
    uses = Counter(each for commands in runs.values() for each in commands)
    forms = {each: _form(each) for each in uses if _is_usual_kind(each, kind) and not safeguards.is_shortcut(each)}
    users: dict[str, list[str]] = defaultdict(list)
    form_scores, scores, weight = defaultdict[str, float](float), defaultdict[str, float](float), 1.0
    for ref, commands in runs.items():
        commands = [each for each in commands if each in forms]
        for command in commands:
            scores[command] += weight
        for form in dict.fromkeys(forms[each] for each in commands):
            users[form].append(ref)
            form_scores[form] += weight
        weight *= _FADING if commands else 1
    floor, count = 0.0, 0
    for form in sorted(form_scores, key=lambda each: -form_scores[each]):
        if count == 2 or form_scores[form] < floor:
            return
        commands = [each for each in scores if forms[each] == form]
        repeated = [each for each in commands if uses[each] >= _ENOUGH_SESSIONS]
        command = max(repeated or commands, key=lambda each: (scores[each], -len(each)))
        if len(users[form]) >= _ENOUGH_SESSIONS and (repeated or not count) and not _is_gone(command, sessions):
            floor, count = form_scores[form] * 0.6, count + 1
            yield _usual(kind, form, command, {ref: sessions[ref] for ref in users[form]}, forms)


def _usual(kind: str, form: str, command: str, sessions: Sessions, forms: Mapping[str, str]) -> Learned:
    exact = {ref: command for ref, found in sessions.items() if command in found.checks}
    is_example = len(exact) < _ENOUGH_SESSIONS
    alike = {ref: each for ref, found in sessions.items() for each in found.checks if forms.get(each) == form}
    used = alike | exact if is_example else exact
    day = _last(sessions[ref].worked[command] for ref in exact)[:10]
    label = _LABELS[kind] + (", with varying arguments" if is_example else "")
    seen = {ref: sessions[ref].worked[each] for ref, each in used.items()}
    evidence = [f"{at.time[:10]}, session {ref}: `{used[ref]}` worked at {at.step}" for ref, at in seen.items()]
    text = f"{label}: `{command}` ({len(used)} sessions, last worked {day})."
    return Learned(_ref(kind, form), text, list(used), evidence[:_EVIDENCE_LINES])


def _subject(fix: Fix) -> str:
    return posixpath.basename(fix.failed if fix.way == "path" else stages.parse(fix.failed.split("; ")[0]).program)


def _keys(fix: Fix) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """What makes two fixes be for the same failure, and what makes them the same remedy."""
    if fix.way == "path":
        return (fix.failed,), (fix.remedy,)
    cue = attempts.cue_of(fix.error)
    if fix.way == "first":
        return (_subject(fix), *cue), (fix.remedy,)
    removed, added = findings.difference(stages.parse(fix.failed), stages.parse(fix.remedy))
    return cue, (*removed, "->", *added)


def _failures(sessions: Sessions) -> Iterator[Learned]:
    """For each failure, the latest remedy that worked in several sessions."""
    mended: dict[tuple[str, ...], dict[tuple[str, ...], dict[str, Fix]]] = defaultdict(lambda: defaultdict(dict))
    for ref, found in sessions.items():
        for fix in reversed(found.fixes):
            failure, remedy = _keys(fix)
            mended[failure][remedy].setdefault(ref, fix)
    for failure, remedies in mended.items():
        for fixes in remedies.values():
            latest = next(iter(fixes.values()))
            if len(fixes) >= _ENOUGH_SESSIONS and not _is_remedy_gone(latest, sessions):
                yield _failure(_ref(*failure), fixes, sessions)
                break


def _is_remedy_gone(fix: Fix, sessions: Sessions) -> bool:
    return any(_is_gone(each, sessions) for each in fix.remedy.split("; "))


def _failure(ref: str, fixes: dict[str, Fix], sessions: Sessions) -> Learned:
    commonest = Counter((fix.failed, fix.remedy) for fix in fixes.values()).most_common(1)[0][0]
    fix = next(each for each in fixes.values() if (each.failed, each.remedy) == commonest)
    error = clipped(fix.error, _ERROR_LENGTH)
    failed, remedy = _shortened(fix.failed, fix.remedy) if fix.way == "changed" else commonest
    story = {
        "changed": f'`{failed}` failed with "{error}", and `{remedy}` worked.',
        "first": f'`{failed}` failed with "{error}", and worked after `{remedy}`.',
        "path": f"`{failed}` was not there, and `{remedy}` was.",
    }[fix.way]
    evidence = [
        f"{each.time[:10]}, session {session}: `{each.failed}` failed at {each.failed_step}; "
        f"{'after ' * (each.way == 'first')}`{each.remedy}` {'it ' * (each.way == 'first')}worked at {each.step}"
        for session, each in fixes.items()
    ]
    return Learned(
        ref=ref,
        text=f"{story} ({len(fixes)} sessions, lesson {ref})",
        sessions=list(fixes),
        evidence=evidence[:_EVIDENCE_LINES],
        is_minor=fix.way == "path" or stages.parse(failed).only_looks,
        has_lapsed=_works_again(list(fixes.values()), sessions),
        subject=_subject(fix._replace(failed=failed)),
        cue=attempts.cue_of(fix.error),
    )


def _shortened(old: str, new: str) -> tuple[str, str]:
    """Two commands without the input that is piped into both, or a long run of arguments that both end with."""
    start, _, end = old.rpartition(" | ")
    if start and new.startswith(f"{start} | "):
        return end, new.removeprefix(f"{start} | ")
    shared = posixpath.commonprefix([old[::-1], new[::-1]])[::-1].lstrip().partition(" ")[2]
    return (old.removesuffix(shared) + CUT, new.removesuffix(shared) + CUT) if len(shared) > _LONG else (old, new)


def _works_again(fixes: list[Fix], sessions: Sessions) -> bool:
    """Whether what failed has worked without its remedy, since that was last needed."""
    fix = max(fixes, key=lambda each: each.time)
    if fix.way == "path":
        return _last(found.opened.get(fix.failed) for found in sessions.values()) > fix.time
    if fix.way == "first":
        unaided = (found for found in sessions.values() if not found.worked.keys() & fix.remedy.split("; "))
        unaided = (found for found in unaided if fix not in found.fixes)
        return _last(found.worked.get(each) for found in unaided for each in fix.failed.split("; ")) > fix.time
    old, new = stages.parse(fix.failed), stages.parse(fix.remedy)
    shared = set.intersection(*(set(stages.parse(each.failed).words) for each in fixes))
    added = set(findings.difference(old, new)[1])
    later = (each for found in sessions.values() for each, seen in found.worked.items() if seen.time > fix.time)
    forms = (set(stages.parse(each).words) for each in later if old.program in each)
    return any(shared <= words and not added & words for words in forms)
