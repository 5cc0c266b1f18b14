"""One conversation with a turn that was taken back, as each client saves it."""

import json

FIRST = "Describe how the session store works.", "It keeps sessions in one SQLite table."
UNDONE = "Move the session store to Redis.", "The session store now uses Redis, whose client handles failover."
KEPT = "Add an expiry column to the session store.", "Added the expiry column."
TURNS = FIRST, UNDONE, KEPT


def time(second):
    return f"2026-03-02T12:00:{second:02}Z"


def messages():
    """Each message's id, that of the one it hangs from, whether it is the user's, and its text."""
    for at, text in enumerate(text for turn in TURNS for text in turn):
        yield f"m{at}", {0: None, 4: "m1"}.get(at, f"m{at - 1}"), at % 2 == 0, text


def claude_code():
    for at, (id, parent, is_users, text) in enumerate(messages()):
        role = "user" if is_users else "assistant"
        message = {"role": role, "content": text, "id": id, "stop_reason": "end_turn"}
        place = {"sessionId": "one", "uuid": id, "parentUuid": parent, "promptId": f"p{at // 2}"}
        yield {"type": role, "timestamp": time(at), "message": message, **place}


def codex():
    yield {"type": "session_meta", "payload": {"id": "one"}}
    for at, (id, _, is_users, text) in enumerate(messages()):
        if id == "m4":
            yield {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}}
        item = {"type": "message", "role": "user" if is_users else "assistant", "content": text}
        yield {"type": "response_item", "timestamp": time(at), "payload": item}


def gemini_cli():
    yield {"sessionId": "one", "projectHash": "0"}
    for at, (id, _, is_users, text) in enumerate(messages()):
        if id == "m4":
            yield {"$rewindTo": "m2"}
        yield {"id": id, "timestamp": time(at), "type": "user" if is_users else "gemini", "content": text}


def qwen_code():
    for at, (id, parent, is_users, text) in enumerate(messages()):
        if id == "m4":
            yield {"sessionId": "one", "uuid": "back", "parentUuid": parent, "type": "system", "subtype": "rewind"}
        kind, message = "user" if is_users else "assistant", {"parts": [{"text": text}]}
        yield {"sessionId": "one", "uuid": id, "timestamp": time(at), "type": kind, "message": message}


def pi():
    yield {"type": "session", "id": "one", "cwd": "/shop"}
    for at, (id, parent, is_users, text) in enumerate(messages()):
        message = {"role": "user" if is_users else "assistant", "content": text, "timestamp": at}
        yield {"type": "message", "id": id, "parentId": parent, "timestamp": time(at), "message": message}


def opencode():
    def message(at, id, is_users, text):
        times = {"created": 1772452800 + at, "completed": 1772452800 + at}
        info = {"id": id, "role": "user" if is_users else "assistant", "time": times}
        return {"info": info, "parts": [{"type": "text", "text": text}]}

    texts = enumerate([*FIRST, *KEPT, *UNDONE])
    listed = [message(at, f"m{at}", at % 2 == 0, text) for at, text in texts]
    yield {"info": {"id": "ses_one", "revert": {"messageID": "m4"}}, "messages": listed}


def saved(folder, rows):
    (folder / "one.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder / "one.jsonl"


def assert_taken_back(ws):
    [session] = ws.sessions()
    assert session.requests == (FIRST[0], KEPT[0])
    told = ws.brief(session=session.ref) + session.outcome
    assert ("Redis" in told, KEPT[0] in told) == (False, True)
    assert {hit.mark for hit in ws.search("Redis", kind="request")} == {"taken back by the user"}
    assert ws.show(session.ref).count("(taken back by the user)") == 2
