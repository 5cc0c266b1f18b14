"""A session's records, grouped under the requests that led to them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime

from contexa._format.records import Commit, Record, Step
from contexa._history import reads
from contexa._sessions import session_digest
from contexa._sessions.session_document import Session
from contexa._text import request_text


@dataclass
class Exchange:
    """A request, and all that was done and said for it."""

    request: Step | None  # None for what came before the first
    follows: Step | None = None  # the request that this one only follows up, as "yes, do it" does
    records: list[Record] = field(default_factory=list)
    replies: list[Record] = field(default_factory=list)  # those of the records that the main agent said to the user

    def reply_after(self, step: Step) -> Record | None:
        """The reply that ended the work of which a step was a part."""
        later = {record.id for record in self.records[self.records.index(step) + 1 :]}
        replies = [reply for reply in self.replies if reply.id in later]
        last_words = (reply for reply in replies if isinstance(reply, Step) or reply.is_automatic)
        return next(last_words, replies[0] if replies else None)

    def as_data(self, step: Step, reply: Record | None) -> dict[str, object]:
        """One of its steps for JSON output, with the request behind it and the reply after it."""
        return {
            "step": step.ref,
            "request": self.request and self.request.observation,
            "follows": self.follows and self.follows.observation,
            "reply": reply and words_of(reply),
        }


def words_of(reply: Record) -> str:
    return reply.contribution if isinstance(reply, Commit) else reply.thought


def grouped(session: Session, records: Iterable[Record]) -> list[Exchange]:
    """The exchanges in a session's timeline. A subagent's work stays with the request that it was started for."""
    found, task = [Exchange(None)], None
    of_subagents: dict[str, Exchange] = {}
    for record in records:
        if record.branch in session.subagents:
            if record.branch not in of_subagents or (isinstance(record, Step) and record.is_request):
                of_subagents[record.branch] = found[-1]
            of_subagents[record.branch].records.append(record)
        elif isinstance(record, Step) and record.is_request:
            states_a_task = request_text.substance_of(record.observation) == request_text.Substance.TASK
            goes_on = not (states_a_task or request_text.is_slash_command(record.observation))
            is_follow_up = goes_on or request_text.is_follow_up(record.observation)
            found.append(Exchange(record, task if is_follow_up else None))
            task = task if goes_on or (is_follow_up and task) else record
        else:
            found[-1].records.append(record)
            if session_digest.is_reply(record) if isinstance(record, Commit) else record.kind == "reply":
                found[-1].replies.append(record)
    return found if found[0].records else found[1:]


def within(exchanges: Iterable[Exchange], since: datetime, until: datetime) -> list[Exchange]:
    """The exchanges that were asked or worked on in a period, each with only what happened then."""

    def of_the_period(records: Iterable[Record | None]) -> list[Record]:
        return [record for record in records if record and since <= reads.moment(record.time) <= until]

    parts = (
        replace(each, records=of_the_period(each.records), replies=of_the_period(each.replies)) for each in exchanges
    )
    return [part for part in parts if part.records or of_the_period([part.request])]
