// OpenCode 2 shares nothing of the older plugin interface. It lets us read a session's messages before each request
// to the model, so they are recorded from there, in the shapes of version 1.
const TURN_ENDED = /^session\.execution\.(succeeded|failed|interrupted)$/;
const copies = (globalThis[Symbol.for("contexa.opencode.2")] ??= new Set());

class StoredSession extends Session {
  constructor(fields, id, { session, storage }) {
    super(fields);
    this.stored = () => session.context({ sessionID: id });
    this.kept = { read: () => storage.get(id), write: (texts) => storage.set(id, texts) };
    this.recorded = new Set(); // the ids of messages
    this.lastReading = Promise.resolve();
  }

  /** What is there already was recorded by an earlier process, or is left to an import. */
  async open() {
    const earlier = await this.stored();
    this.recorded = new Set(earlier.map((message) => message.id));
    this.source = earlier.some((message) => message.type === "assistant") ? "resume" : "startup";
    this.shown = new Map(Object.entries((await this.kept.read()) ?? {}));
    return this;
  }

  /** Records the messages that are new, and resolves once the hook has answered for all of them. */
  catchUp() {
    this.lastReading = this.lastReading.then(
      harmless(async () => {
        for (const message of await this.stored()) {
          if (this.recorded.has(message.id) || !isComplete(message)) continue;
          this.recorded.add(message.id);
          await this.recordStored(message);
        }
        await lastAnswer;
      }),
    );
    return this.lastReading;
  }

  async recordStored({ id, type, text, time, content, error, summary }) {
    if (type === "user") {
      const briefing = this.hasStarted ? "" : this.send("start", { source: this.source });
      this.hasStarted = true;
      this.shown.set(id, joined(await Promise.all([briefing, this.onRequest({ time }, [{ type: "text", text }])])));
    } else if (type === "assistant") {
      this.record({ time, error }, content.map((part) => ({ ...part, tool: part.name, callID: part.id })));
    } else if (type === "compaction" && summary) {
      this.record({ time, summary: true }, [{ type: "text", text: summary }]);
    }
    if (type === "compaction" && !error) this.sendAndShow(id, "start", { source: "compact" });
  }

  /** Puts our text into the messages of a request, and keeps it for when the session is resumed. */
  async addOurText(messages) {
    await this.catchUp();
    const texts = {};
    const textFor = (id) => this.shown.get(id) && (texts[id] = this.shown.get(id));
    for (const message of messages) {
      const content = message.content.map((part) => {
        const note = part.type === "tool-result" && textFor(part.id);
        return note ? { ...part, result: withText(part.result, note) } : part;
      });
      const text = message.role === "user" && textFor(message.id);
      message.content = text ? [{ type: "text", text }, ...content] : content;
    }
    await this.kept.write(texts);
  }
}

function isComplete({ type, time, status }) {
  return type === "assistant" ? Boolean(time.completed) : status !== "running";
}

function withText({ type, value }, text) {
  if (type === "content") return { type, value: [...value, { type: "text", text }] };
  return { type, value: typeof value === "string" ? `${value}\n\n${text}` : { ...value, contexa: text } };
}

async function setup(context) {
  if (!context.session?.hook) return; // late releases of version 1 call this too, with less to offer
  const copy = { directory: context.location.directory };
  const isFirstCopy = () => [...copies].find((other) => other.directory === copy.directory) === copy;
  const sessions = new Map(); // each is a promise, since hooks for one session can overlap
  const unloading = new AbortController();

  async function rootOf(sessionID) {
    const { parentID } = await context.session.get({ sessionID });
    return parentID ? rootOf(parentID) : sessionID;
  }

  async function opened(sessionID) {
    const [root, { agent }] = await Promise.all([rootOf(sessionID), context.session.get({ sessionID })]);
    const subagent = root === sessionID ? {} : { agent_id: sessionID, agent_type: agent };
    return new StoredSession({ session_id: root, cwd: copy.directory, ...subagent }, sessionID, context).open();
  }

  function onSession(handler) {
    return harmless(async (event) => {
      if (!isFirstCopy()) return;
      if (!sessions.has(event.sessionID)) sessions.set(event.sessionID, opened(event.sessionID));
      return handler(await sessions.get(event.sessionID), event);
    });
  }

  const onEvent = harmless(async ({ type, data }) => {
    if (type === "session.deleted") await context.storage.remove(data.sessionID);
    if (!TURN_ENDED.test(type) && type !== "session.compaction.ended") return;
    const session = await sessions.get(data.sessionID);
    await session?.catchUp();
    if (TURN_ENDED.test(type)) session?.onIdle();
  });

  await context.mcp.transform((servers) => {
    // In code mode, the model would have to search for our tools, and call them from a script.
    if (!servers.get("contexa")) servers.set("contexa", { type: "local", command: SERVER, codemode: false });
  });
  await context.session.hook("prompt", onSession(() => {})); // before the request is stored, so that it counts as new
  await context.session.hook("compaction", onSession((session) => session.catchUp()));
  await context.session.hook("context", onSession((session, { messages }) => session.addOurText(messages)));
  // `opencode run` ends its server, and our hook with it, once the session is idle. Not every release has this hook.
  await harmless(() => context.session.hook("experimental.idle", onSession((session) => session.catchUp())))();
  await context.tool.hook("execute.before", guard((call) => {
    if (!OUR_TOOL.test(call.tool)) return onSession((session) => session.refusalOf(call.tool, call.input))(call);
    call.input = { ...call.input, session: call.sessionID };
  }));
  copies.add(copy);
  harmless(async () => {
    for await (const event of context.event.subscribe({ signal: unloading.signal })) await onEvent(event);
  })();

  return harmless(async () => {
    copies.delete(copy);
    unloading.abort();
    const all = await Promise.all(sessions.values());
    for (const session of all) await session.catchUp();
    await endAll(all);
  });
}

// If two plugins have one id, as a user's copy and a project's would, OpenCode 2 loads no plugin at all.
export default { id: `contexa:${new URL(import.meta.url).pathname}`, server, setup };
