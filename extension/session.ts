// One Pi session's link to the engine. Whatever becomes of the engine, a request goes out.
import { type ExtensionAPI, type ExtensionContext, getAgentDir } from "@earendil-works/pi-coding-agent";
import { exposed, findBinary, remedy } from "./binary.ts";
import { carriedOver, notesOn, warmedAt } from "./branch.ts";
import { Crash, Engine } from "./engine.ts";
import { Judge } from "./judge.ts";
import { Mirror } from "./mirror.ts";
import { Overlay } from "./overlay.ts";
import { type Calls, EXPAND_TOOL, type History, NOTE_TYPE, VERSION } from "./protocol.ts";
import { tell } from "./ui.ts";
import { describeModel, type Message, slim } from "./wire.ts";

const FIRST_PAUSE_MS = 2000;
const LONGEST_PAUSE_MS = 300_000;

export class Session {
  readonly pi: ExtensionAPI;
  readonly overlay = new Overlay();
  readonly judge: Judge = new Judge(this);
  /** Its fields are live for as long as the session is. */
  readonly ctx: ExtensionContext;
  closed = false;
  /** The history that the engine holds, which its indices refer to. */
  history: Message[] = [];
  /** The ids of the entries that this engine has been sent for the expand tool. */
  sentEntries: string[] = [];
  /** Tokens until plain Pi would compact; null while that is not ours to watch. */
  headroom: number | null = null;

  #engine: Engine | undefined;
  #mirror = new Mirror();
  #engineHasHistory = false;
  /** How many leading messages the overlay was made for. It is void once one of them changes. */
  #overlaid = 0;
  #moved = true;
  /** The answer that follows `history`. */
  #answer: Message | undefined;
  #carried: { summaryAt: number; messages: Message[] } | undefined;
  #failures = 0;
  #retryAt = 0;
  #lastFailure: Error | undefined;
  #warned = false;
  #status: string | undefined;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext) {
    this.pi = pi;
    this.ctx = ctx;
  }

  /** Starts the engine where needed, and once more after a crash. `input` is built for the engine that gets it. */
  async call<Name extends keyof Calls>(
    name: Name,
    input: () => Calls[Name][0],
    deadlineMs?: number,
  ): Promise<Calls[Name][1]> {
    for (let restarted = false; ; restarted = true) {
      if (this.closed) throw new Error("the session has ended");
      if (!this.#engine?.running && performance.now() < this.#retryAt) throw this.#lastFailure;
      try {
        const engine = this.#engine?.running ? this.#engine : this.#start();
        return await this.#send(engine, name, input(), deadlineMs);
      } catch (error) {
        if (error instanceof Crash && !restarted) continue;
        throw this.#fail(error as Error);
      }
    }
  }

  /** For a call that Pi can do without. */
  attempt<Name extends keyof Calls>(name: Name, input: Calls[Name][0]): Promise<Calls[Name][1] | undefined> {
    return this.call(name, () => input).catch(() => undefined);
  }

  /** For news that nobody waits for, and that is not worth starting an engine. */
  inform<Name extends keyof Calls>(name: Name, input: Calls[Name][0]): void {
    if (this.#engine?.running && !this.closed) this.#send(this.#engine, name, input).catch(() => undefined);
  }

  /** A user's command is worth a try at once. */
  retryNow(): void {
    this.#retryAt = 0;
  }

  /** The messages to send in place of Pi's. */
  async prepare(own: Message[]): Promise<Message[]> {
    const messages = this.#withCarried(own);
    try {
      const prepared = await this.call("Context", () => ({
        history: this.#changes(messages),
        expandable: this.pi.getActiveTools().includes(EXPAND_TOOL),
        warmedAt: warmedAt(this.ctx),
        judgeAvailable: this.judge.ready,
      }));
      this.overlay.update(prepared);
      [this.#overlaid, this.headroom, this.#failures] = [messages.length, prepared.headroom, 0];
      if (prepared.question) void this.judge.ask(prepared.question);
      return this.overlay.apply(messages);
    } catch {
      return this.#lastView(messages) ?? own;
    }
  }

  /** Brings the engine up to date between requests. */
  async sync(): Promise<void> {
    const current = (): Message[] => this.#withCarried(this.ctx.sessionManager.buildSessionProjection().messages);
    await this.call("Sync", () => this.#changes(current()));
  }

  syncIdle(): void {
    if (this.#engineHasHistory && this.ctx.isIdle()) this.sync().catch(() => undefined);
  }

  async ensureHistory(): Promise<void> {
    if (this.ctx.isIdle() || !this.#engineHasHistory || !this.#engine?.running) await this.sync();
  }

  answered(answer: Message): void {
    this.#answer = answer;
    this.inform("Answered", { message: slim(answer) });
  }

  /** A run's last answer is in no request yet, and the checkpoint needs it. */
  settled(): void {
    if (this.#answer && this.#engineHasHistory && this.#engine?.running)
      this.inform("Sync", this.#changes([...this.history, this.#answer]));
    this.inform("Settled", null);
  }

  moved(): void {
    this.#moved = true;
    this.judge.abandon();
    this.syncIdle();
  }

  async close(): Promise<void> {
    if (this.closed) return;
    this.closed = true;
    this.judge.abandon();
    await this.#engine?.call("Close", null).catch(() => undefined);
    this.#engine?.close();
  }

  #start(): Engine {
    const { sessionManager, cwd } = this.ctx;
    const engine = new Engine(exposed(findBinary()), getAgentDir());
    [this.#engine, this.#engineHasHistory, this.sentEntries] = [engine, false, []];
    const open = {
      version: VERSION,
      remedy: remedy(),
      session: sessionManager.getSessionId(),
      project: cwd,
      file: sessionManager.getSessionFile() ?? null,
      trusted: this.ctx.isProjectTrusted(),
    };
    // Calls are answered in order, so a failure here reaches the call that follows.
    this.#send(engine, "Open", open).then(
      ({ judgeModel }) => this.judge.prefer(judgeModel),
      () => undefined,
    );
    return engine;
  }

  async #send<Name extends keyof Calls>(
    engine: Engine,
    name: Name,
    input: Calls[Name][0],
    deadlineMs?: number,
  ): Promise<Calls[Name][1]> {
    const reply = await engine.call(name, input, deadlineMs);
    if (this.closed) throw new Error("the session has ended");
    for (const note of reply.notes) this.pi.appendEntry(NOTE_TYPE, note);
    for (const notice of reply.notices) tell(this.ctx, notice);
    this.#show(reply.status);
    return reply.result as Calls[Name][1];
  }

  #show(status: string): void {
    if (status && status !== this.#status) this.ctx.ui.setStatus(NOTE_TYPE, status);
    this.#status = status || this.#status;
  }

  #fail(error: Error): Error {
    if (this.closed) return error;
    // After a failure nobody knows what the engine holds.
    this.#engine?.kill(error);
    this.#retryAt = performance.now() + Math.min(FIRST_PAUSE_MS * 4 ** this.#failures++, LONGEST_PAUSE_MS);
    this.#lastFailure = error;
    if (!this.#warned)
      tell(this.ctx, { level: "warning", text: `Token Optimizer is paused, and Pi goes on: ${error.message}.` });
    this.#warned = true;
    this.#show("optimizer unavailable");
    return error;
  }

  #changes(messages: Message[]): History {
    const shared = this.#mirror.shared(messages);
    const grew = this.#engineHasHistory && !this.#moved && shared === this.#mirror.length;
    const kept = this.#engineHasHistory ? shared : 0;
    const history = {
      kept,
      added: messages.slice(kept).map((message) => slim(message, this.#carried?.messages.includes(message))),
      notes: grew ? null : notesOn(this.ctx.sessionManager.getBranch()),
      moved: this.#moved && shared < this.#mirror.length,
      model: describeModel(this.pi, this.ctx),
    };
    if (shared < this.#overlaid) this.#overlaid = 0;
    this.#mirror.update(messages, shared);
    this.#answer = undefined;
    [this.history, this.#engineHasHistory, this.#moved] = [messages, true, false];
    return history;
  }

  #withCarried(messages: Message[]): Message[] {
    const after = messages.slice(0, 2).findIndex((message) => message.role === "compactionSummary") + 1;
    const summaryAt = messages[after - 1]?.timestamp;
    if (summaryAt === undefined) {
      this.#carried = undefined;
      return messages;
    }
    if (this.#carried?.summaryAt !== summaryAt)
      this.#carried = { summaryAt, messages: structuredClone(carriedOver(this.ctx)) };
    return messages.toSpliced(after, 0, ...this.#carried.messages);
  }

  /** With the engine down the last view goes on, so that the provider's cache holds. */
  #lastView(messages: Message[]): Message[] | undefined {
    if (this.closed) return undefined;
    const unseen = messages.slice(messages.findLastIndex((message) => message.role === "assistant") + 1);
    const times = unseen.filter((message) => message.role === "toolResult").map((message) => message.timestamp);
    if (times.length > 0 && this.#wasOptimised()) {
      // A restarted engine must not trim what went out whole.
      this.pi.appendEntry(NOTE_TYPE, { whole: { from: Math.min(...times), through: Math.max(...times) } });
    }
    // Pi's threshold sees only the view. With nobody to write the backstop, Pi must see the real size and compact.
    const full = this.headroom !== null && this.headroom < 0;
    if (full || this.#overlaid === 0 || this.#mirror.shared(messages) < this.#overlaid) {
      this.#overlaid = 0;
      this.overlay.clear();
      return undefined;
    }
    return this.overlay.apply(messages);
  }

  #wasOptimised(): boolean {
    const notes = notesOn(this.ctx.sessionManager.getBranch());
    return notes.findLastIndex((note) => Object.hasOwn(Object(note), "trim")) > notes.lastIndexOf("stop");
  }
}
