"""A coding agent that can run without end: `python examples/agent.py MODEL "TASK"`.

It runs the model's shell commands in this folder without asking. OPENAI_API_KEY and OPENAI_BASE_URL choose the server.
"""

import contextlib
import json
import subprocess
import sys

from openai import OpenAI

from contexa import GCCWorkspace, Tools, Window

BASH = {
    "name": "bash",
    "description": "Run a shell command.",
    "parameters": {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]},
}


def bash(command):
    done = subprocess.run(command, shell=True, capture_output=True, text=True, errors="replace")
    return f"{done.stdout}{done.stderr}[exit code {done.returncode}]"


model, task = sys.argv[1:]
ws = GCCWorkspace(".")
with contextlib.suppress(FileExistsError):
    ws.init()
client, memory, window = OpenAI(), Tools(ws), Window(ws, budget=16_000)
tools = [{"type": "function", "function": BASH}, *memory.schemas("openai-chat")]
messages = [
    {"role": "system", "content": f"You are a coding agent.\n{memory.prompt}"},
    {"role": "user", "content": task},
]

while True:
    reply = client.chat.completions.create(model=model, messages=window.fit(messages), tools=tools).choices[0].message
    messages.append(reply)
    if not reply.tool_calls:
        break
    for call in reply.tool_calls:
        name, arguments = call.function.name, call.function.arguments
        result = memory.call(name, arguments) if name in memory else bash(json.loads(arguments)["command"])
        messages.append({"role": "tool", "tool_call_id": call.id, "content": result})

window.record(messages)
print(reply.content)
