// Remembers what the engine has been sent, so that each message crosses once.
import { blocksOf, type Message } from "./wire.ts";

/**
 * Pi clones the messages for each request and other extensions may edit them, so they are compared by value.
 * The values are copied out, because a later extension may edit these very objects.
 */
function valuesOf(message: Message, values: unknown[]): unknown[] {
  const { role, timestamp, content, summary, output, sections } = message as unknown as Record<string, unknown>;
  values.push(role, timestamp, typeof content === "string" ? content : (summary ?? output));
  collect(sections, values);
  for (const block of blocksOf(message) as { text?: string; thinking?: string; arguments?: unknown }[]) {
    collect(block.text ?? block.thinking ?? block.arguments, values);
  }
  return values;
}

function collect(value: unknown, values: unknown[]): void {
  if (typeof value !== "object" || value === null) values.push(value);
  else for (const name in value) collect((value as Record<string, unknown>)[name], values);
}

export class Mirror {
  /** Every message's values in one list, and where each message's values end. */
  #values: unknown[] = [];
  #ends: number[] = [];

  get length(): number {
    return this.#ends.length;
  }

  /** How many leading messages are as they were. */
  shared(messages: Message[]): number {
    const known = this.#values;
    const values: unknown[] = [];
    let shared = 0;
    let at = 0;
    for (const message of messages) {
      if (valuesOf(message, values).length !== this.#ends[shared]) return shared;
      for (; at < values.length; at++) if (values[at] !== known[at]) return shared;
      shared++;
    }
    return shared;
  }

  update(messages: Message[], kept: number): void {
    this.#ends.length = kept;
    this.#values.length = this.#ends.at(-1) ?? 0;
    for (const message of messages.slice(kept)) this.#ends.push(valuesOf(message, this.#values).length);
  }
}
