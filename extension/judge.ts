// Carries the engine's questions to Jev, beside the next model call.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { NOTE_TYPE, type Question } from "./protocol.ts";
import type { Session } from "./session.ts";

type Classify = Parameters<ExtensionContext["modelRegistry"]["classify"]>;

export class Judge {
  #session: Session;
  #preferred: string | null = null;
  #model: Classify[0] | undefined;
  #asking: AbortController | undefined;

  constructor(session: Session) {
    this.#session = session;
  }

  get name(): string | null {
    return this.#model ? `${this.#model.provider}/${this.#model.id}` : null;
  }

  get ready(): boolean {
    return this.#model !== undefined && !this.#asking;
  }

  prefer(name: string | null): void {
    this.#preferred = name;
  }

  /** Looks for a judge that Pi has credentials for. */
  async find(): Promise<void> {
    const available = await this.#session.ctx.modelRegistry.getAvailableOfType("classifier").catch(() => []);
    const wanted = this.#preferred;
    const named = available.find(({ provider, id }) => wanted === id || wanted === `${provider}/${id}`);
    const jevs = available.filter(({ id }) => id.includes("jev"));
    const direct = jevs.find(({ provider }) => provider === "typesafe");
    // TypeSafe serves versions that Pi's catalogue does not list.
    this.#model =
      named ?? (direct && wanted ? { ...direct, id: wanted.replace(/^typesafe\//, "") } : (direct ?? jevs.at(-1)));
  }

  /** The work has moved on, so an answer on its way would be stale. */
  abandon(): void {
    this.#asking?.abort();
  }

  async ask({ request, timeoutMs }: Question): Promise<void> {
    const [session, model, asking] = [this.#session, this.#model, new AbortController()];
    if (!model) return;
    this.#asking = asking;
    try {
      const signal = AbortSignal.any([asking.signal, AbortSignal.timeout(timeoutMs)]);
      const result = await session.ctx.modelRegistry.classify(model, request as Classify[1], {
        signal,
        timeoutMs,
        maxRetries: 0,
      });
      if (session.closed) return;
      if (result.usage)
        session.pi.appendUsage({
          kind: `${NOTE_TYPE}-judge`,
          provider: model.provider,
          model: model.id,
          usage: result.usage,
        });
      if (result.stopReason !== "stop" || signal.aborted) return;
      const answers = Object.entries(result.answers);
      session.inform(
        "Judged",
        answers.flatMap(([id, answer]): [string, number][] =>
          answer.type === "bool" ? [[id, answer.probability]] : [],
        ),
      );
    } catch {
      // The rules decide without it.
    } finally {
      this.#asking = undefined;
    }
  }
}
