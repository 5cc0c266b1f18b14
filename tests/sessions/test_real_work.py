"""A session that did no work never takes the place of one that did."""

import pytest
from session_scripts import Live, edit, transcript

AGAIN = "A customer got a refund twice after the payment webhook retried"


@pytest.mark.parametrize(
    ("asked", "replied"),
    [
        (AGAIN, ""),
        (f"You write commit messages. Give one line for this: {AGAIN}", "fix: refund once when the webhook retried"),
        (f"Review the change for this: {AGAIN}", "The customer's refund is safe when the payment webhook is retried."),
    ],
)
def test_real_work_leads_the_briefing_and_is_what_is_recalled(files, tmp_path, asked, replied):
    task = "A customer's refund is doubled when the payment webhook is retried."
    work = [(task, [edit("/home/ada/shop/refunds.py")], "The cause was a missing idempotency key.")]
    files.import_transcript(transcript(tmp_path, "work", work))
    for number in range(12):
        files.import_transcript(transcript(tmp_path, f"aside{number}", [(asked, [], replied)], day="2026-03-03"))
    briefing = Live(files.root, "new").send("SessionStart", source="startup")
    assert "idempotency" in briefing.partition("## The last session")[2].partition("## ")[0]
    assert "idempotency" in Live(files.root, "unbriefed").send("UserPromptSubmit", prompt=AGAIN)
