// The tool that gives back what was left out.
import {
  type AgentToolResult,
  type ExtensionAPI,
  type ExtensionContext,
  type SessionEntry,
  sessionEntryToContextMessages,
} from "@earendil-works/pi-coding-agent";
import { type Static, Type } from "typebox";
import { EXPAND_TOOL, type Expanded } from "./protocol.ts";
import type { Session } from "./session.ts";
import { blocksOf, type Message, slim } from "./wire.ts";

const DEADLINE_MS = 10_000;

// The declaration is part of every request, so it is short and never changes.
const parameters = Type.Object({
  archiveId: Type.Optional(Type.String()),
  offset: Type.Optional(Type.Integer()),
  limit: Type.Optional(Type.Integer()),
  pattern: Type.Optional(Type.String()),
});
const description =
  "Get back what a [… ] marker left out, by its id or a call id. offset and limit count lines from 0. " +
  "pattern is a regex; with no id it searches everything. Never copy a marker into a file.";

type Page = AgentToolResult<{ nextOffset: number | null }>;

function messagesOf(entries: SessionEntry[]): [string, Message][] {
  const held = entries.filter((entry) => entry.type === "message" || entry.type === "custom_message");
  return held.flatMap((entry) =>
    sessionEntryToContextMessages(entry).map((message): [string, Message] => [entry.id, message]),
  );
}

export async function expand(session: Session, wanted: Static<typeof parameters>, forUser = false): Promise<Page> {
  const { archiveId = null, offset = null, limit = null, pattern = null } = wanted;
  const ask = (entries: [string, Message][], more: boolean): Promise<Expanded> =>
    session.call(
      "Expand",
      () => {
        const differs = entries.findIndex(([id], index) => id !== session.sentEntries[index]);
        const kept = differs < 0 ? entries.length : differs;
        session.sentEntries = entries.map(([id]) => id);
        return {
          archiveId,
          offset,
          limit,
          pattern,
          forUser,
          more,
          kept,
          added: entries.slice(kept).map(([, message]) => slim(message)),
        };
      },
      DEADLINE_MS,
    );

  session.retryNow();
  const branch = session.ctx.sessionManager.getBranch();
  let entries = messagesOf(branch);
  let expanded = await ask(entries, true);
  if (expanded === "needsOtherBranches") {
    const onBranch = new Set(branch);
    entries = [
      ...entries,
      ...messagesOf(session.ctx.sessionManager.getEntries().filter((entry) => !onBranch.has(entry))),
    ];
    expanded = await ask(entries, false);
  }
  if (typeof expanded === "string" || "miss" in expanded)
    throw new Error(typeof expanded === "string" ? expanded : expanded.miss);

  const { text, note, next, images } = expanded.page;
  const holder = entries[images ?? -1]?.[1];
  const texts = [text, note].flatMap((part) => (part ? [{ type: "text" as const, text: part }] : []));
  const pictures = (holder ? blocksOf(holder) : []).filter((block) => block.type === "image") as Page["content"];
  return { content: [...texts, ...pictures], details: { nextOffset: next } };
}

export function registerExpand(pi: ExtensionAPI, sessionOf: (ctx: ExtensionContext) => Session): void {
  pi.registerTool({
    name: EXPAND_TOOL,
    label: "Expand",
    description,
    parameters,
    annotations: { readOnlyHint: true },
    execute: (_id, wanted, _signal, _onUpdate, ctx) => expand(sessionOf(ctx), wanted),
  });
}
