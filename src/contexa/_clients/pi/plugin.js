const OUR_TOOL = /^mcp__contexa__/;
// With Contexa set up for both the user and the project, pi loads two copies. The first to see a start takes it.
const takenStarts = (globalThis[Symbol.for("contexa.pi")] ??= new WeakSet());

function textsOf(content, type = "text") {
  if (typeof content === "string") return [content];
  return content.filter((block) => block.type === type).map((block) => block[type]);
}

/** An image leaves its name, as it does in an import. */
function shownText(content) {
  if (typeof content === "string") return content;
  return content.map((block) => block.text ?? `[${block.type}]`).filter(Boolean).join("\n");
}

function sourceOf(reason, sessionManager) {
  if (reason === "fork") return "fork";
  if (sessionManager.getBranch().some((entry) => entry.message?.role === "user")) return "resume";
  return reason === "new" ? "clear" : "startup";
}

export default function contexa(pi) {
  let session; // the fields of every payload; unset in a copy that stands down
  let isInLoop = false;
  let isLoopsFirstMessage = false;
  let owesReply = false;
  let words = []; // what the model has thought and said since its last recorded call
  let asked; // its latest message, which holds the calls

  const send = (name, fields) => tell(name, { ...session, ...fields });
  const on = (name, handler) => pi.on(name, harmless((event, context) => session && handler(event, context)));

  /** A steering message comes before the next request, but makes the agent go on even if it had finished. */
  function show(content, { steer = false } = {}) {
    const message = { customType: "contexa", content, display: false };
    if (content) pi.sendMessage(message, steer ? { deliverAs: "steer" } : { triggerTurn: false });
  }

  async function onRequest(message) {
    const steer = isLoopsFirstMessage; // pi looks for steering once more before the loop's first request
    words = [];
    owesReply = true;
    show(await send("request", { prompt: shownText(message.content), turn_id: message.timestamp }), { steer });
  }

  async function onAnswer(message) {
    isLoopsFirstMessage = false;
    asked = message;
    if (message.stopReason === "error" || message.stopReason === "aborted") return;
    if (message.content.some((block) => block.type === "toolCall")) {
      words.push(...textsOf(message.content, "thinking"), ...textsOf(message.content));
    } else if (joined(textsOf(message.content))) {
      words = [];
      owesReply = false;
      const content = await send("stop", { reply: joined(textsOf(message.content)) });
      if (content) pi.sendMessage({ customType: "contexa", content, display: true }, { deliverAs: "followUp" });
    }
  }

  async function onResult(message) {
    const call = asked.content.find((block) => block.id === message.toolCallId);
    const note = await send("call", {
      tool_name: message.toolName,
      tool_input: call?.arguments,
      tool_use_id: `${asked.timestamp}:${message.toolCallId}`,
      output: shownText(message.content),
      is_error: message.isError,
      thought: OUR_TOOL.test(message.toolName) ? "" : joined(words.splice(0)),
    });
    show(note);
  }

  try {
    pi.registerMcpServer("contexa", { command: SERVER[0], args: SERVER.slice(1), exposure: "direct" });
  } catch {} // the other copy has done it

  pi.on(
    "session_start",
    harmless(async (event, { cwd, sessionManager }) => {
      if (takenStarts.has(event)) return;
      takenStarts.add(event);
      session = { session_id: sessionManager.getSessionId(), cwd };
      if (event.reason !== "reload") show(await send("start", { source: sourceOf(event.reason, sessionManager) }));
    }),
  );
  on("agent_start", () => (isInLoop = isLoopsFirstMessage = true));
  on("agent_end", () => (isInLoop = false));
  // Unlike `tool_result`, this also comes for a call that was refused, and for a request typed during a turn.
  on("message_end", ({ message }) => {
    if (message.role === "user") return onRequest(message);
    if (message.role === "assistant") return onAnswer(message);
    if (message.role === "toolResult") return onResult(message);
  });
  on("tool_call", async ({ toolName, input }) => {
    if (OUR_TOOL.test(toolName)) {
      input.session = session.session_id;
    } else {
      const reason = await send("before", { tool_name: toolName, tool_input: input });
      if (reason) return { block: true, reason };
    }
  });
  on("agent_settled", async () => {
    if (owesReply) await send("stop", { reply: "" });
    owesReply = false;
  });
  on("session_compact", async ({ compactionEntry, willRetry }) => {
    send("summary", { summary: compactionEntry.summary, turn_id: compactionEntry.timestamp });
    show(await send("start", { source: "compact" }), { steer: isInLoop || willRetry });
  });
  on("session_shutdown", ({ reason }) => reason === "reload" || send("end"));
}
