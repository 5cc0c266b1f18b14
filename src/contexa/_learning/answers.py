"""Checks what a model answered. Only what it can show in the user's own requests is believed."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from contexa._learning.statements import Statement
from contexa._rules import patterns
from contexa._text import request_text
from contexa._text.safe_text import flat

_MOST_RULES, _MOST_QUOTES, _MOST_TRIGGERS = 40, 100, 8
_LONGEST_RULE, _LONGEST_QUOTE = 400, 2000
_IN_PROJECT = r"(?![/~]|.*\.\.)[\w.@*/ -]{1,200}"
_MARKS = "'\"`‘’“”"


class Proposal(NamedTuple):
    text: str
    quotes: list[Statement]
    before: list[str]
    paths: list[str]
    when_done: bool
    reverses: str  # the text of an earlier proposal
    client: str


class Malformed(Exception):
    """The answer is not the list of rules that was asked for."""


def checked(answer: str, sent: Mapping[int, Statement], client: str) -> tuple[list[Proposal], int]:
    """The proposals that stand, and how many were dropped. `sent` has the requests by their numbers in the prompt."""
    rules = _rules_in(answer)
    kept = [proposal for rule in rules[:_MOST_RULES] if (proposal := _proposal(rule, sent, client))]
    return kept, len(rules) - len(kept)


def _rules_in(answer: str) -> list[dict[str, Any]]:
    """The rules in an answer. A client that takes no schema may put words or a fence around the object."""
    start = re.search(r'\{\s*"rules"', answer)
    try:
        rules = json.JSONDecoder().raw_decode(answer, start.start())[0]["rules"] if start else None
    except (ValueError, RecursionError) as error:
        raise Malformed from error
    if not isinstance(rules, list) or not all(isinstance(rule, dict) and "rule" in rule for rule in rules):
        raise Malformed
    return rules


def _proposal(rule: dict[str, Any], sent: Mapping[int, Statement], client: str) -> Proposal | None:
    text = flat(rule["rule"]) if isinstance(rule["rule"], str) else ""
    found = (_quotation(each, sent) for each in _items(rule, "quotes", dict)[:_MOST_QUOTES])
    quotes = sorted({each.step: each for each in found if each}.values())
    if not (quotes and 0 < len(text) <= _LONGEST_RULE):
        return None
    before = [each for each in map(flat, _items(rule, "before", str)) if not patterns.problem_with(each)]
    paths = [each for each in _items(rule, "paths", str) if re.fullmatch(_IN_PROJECT, each) and each.strip("*./ ")]
    reverses = flat(rule["reverses"]) if isinstance(rule.get("reverses"), str) else ""
    when_done = rule.get("when_done") is True
    return Proposal(text, quotes, before[:_MOST_TRIGGERS], paths[:_MOST_TRIGGERS], when_done, reverses, client)


def _items(rule: dict[str, Any], key: str, kind: type) -> list[Any]:
    return [each for each in rule[key] if isinstance(each, kind)] if isinstance(rule.get(key), list) else []


def _quotation(quote: dict[str, Any], sent: Mapping[int, Statement]) -> Statement | None:
    """The user's own spelling of it. A model may miscount, and change spacing, case or the style of quotation marks."""
    words, number = quote.get("words"), quote.get("request")
    if not isinstance(words, str) or len(words) > _LONGEST_QUOTE or not request_text.content_words(words):
        return None
    pattern = r"\s+".join(re.sub(f"[{_MARKS}]", f"[{_MARKS}]", re.escape(word)) for word in words.split())
    named = [sent[number]] if isinstance(number, int) and number in sent else []
    # A word or two are found anywhere, so they count only in the request that was named.
    for statement in [*named, *(sent.values() if len(words.split()) > 2 else ())]:
        if found := re.search(rf"(?i)(?<![a-z]){pattern}(?![a-z])", statement.words):
            return statement.part(*found.span())
    return None
