// Reads what the product has left in Pi's session, and what Pi has noted there.
import {
  type ExtensionContext,
  type SessionEntry,
  sessionEntryToContextMessages,
} from "@earendil-works/pi-coding-agent";
import { NOTE_TYPE } from "./protocol.ts";
import type { Message } from "./wire.ts";

export type CompactionDetails = { readFiles?: string[]; modifiedFiles?: string[]; tokenOptimizerCarried?: string[] };

export function notesOn(branch: SessionEntry[]): unknown[] {
  return branch.flatMap((entry) => {
    if (entry.type === "compaction") return ["compacted"];
    return entry.type === "custom" && entry.customType === NOTE_TYPE ? [entry.data] : [];
  });
}

export function lastCompaction(branch: SessionEntry[]): CompactionDetails {
  return branch.findLast((entry) => entry.type === "compaction")?.details ?? {};
}

/** The turns that the last compaction took out of Pi's history, and that the view keeps. */
export function carriedOver(ctx: ExtensionContext): Message[] {
  return (lastCompaction(ctx.sessionManager.getBranch()).tokenOptimizerCarried ?? []).flatMap((id) => {
    const entry = ctx.sessionManager.getEntry(id);
    return entry ? sessionEntryToContextMessages(entry) : [];
  });
}

/** The entry of each message. A hook's messages are clones, so they are known by their time and their ids. */
export function entryIds(branch: SessionEntry[], messages: (Message | undefined)[]): (string | undefined)[] {
  const identity = (message: Message): string => {
    const call =
      message.role === "assistant" ? message.content.find((block) => block.type === "toolCall")?.id : undefined;
    return `${message.role} ${message.timestamp} ${message.role === "toolResult" ? message.toolCallId : call}`;
  };
  const ids = new Map(
    branch.flatMap((entry) => sessionEntryToContextMessages(entry).map((message) => [identity(message), entry.id])),
  );
  return messages.map((message) => message && ids.get(identity(message)));
}

/** When Pi last refreshed the provider's cache, if it has since the last answer. */
export function warmedAt({ sessionManager }: ExtensionContext): number | null {
  for (let entry = sessionManager.getLeafEntry(); entry; entry = sessionManager.getEntry(entry.parentId ?? "")) {
    if (entry.type === "usage" && entry.kind === "cache_warm") return Date.parse(entry.timestamp);
    if (entry.type === "message" && entry.message.role === "assistant") break;
  }
  return null;
}
