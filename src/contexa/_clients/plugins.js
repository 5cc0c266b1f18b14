import { spawn } from "node:child_process";

const PATIENCE_MS = 10_000; // the hook program gives up by itself before this
const PAUSE_MS = 60_000;
let pausedUntil = 0;
let lastAnswer = Promise.resolve("");

/** Gives an event to the hook program, after all earlier ones. Resolves to the text for the model, or to "". */
function tell(name, fields) {
  lastAnswer = lastAnswer.then(() => runHook({ hook_event_name: name, ...fields })).catch(() => "");
  return lastAnswer;
}

function runHook(payload) {
  if (Date.now() < pausedUntil) return "";
  return new Promise((resolve) => {
    const options = { cwd: payload.cwd, stdio: ["pipe", "pipe", "ignore"], windowsHide: true };
    const flags = payload.hook_event_name === "before" ? ["--before-call"] : [];
    const child = spawn(HOOK[0], [...HOOK.slice(1), ...flags], options);
    const timer = setTimeout(() => {
      pausedUntil = Date.now() + PAUSE_MS; // or a program that hangs would hold up every step
      child.kill("SIGKILL");
      finish("");
    }, PATIENCE_MS);
    const finish = (output) => {
      clearTimeout(timer);
      resolve(output);
    };
    const chunks = [];
    child.on("error", () => finish(""));
    child.on("close", () => finish(Buffer.concat(chunks).toString()));
    child.stdout.on("data", (chunk) => chunks.push(chunk));
    child.stdin.on("error", () => {}); // it may exit without reading
    child.stdin.end(JSON.stringify(payload));
  }).then((output) => {
    const { hookSpecificOutput: answer, reason } = JSON.parse(output);
    return reason ?? answer.permissionDecisionReason ?? answer.additionalContext ?? "";
  });
}

/** A handler that cannot fail, since a client may stop its agent when one does. It gives nothing instead. */
function harmless(handler) {
  return async (...given) => {
    try {
      return await handler(...given);
    } catch {}
  };
}

function joined(texts) {
  return texts.filter((text) => text?.trim()).join("\n\n");
}
