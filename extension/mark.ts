// Marks the end of the digest in Anthropic's prompt cache, so that the next fold rewrites only what follows it.
import type { DigestMessage } from "./protocol.ts";

const MOST_MARKS = 4;

type Block = { text?: string; cache_control?: unknown };
type Payload = {
  cache_control?: unknown;
  tools?: Block[];
  system?: Block[] | string;
  messages?: { content?: Block[] | string }[];
};

export function markDigest(payload: unknown, digest: DigestMessage | null | undefined): undefined {
  const text = digest?.blocks[digest.mark ?? -1];
  const { tools, system, messages, cache_control } = (payload ?? {}) as Payload;
  if (text === undefined || !Array.isArray(messages)) return;
  const marks = cache_control ? [cache_control] : [];
  let end: Block | undefined;
  for (const blocks of [tools, system, ...messages.map((message) => message.content)]) {
    for (const block of Array.isArray(blocks) ? blocks : []) {
      if (block.cache_control) marks.push(block.cache_control);
      if (!end && block.text === text) end = block;
    }
  }
  // The last mark's lifetime is used, since a longer one may not follow a shorter one.
  if (end && marks.length > 0 && marks.length < MOST_MARKS) end.cache_control ??= marks.at(-1);
}
