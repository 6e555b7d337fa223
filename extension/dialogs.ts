// Carries a command to the engine, and its questions to the user.
import { execFile } from "node:child_process";
import { type ExtensionContext, getAgentDir, VERSION } from "@earendil-works/pi-coding-agent";
import { findBinary } from "./binary.ts";
import { type Ask, NOTE_TYPE } from "./protocol.ts";
import type { Session } from "./session.ts";
import { isInteractive, tell } from "./ui.ts";
import { moment } from "./wire.ts";

/** Commands may wait for the disk, and a user can wait for them. */
const DEADLINE_MS = 20_000;

async function answerTo({ title, form }: Ask, { ui }: ExtensionContext): Promise<string | undefined> {
  if ("confirm" in form) return (await ui.confirm(title, form.confirm)) ? "yes" : "no";
  return "select" in form ? ui.select(title, form.select) : ((await ui.input(title, form.input)) ?? "");
}

/** `onWait` is called when a question has not been answered at once. */
export async function converse(session: Session, firstLine: string, onWait?: () => void): Promise<void> {
  const { pi, ctx } = session;
  let line = firstLine;
  let answer: string | undefined | null = null;
  while (answer !== undefined && !session.closed) {
    const sources = [...pi.getAllTools(), ...pi.getCommands()].map(({ sourceInfo }) => sourceInfo.path);
    const command = {
      line,
      answer,
      interactive: isInteractive(ctx),
      moment: moment(pi, ctx),
      piVersion: VERSION,
      judge: session.judge.name,
      sources,
    };
    // A greeting is part of Pi's start, which must not wait long for anything.
    const deadline = answer === null && onWait ? undefined : DEADLINE_MS;
    const { say, ask, inject, run } = await session.call("Command", () => command, deadline);
    if (say) tell(ctx, say, true);
    if (inject) pi.sendMessage({ customType: NOTE_TYPE, content: inject, display: true }, { triggerTurn: false });
    if (run) await runCommandLine(session, run);
    if (!ask) return;
    const waiting = onWait && setImmediate(onWait);
    answer = await answerTo(ask, ctx);
    clearImmediate(waiting);
    line = ask.line;
  }
}

/** Long work runs in a process of its own, so that the engine stays free for requests. */
function runCommandLine(session: Session, words: string[]): Promise<void> {
  const options = { cwd: session.ctx.cwd, env: { ...process.env, PI_CODING_AGENT_DIR: getAgentDir() } };
  return new Promise((resolve) => {
    execFile(findBinary(), words, options, (error, stdout, stderr) => {
      const text = (error ? stderr || error.message : stdout).trim();
      if (!session.closed) tell(session.ctx, { level: error ? "error" : "info", text }, true);
      resolve();
    });
  });
}

/** Resolves once consent is known or being asked for: RPC mode reads no answer until `session_start` has returned. */
export function greet(session: Session): Promise<void> {
  return new Promise((resolve) => {
    const greeting = async (): Promise<void> => {
      await converse(session, "greet", resolve);
      resolve();
      const { ctx } = session;
      const isNew = !ctx.sessionManager.getBranch().some((entry) => entry.type === "message");
      if (isNew && isInteractive(ctx)) await converse(session, "greet-checkpoint");
      await greetJudge(session);
    };
    greeting().then(resolve, () => resolve());
  });
}

export async function greetJudge(session: Session): Promise<void> {
  await session.judge.find();
  if (session.judge.name) await converse(session, "greet-judge");
}
