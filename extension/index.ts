import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { registerCommands } from "./commands.ts";
import { Compaction } from "./compaction.ts";
import { greet } from "./dialogs.ts";
import { registerExpand } from "./expand.ts";
import { markDigest } from "./mark.ts";
import { Session } from "./session.ts";
import { Thresholds } from "./thresholds.ts";
import { tell } from "./ui.ts";
import { isOlderPi } from "./wire.ts";

export default function tokenOptimizer(pi: ExtensionAPI): void {
  const tooOld = isOlderPi();
  if (tooOld) {
    pi.on("session_start", (_event, ctx) => tell(ctx, { level: "warning", text: tooOld }));
    return;
  }

  // Nothing starts until a session needs it.
  let open: Session | undefined;
  const session = (ctx: ExtensionContext): Session => {
    open ??= new Session(pi, ctx);
    return open;
  };
  const compaction = new Compaction(pi, session);
  const thresholds = new Thresholds(session);
  registerExpand(pi, session);
  registerCommands(pi, session);

  pi.on("session_start", async (_event, ctx) => {
    await open?.close();
    open = undefined;
    await greet(session(ctx));
  });
  pi.on("session_shutdown", () => open?.close());

  pi.on("context_with_system", async (event, ctx) => ({ messages: await session(ctx).prepare(event.messages) }));
  pi.on("before_provider_request", (event) => markDigest(event.payload, open?.overlay.digest));
  pi.on("message_end", ({ message }, ctx) => {
    compaction.watch(message, ctx);
    if (message.role === "assistant") session(ctx).answered(message);
  });
  pi.on("tool_call", async (event, ctx) => {
    // A script's calls are not written from the view.
    if (event.parentToolCallId || (event.toolName !== "write" && event.toolName !== "edit")) return undefined;
    const reason = await session(ctx).attempt("Guard", { tool: event.toolName, input: event.input });
    return reason ? { block: true, reason } : undefined;
  });

  pi.on("session_before_compact", (event, ctx) => compaction.supply(event, ctx));
  pi.on("session_compact", (_event, ctx) => session(ctx).syncIdle());
  pi.on("model_select", (_event, ctx) => session(ctx).syncIdle());
  pi.on("session_tree", (_event, ctx) => session(ctx).moved());

  pi.on("agent_settled", async (event, ctx) => {
    session(ctx).settled();
    if (!event.aborted) await thresholds.check(ctx);
  });
  pi.on("input", async (_event, ctx) => {
    open?.judge.abandon();
    await thresholds.check(ctx);
  });
}
