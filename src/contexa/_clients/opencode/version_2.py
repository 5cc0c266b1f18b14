"""Gives the messages of OpenCode 2 the shape of version 1, so that a session has the same ids in both."""

from contexa._transcripts.run import Json


def as_version_1(message: Json) -> Json:
    """A message in the older shape. One that is no part of the conversation has no role."""
    if "info" in message:
        return message
    kind, info = message["type"], {"time": message["time"], "error": message.get("error")}
    if kind == "user":
        return {"info": info | {"role": "user"}, "parts": [{"type": "text", "text": message["text"]}]}
    if kind == "assistant":
        return {"info": info | {"role": "assistant"}, "parts": [_part(part) for part in message["content"]]}
    if kind == "compaction" and message["status"] == "completed":
        created = message["time"]["created"]
        info = {"role": "assistant", "summary": True, "time": {"created": created, "completed": created}}
        return {"info": info, "parts": [{"type": "text", "text": message["summary"]}]}
    return {"info": info | {"role": ""}, "parts": []}


def _part(part: Json) -> Json:
    if part["type"] != "tool":
        return part
    state = part["state"] | {"time": {"start": part.get("time", {}).get("created")}}
    return {"type": "tool", "tool": part["name"], "callID": part["id"], "state": state}
