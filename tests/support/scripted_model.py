"""A model on loopback that gives scripted replies in Anthropic's, Gemini's or either of OpenAI's protocols."""

import contextlib
import json
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Reply(NamedTuple):
    text: str = ""
    tool: str = ""
    arguments: dict | None = None
    input_tokens: int = 100  # a large number makes the client compact
    only_to: str = ""  # words of a request that the client sends beside others, so that it may come out of turn
    seconds: float = 0  # that the model takes


def anthropic(reply):
    blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text})] if reply.text else []
    if reply.tool:
        start = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": reply.tool, "input": {}}
        blocks.append((start, {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}))
    usage = {"input_tokens": reply.input_tokens, "output_tokens": 9}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": "mock", "content": []}
    yield {"type": "message_start", "message": {**message, "usage": usage}}
    for index, (start, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if reply.tool else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def responses(reply):
    id = uuid.uuid4().hex
    yield {"type": "response.created", "response": {"id": id}}
    if reply.text:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply.text}]}
        yield {"type": "response.output_item.done", "item": {**item, "id": f"msg_{id}"}}
    if reply.tool:
        namespace, _, name = reply.tool.rpartition("__")
        item = {
            "type": "function_call",
            "call_id": f"call_{id}",
            "name": name,
            "arguments": json.dumps(reply.arguments),
        }
        yield {"type": "response.output_item.done", "item": item | ({"namespace": namespace} if namespace else {})}
    usage = {"input_tokens": reply.input_tokens, "output_tokens": 9, "total_tokens": reply.input_tokens + 9}
    yield {"type": "response.completed", "response": {"id": id, "usage": usage}}


def gemini(reply):
    parts = [{"text": reply.text}] if reply.text else []
    if reply.tool:
        parts.append({"functionCall": {"name": reply.tool, "args": reply.arguments}})
    usage = {"promptTokenCount": reply.input_tokens, "candidatesTokenCount": 9, "totalTokenCount": 109}
    yield {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": usage,
    }


def chat(reply):
    delta = {"role": "assistant", "content": reply.text}
    if reply.tool:
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        delta["tool_calls"] = [{"index": 0, "id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}]
    chunk = {"id": uuid.uuid4().hex, "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    usage = {"prompt_tokens": reply.input_tokens, "completion_tokens": 9, "total_tokens": reply.input_tokens + 9}
    yield {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    last = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if reply.tool else "stop"}
    yield {**chunk, "choices": [last], "usage": usage}


PROTOCOLS = {
    "/messages": anthropic,
    "/responses": responses,
    ":streamGenerateContent": gemini,
    "/chat/completions": chat,
}


def next_reply(script, request):
    named = [reply for reply in script if reply.only_to and reply.only_to in request]
    fitting = named or [reply for reply in script if not reply.only_to]
    return script.pop(script.index(fitting[0])) if fitting else Reply("Done.")


class Handler(BaseHTTPRequestHandler):
    """Streams the script's next reply.

    A chat request that offers no tools is an aside, such as for a title or a summary. It gets `server.aside_reply`,
    is kept in `server.asides`, and leaves the script alone.
    """

    def do_POST(self):
        body, path = self.rfile.read(int(self.headers["Content-Length"])).decode(), self.path.partition("?")[0]
        protocol = next((protocol for ending, protocol in PROTOCOLS.items() if path.endswith(ending)), None)
        if not protocol:
            self.send_error(404)
            return
        if protocol is chat and not json.loads(body).get("tools"):
            self.server.asides.append(body)
            reply = Reply(self.server.aside_reply)
        else:
            self.server.requests.append(body)
            reply = next_reply(self.server.script, body)
            time.sleep(reply.seconds)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in protocol(reply):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if protocol is chat:
            self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_):
        pass


class ChatHandler(Handler):
    def do_POST(self):
        self.server.requests.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
        reply = next_reply(self.server.script, self.server.requests[-1])
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        calls = (
            {"tool_calls": [{"id": uuid.uuid4().hex, "type": "function", "function": function}]} if reply.tool else {}
        )
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(
            json.dumps({"choices": [{"message": {"role": "assistant", "content": reply.text, **calls}}]}).encode()
        )


@contextlib.contextmanager
def serving(handler=Handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.script, server.requests, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
        server.asides, server.aside_reply = [], "An aside."
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        try:
            yield server
        finally:
            server.shutdown()
