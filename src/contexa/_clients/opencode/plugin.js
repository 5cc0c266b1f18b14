const OUR_TOOL = /^contexa_/;
// With Contexa set up for both the user and the project, OpenCode loads two copies. The second stands down.
const takenClients = (globalThis[Symbol.for("contexa.opencode")] ??= new WeakSet());

/** One of OpenCode's sessions, which may be a subagent's. It is recorded from its first request in this process. */
class Session {
  constructor(fields) {
    this.fields = fields; // of every payload
    this.answer = undefined; // the model's message in progress, with its parts by id
    this.words = []; // what the model has thought and said since its last recorded call
    this.waiting = []; // requests that were typed while it was answering
    this.shown = new Map(); // our text for the model, by the id of the part or message that it follows
    this.hasStarted = false;
    this.owesReply = false;
  }

  send(name, fields) {
    return tell(name, { ...this.fields, ...fields });
  }

  /** Resolves to the reason why a call must not run, or to "". */
  refusalOf(tool, input) {
    return this.send("before", { tool_name: tool, tool_input: input });
  }

  sendAndShow(id, name, fields) {
    this.shown.set(id, "");
    return this.send(name, fields).then((text) => this.shown.set(id, text));
  }

  /** The text to keep with a request. A request typed during an answer is recorded after that answer. */
  async onRequest(message, parts) {
    const typed = parts.filter((part) => part.type === "text" && !part.synthetic && !part.ignored);
    const fields = { prompt: typed.map((part) => part.text).join("\n"), turn_id: message.time.created };
    if (this.answer) {
      this.waiting.push([message.id, "request", fields]);
      return "";
    }
    this.words = [];
    this.owesReply = true;
    return this.send("request", fields);
  }

  onMessage(info) {
    if (info.role !== "assistant") return;
    if (!info.time.completed) {
      if (this.answer?.id !== info.id) this.answer = { id: info.id, parts: new Map() };
    } else if (this.answer?.id === info.id) {
      this.record(info, [...this.answer.parts.values()]);
      this.endAnswer();
    }
  }

  onPart(part) {
    if (this.answer?.id === part.messageID) this.answer.parts.set(part.id, part);
  }

  onIdle() {
    if (this.owesReply) this.send("stop", { reply: "" });
    this.owesReply = false;
    this.endAnswer();
  }

  endAnswer() {
    this.answer = undefined;
    for (const request of this.waiting.splice(0)) {
      this.owesReply = true;
      this.sendAndShow(...request);
    }
  }

  /** A whole message is read at once, since `tool.execute.after` does not come for a call that fails. */
  record(info, parts) {
    const said = joined(parts.filter((part) => part.type === "text").map((part) => part.text));
    const calls = parts.filter((part) => part.type === "tool");
    if (info.summary) {
      if (said && !info.error) this.send("summary", { summary: said, turn_id: `compacted:${info.time.created}` });
    } else if (calls.length) {
      this.words.push(...parts.filter((part) => part.type === "reasoning").map((part) => part.text), said);
      for (const call of calls) this.recordCall(info, call);
    } else if (said && !info.error) {
      this.words = [];
      this.owesReply = false;
      this.send("stop", { reply: said });
    }
  }

  recordCall(info, { id, tool, callID, state }) {
    const { status, output, error } = state;
    const content = state.content?.map(({ type, text }) => ({ type, text })); // without the bytes of a file
    this.sendAndShow(id, "call", {
      tool_name: tool,
      tool_input: state.input,
      tool_use_id: `${info.time.created}:${callID}`,
      state: { status, output, content, error, metadata: { exit: state.metadata?.exit } },
      thought: OUR_TOOL.test(tool) ? "" : joined(this.words.splice(0)),
    });
  }

  /** Puts our text into the messages of a request. OpenCode keeps none of these changes. */
  async addOurText(messages) {
    const compaction = messages.findLast(({ info }) => info.role === "assistant" && info.summary && !info.error)?.info;
    if (compaction && !this.shown.has(compaction.parentID)) {
      await this.sendAndShow(compaction.parentID, "start", { source: "compact" });
    }
    await lastAnswer;
    messages.forEach(({ info, parts }, position) => {
      const kept = parts.filter((part) => part.metadata?.contexa).map((part) => ({ ...part, ignored: false }));
      const others = parts.filter((part) => !part.metadata?.contexa).map((part) => this.withNote(part));
      const text = this.shown.get(info.id);
      messages[position] = { info, parts: [...kept, ...others, ...(text ? [ourPart(info, `prt_${info.id}`, text)] : [])] };
    });
  }

  withNote(part) {
    const note = this.shown.get(part.id);
    if (!note) return part;
    const key = part.state.status === "error" ? "error" : "output";
    return { ...part, state: { ...part.state, [key]: `${part.state[key]}\n\n${note}` } };
  }
}

function ourPart(message, id, text) {
  return { id, messageID: message.id, sessionID: message.sessionID, type: "text", text, synthetic: true };
}

/** A handler before a call, which OpenCode stops if it throws. `refusalOf` gives the reason, and may fail freely. */
function guard(refusalOf) {
  return async (...given) => {
    const reason = await harmless(refusalOf)(...given);
    if (reason) throw new Error(reason);
  };
}

async function endAll(sessions) {
  for (const session of sessions) {
    session.onIdle();
    if (!session.fields.agent_id) session.send("end");
  }
  await lastAnswer;
}

/** The plugin for OpenCode 1. */
async function server({ client, directory }) {
  if (takenClients.has(client)) return {};
  takenClients.add(client);
  const sessions = new Map();
  const created = new Set();

  async function rootOf(id) {
    const { data } = await client.session.get({ path: { id }, signal: AbortSignal.timeout(PATIENCE_MS) });
    return data.parentID ? rootOf(data.parentID) : id;
  }

  async function sessionOf(id, agent) {
    if (!sessions.has(id)) {
      const root = await rootOf(id);
      const subagent = root === id ? {} : { agent_id: id, agent_type: agent };
      if (!sessions.has(id)) sessions.set(id, new Session({ session_id: root, cwd: directory, ...subagent }));
    }
    return sessions.get(id);
  }

  return {
    config: harmless((config) => {
      config.mcp = { contexa: { type: "local", command: SERVER }, ...config.mcp };
    }),

    "chat.message": harmless(async ({ sessionID }, { message, parts }) => {
      const session = await sessionOf(sessionID, message.agent);
      const source = created.has(sessionID) ? "startup" : "resume";
      const briefing = session.hasStarted ? "" : session.send("start", { source });
      session.hasStarted = true;
      const text = joined(await Promise.all([briefing, session.onRequest(message, parts)]));
      // It is saved with the request, so a resumed session has it. `ignored` keeps it out of the session's title.
      const marks = { ignored: true, metadata: { contexa: true } };
      if (text) parts.push({ ...ourPart(message, `${parts.at(-1).id}0`, text), ...marks });
    }),

    "experimental.chat.messages.transform": harmless((_, { messages }) =>
      sessions.get(messages[0].info.sessionID)?.addOurText(messages),
    ),

    // The user may compact a session that has had no request in this process.
    "experimental.session.compacting": harmless(({ sessionID }) => sessionOf(sessionID)),

    "tool.execute.before": guard(async ({ tool, sessionID }, { args }) => {
      if (!OUR_TOOL.test(tool)) return (await sessionOf(sessionID)).refusalOf(tool, args);
      args.session = sessionID;
    }),

    event: harmless(({ event: { type, properties } }) => {
      const session = sessions.get(properties.sessionID);
      if (type === "session.created") created.add(properties.info.id);
      if (type === "message.updated") session?.onMessage(properties.info);
      if (type === "message.part.updated") session?.onPart(properties.part);
      if (type === "session.idle") session?.onIdle();
    }),

    dispose: harmless(() => endAll(sessions.values())),
  };
}
