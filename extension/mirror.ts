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
  #values: unknown[][] = [];

  get length(): number {
    return this.#values.length;
  }

  /** How many leading messages are as they were. */
  shared(messages: Message[]): number {
    const scratch: unknown[] = [];
    const differs = messages.findIndex((message, index) => {
      const known = this.#values[index];
      scratch.length = 0;
      return known?.length !== valuesOf(message, scratch).length || known.some((value, at) => value !== scratch[at]);
    });
    return differs < 0 ? messages.length : differs;
  }

  update(messages: Message[], kept: number): void {
    this.#values.length = kept;
    for (const message of messages.slice(kept)) this.#values.push(valuesOf(message, []));
  }
}
