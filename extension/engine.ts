// One engine process: JSON lines on its standard streams, and a deadline for each call.
import { type ChildProcess, spawn } from "node:child_process";
import type { Socket } from "node:net";
import type { Calls, Reply } from "./protocol.ts";

const DEADLINE_MS = 2000;
/** A large history gets longer. */
const CHARACTERS_PER_MS = 10_000;

/** The process ended, as against one that hangs or refuses: starting another may help at once. */
export class Crash extends Error {}

type Waiting = { resolve(reply: Reply): void; reject(error: Error): void; timer: NodeJS.Timeout };

export class Engine {
  #child: ChildProcess;
  #waiting = new Map<number, Waiting>();
  #nextId = 1;
  #received = "";
  #ended: Error | undefined;

  constructor(binary: string, agentDir: string) {
    const env = { ...process.env, PI_CODING_AGENT_DIR: agentDir };
    const diagnostics = process.env.TOKEN_OPTIMIZER_LOG ? "inherit" : "ignore";
    this.#child = spawn(binary, ["serve"], { env, stdio: ["pipe", "pipe", diagnostics], windowsHide: true });
    this.#child.on("error", (error) => this.#end(new Error(`its engine cannot start (${error.message})`)));
    this.#child.on("close", (code, signal) =>
      this.#end(new Crash(`its engine ended (${signal ?? `exit code ${code}`})`)),
    );
    this.#child.stdin?.on("error", () => undefined);
    this.#child.stdout?.setEncoding("utf8").on("data", (chunk: string) => this.#receive(chunk));
    // Only a waiting call's timer keeps Pi alive.
    this.#child.unref();
    for (const stream of [this.#child.stdin, this.#child.stdout]) (stream as Socket | null)?.unref?.();
  }

  get running(): boolean {
    return !this.#ended;
  }

  call<Name extends keyof Calls>(name: Name, input: Calls[Name][0], deadlineMs = DEADLINE_MS): Promise<Reply> {
    if (this.#ended) return Promise.reject(this.#ended);
    const id = this.#nextId++;
    const line = JSON.stringify({ id, at: Date.now(), call: { [name]: input } });
    return new Promise((resolve, reject) => {
      // Pi itself may have been busy, with the reply already in the pipe: read that first.
      const expire = (): unknown =>
        setImmediate(() => this.#waiting.has(id) && this.kill(new Error("its engine did not answer in time")));
      this.#waiting.set(id, {
        resolve,
        reject,
        timer: setTimeout(expire, deadlineMs + line.length / CHARACTERS_PER_MS),
      });
      this.#child.stdin?.write(`${line}\n`);
    });
  }

  /** The engine ends by itself once its input does. */
  close(): void {
    this.#child.stdin?.end();
    this.#end(new Error("the session has ended"));
  }

  kill(reason: Error): void {
    this.#child.kill("SIGKILL");
    this.#end(reason);
  }

  // Frames end at a line feed only; readline would also split at U+2028.
  #receive(chunk: string): void {
    const lines = chunk.split("\n");
    lines[0] = this.#received + lines[0];
    this.#received = lines.pop() ?? "";
    try {
      for (const line of lines) this.#settle(JSON.parse(line));
    } catch (error) {
      this.kill(
        new Error(error instanceof SyntaxError ? "its engine's answer cannot be read" : (error as Error).message),
      );
    }
  }

  #settle(reply: Reply): void {
    const waiting = this.#waiting.get(reply.id ?? 0);
    if (reply.error || !waiting) throw new Error(reply.error ?? "its engine answered out of turn");
    clearTimeout(waiting.timer);
    this.#waiting.delete(reply.id ?? 0);
    waiting.resolve(reply);
  }

  #end(reason: Error): void {
    this.#ended ??= reason;
    for (const { reject, timer } of this.#waiting.values()) {
      clearTimeout(timer);
      reject(this.#ended);
    }
    this.#waiting.clear();
  }
}
