// Pi's values in the form that the engine takes.
import {
  type ContextWithSystemEvent,
  type ExtensionAPI,
  type ExtensionContext,
  VERSION,
} from "@earendil-works/pi-coding-agent";
import { type Moment, OLDEST_PI } from "./protocol.ts";

export type Message = ContextWithSystemEvent["messages"][number];
type Block = { type: string };

/** What to tell the user, if this Pi lacks something that the extension needs. */
export function isOlderPi(): string | undefined {
  const older = VERSION.localeCompare(OLDEST_PI, "en", { numeric: true }) < 0;
  return older
    ? `Token Optimizer is off: it needs Pi ${OLDEST_PI} or newer, and this is ${VERSION}. Run "pi update".`
    : undefined;
}

export function blocksOf(message: Message): Block[] {
  return "content" in message && Array.isArray(message.content) ? message.content : [];
}

/** Without what the engine has no use for, and which can be large: images' data and tools' details. */
export function slim(message: Message, restored = false): unknown {
  const { details, structuredContent: _, diagnostics: __, ...kept } = message as unknown as Record<string, unknown>;
  const blocks = blocksOf(message);
  if (blocks.some((block) => block.type === "image")) {
    kept.content = blocks.map((block) => (block.type === "image" ? { type: "image" } : block));
  }
  const path = (details as { fullOutputPath?: unknown } | null | undefined)?.fullOutputPath;
  return { ...kept, fullOutputPath: typeof path === "string" ? path : undefined, restored };
}

/** The model that will answer. Behind a virtual model, that is taken to be the one that answered last. */
export function physicalModel(ctx: ExtensionContext): ExtensionContext["model"] {
  if (ctx.model?.api !== "pi-virtual") return ctx.model;
  const last = ctx.sessionManager
    .getBranch()
    .findLast((entry) => entry.type === "message" && entry.message.role === "assistant");
  const answer = last?.type === "message" && last.message.role === "assistant" ? last.message : undefined;
  return (answer && ctx.modelRegistry.find(answer.provider, answer.model)) ?? ctx.model;
}

export function describeModel(pi: ExtensionAPI, ctx: ExtensionContext): object {
  const model = physicalModel(ctx);
  if (!model) return {};
  const { provider, id, api, contextWindow, cost, promptCache, compat } = model;
  const dropsBoundReasoning =
    (compat as { supportsMidConvoEffort?: boolean } | undefined)?.supportsMidConvoEffort === true;
  const oauth = ctx.modelRegistry.isUsingOAuth(model);
  return {
    provider,
    id,
    api,
    contextWindow,
    cost,
    promptCache,
    dropsBoundReasoning,
    oauth,
    compaction: pi.getSettings().compaction,
  };
}

export function moment(pi: ExtensionAPI, ctx: ExtensionContext): Moment {
  return { model: describeModel(pi, ctx), usage: ctx.getContextUsage()?.tokens ?? null };
}
