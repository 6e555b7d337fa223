// The last view that the engine gave, as changes to Pi's messages. It outlives the engine.
import type { DigestMessage, Prepared } from "./protocol.ts";
import type { Message } from "./wire.ts";

const OMITTED = Symbol("omitted");
const WITHOUT_REASONING = Symbol("without reasoning");

export class Overlay {
  digest: DigestMessage | null = null;
  #changes: (string | typeof OMITTED | typeof WITHOUT_REASONING | undefined)[] = [];

  update({ from, edits, digest }: Pick<Prepared, "from" | "edits" | "digest">): void {
    this.#changes.length = from;
    if (from === 0) this.digest = digest;
    for (const edit of edits) {
      if ("text" in edit) this.#changes[edit.text[0]] = edit.text[1];
      else if ("withoutReasoning" in edit) this.#changes[edit.withoutReasoning] = WITHOUT_REASONING;
      else for (let index = edit.omit[0]; index < edit.omit[1]; index++) this.#changes[index] = OMITTED;
    }
  }

  clear(): void {
    this.update({ from: 0, edits: [], digest: null });
  }

  apply(messages: Message[]): Message[] {
    const view: Message[] = [];
    messages.forEach((message, index) => {
      if (index === this.digest?.before) {
        const content = this.digest.blocks.map((text) => ({ type: "text" as const, text }));
        view.push({ role: "user", content, timestamp: message.timestamp });
      }
      const change = this.#changes[index];
      if (typeof change === "string" && message.role === "toolResult") {
        view.push({ ...message, content: [{ type: "text", text: change }] });
      } else if (change === WITHOUT_REASONING && message.role === "assistant") {
        view.push({ ...message, content: message.content.filter((block) => block.type !== "thinking") });
      } else if (change !== OMITTED) {
        view.push(message);
      }
    });
    return view;
  }
}
