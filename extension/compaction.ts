// Real compactions: the backstop that keeps Pi's own history inside the window, and guided summaries.
import {
  type CompactionResult,
  type ExtensionAPI,
  type ExtensionContext,
  estimateTokens,
  findCutPoint,
  generateSummaryWithUsage,
  type SessionBeforeCompactEvent,
  type SessionEntry,
  sessionEntryToContextMessages,
  type TurnEndEvent,
} from "@earendil-works/pi-coding-agent";
import { type CompactionDetails, entryIds, lastCompaction } from "./branch.ts";
import type { CompactionPlan } from "./protocol.ts";
import type { Session } from "./session.ts";
import { type Message, physicalModel } from "./wire.ts";

const DEFAULT_KEPT_TOKENS = 20_000;
/** Pi counts four characters a token, which is low for code. */
const ESTIMATE_MARGIN = 1.25;

type Draft = Omit<CompactionResult<CompactionDetails>, "tokensBefore">;
type Cut = {
  firstKeptEntryId: string;
  messages: Message[];
  previousSummary: string | undefined;
  instructions?: string | undefined;
  signal: AbortSignal | undefined;
};

export class Compaction {
  #pi: ExtensionAPI;
  #sessionOf: (ctx: ExtensionContext) => Session;
  #unsubscribe: (() => void) | undefined;
  /** After a summary has failed, the backstop does not try to write one again. */
  #summariserFailed = false;

  constructor(pi: ExtensionAPI, sessionOf: (ctx: ExtensionContext) => Session) {
    this.#pi = pi;
    this.#sessionOf = sessionOf;
  }

  /** A `turn_end` handler stops Pi's idle cache warming, so there is one only for the turn that fills the history. */
  watch(message: Message, ctx: ExtensionContext): void {
    const session = this.#sessionOf(ctx);
    if (session.headroom === null || session.closed) return;
    session.headroom -= estimateTokens(message) * ESTIMATE_MARGIN;
    if (session.headroom >= 0) return;
    this.#unsubscribe ??= this.#pi.on("turn_end", async (event, turnCtx) => {
      this.#unsubscribe?.();
      this.#unsubscribe = undefined;
      const draft = await this.#backstop(event, this.#sessionOf(turnCtx));
      return draft && { entries: [...event.entries, { type: "compaction", ...draft }] };
    });
  }

  async #backstop(event: TurnEndEvent, session: Session): Promise<Draft | undefined> {
    const isFull = session.headroom !== null && session.headroom < 0;
    if (!isFull || event.entries.some((entry) => entry.type === "compaction")) return undefined;
    const plan = await this.#plan(session, true);
    if (!plan) return undefined;
    const needsSummary = (!plan.fold || plan.fold.tooLarge) && !this.#summariserFailed && event.outcome === "completed";
    const cut = needsSummary ? this.#cutOf(event, session.ctx) : undefined;
    return (cut && (await this.#write(session, plan, cut))) ?? this.#fold(session, plan);
  }

  /** Pi's own cut, for a compaction that Pi has not prepared. */
  #cutOf(event: TurnEndEvent, ctx: ExtensionContext): Cut | undefined {
    const settings = this.#pi.getSettings().compaction;
    const keep =
      settings?.modelOverrides?.[`${ctx.model?.provider}/${ctx.model?.id}`]?.keepRecentTokens ??
      settings?.keepRecentTokens;
    const projected = event.context.contextEntries;
    const entries = projected.map(({ sourceEntry }) => sourceEntry);
    const previous = entries[0]?.type === "compaction" ? entries[0] : undefined;
    const start = previous ? 1 : 0;
    const { firstKeptEntryIndex } = findCutPoint(entries, start, entries.length, keep ?? DEFAULT_KEPT_TOKENS);
    const messages = projected
      .slice(start, firstKeptEntryIndex)
      .flatMap((entry) => entry.messages.filter(({ role }) => role !== "system"));
    const firstKeptEntryId = entries[firstKeptEntryIndex]?.id;
    return firstKeptEntryId && messages.length > 0
      ? { firstKeptEntryId, messages, previousSummary: previous?.summary, signal: ctx.signal }
      : undefined;
  }

  /** Supplies the summary for a compaction that Pi has begun. Without one, Pi writes its own. */
  async supply(
    event: SessionBeforeCompactEvent,
    ctx: ExtensionContext,
  ): Promise<{ compaction: CompactionResult } | undefined> {
    const session = this.#sessionOf(ctx);
    const plan = await this.#plan(session, event.reason === "threshold");
    if (!plan) return undefined;
    const { firstKeptEntryId, messagesToSummarize, turnPrefixMessages, previousSummary, tokensBefore } =
      event.preparation;
    const cut = {
      firstKeptEntryId,
      messages: [...messagesToSummarize, ...turnPrefixMessages],
      previousSummary,
      instructions: event.customInstructions,
      signal: event.signal,
    };
    const folded = plan.fold?.tooLarge ? undefined : this.#fold(session, plan);
    const draft = folded ?? (plan.guidance === null ? undefined : await this.#write(session, plan, cut));
    return draft && { compaction: { ...draft, tokensBefore } };
  }

  async #plan(session: Session, forced: boolean): Promise<CompactionPlan | undefined> {
    try {
      await session.sync();
      return await session.call("Compacting", () => ({ forced }));
    } catch {
      return undefined;
    }
  }

  #fold(session: Session, { fold }: CompactionPlan): Draft | undefined {
    if (!fold || session.closed) return undefined;
    const branch = session.ctx.sessionManager.getBranch();
    const [firstKeptEntryId] = entryIds(branch, [session.history[fold.firstKept]]);
    return firstKeptEntryId
      ? { summary: fold.summary, firstKeptEntryId, details: details(session, branch, firstKeptEntryId, fold.carried) }
      : undefined;
  }

  async #write(session: Session, plan: CompactionPlan, cut: Cut): Promise<Draft | undefined> {
    const { ctx } = session;
    const model = physicalModel(ctx);
    if (!model) return undefined;
    const known = details(session, ctx.sessionManager.getBranch(), cut.firstKeptEntryId, plan.protected);
    const instructions = [cut.instructions, plan.guidance].filter(Boolean).join("\n\n");
    const stream = ctx.modelRegistry.streamSimple.bind(ctx.modelRegistry);
    try {
      const { text, usage } = await generateSummaryWithUsage(
        cut.messages,
        model,
        undefined,
        undefined,
        undefined,
        cut.signal,
        instructions,
        cut.previousSummary,
        ctx.thinkingLevel,
        stream,
      );
      if (!text.trim() || cut.signal?.aborted) return undefined;
      const lists = [tagged("read-files", known.readFiles), tagged("modified-files", known.modifiedFiles)];
      return { summary: text + lists.join(""), firstKeptEntryId: cut.firstKeptEntryId, usage, details: known };
    } catch {
      this.#summariserFailed = true;
      return undefined;
    }
  }
}

function tagged(tag: string, files: string[] = []): string {
  return files.length > 0 ? `\n\n<${tag}>\n${files.join("\n")}\n</${tag}>` : "";
}

/** Pi's file lists, which it does not carry past an extension's summary itself, and the turns to put back. */
function details(
  session: Session,
  branch: SessionEntry[],
  firstKeptEntryId: string,
  carried: number[],
): CompactionDetails {
  const summarised = branch.slice(
    0,
    branch.findIndex(({ id }) => id === firstKeptEntryId),
  );
  const earlier = lastCompaction(branch);
  const [read, modified] = [new Set(earlier.readFiles), new Set(earlier.modifiedFiles)];
  for (const message of summarised.flatMap((entry) => sessionEntryToContextMessages(entry))) {
    for (const block of message.role === "assistant" ? message.content : []) {
      if (block.type !== "toolCall" || typeof block.arguments?.path !== "string") continue;
      if (block.name === "read") read.add(block.arguments.path);
      if (block.name === "write" || block.name === "edit") modified.add(block.arguments.path);
    }
  }
  const ids = entryIds(
    summarised,
    carried.map((index) => session.history[index]),
  );
  return {
    readFiles: [...read].filter((path) => !modified.has(path)).sort(),
    modifiedFiles: [...modified].sort(),
    tokenOptimizerCarried: ids.filter((id) => id !== undefined),
  };
}
