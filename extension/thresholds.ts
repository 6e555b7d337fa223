// Compacts at the user's thresholds, and only while Pi is idle.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Session } from "./session.ts";
import { isInteractive } from "./ui.ts";
import { describeModel, moment } from "./wire.ts";

function compact(ctx: ExtensionContext): Promise<Error | undefined> {
  const finished = new Promise<Error | undefined>((resolve) =>
    ctx.compact({ onComplete: () => resolve(undefined), onError: resolve }),
  );
  return finished.catch((error: Error) => error);
}

export class Thresholds {
  #sessionOf: (ctx: ExtensionContext) => Session;
  #running: Promise<void> | undefined;

  constructor(sessionOf: (ctx: ExtensionContext) => Session) {
    this.#sessionOf = sessionOf;
  }

  /** One check at a time: a new prompt waits for a compaction that has begun. */
  check(ctx: ExtensionContext): Promise<void> {
    this.#running ??= this.#check(this.#sessionOf(ctx), ctx).finally(() => {
      this.#running = undefined;
    });
    return this.#running;
  }

  async #check(session: Session, ctx: ExtensionContext): Promise<void> {
    const mayCompact = (): boolean => !session.closed && ctx.isIdle() && !ctx.hasPendingMessages();
    // Measuring the usage walks the whole session, which most users, who set no threshold, need not pay for.
    if (
      !mayCompact() ||
      !(await session.attempt("HasThreshold", { model: describeModel(session.pi, ctx), usage: null }))
    )
      return;
    const fired = mayCompact() && (await session.attempt("CheckThreshold", moment(session.pi, ctx)));
    if (!fired || !mayCompact()) return;
    const error = await compact(ctx);
    const needless = /already compacted|nothing to compact/i.test(error?.message ?? "");
    session.inform("ThresholdActed", !error || needless);
    if (session.closed || needless || !isInteractive(ctx)) return;
    if (error)
      ctx.ui.notify(`Compacting at your threshold failed, and is tried again after a pause: ${error.message}`, "error");
    else ctx.ui.notify(fired, "info");
  }
}
