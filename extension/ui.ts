import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Notice } from "./protocol.ts";

export function isInteractive(ctx: ExtensionContext): boolean {
  return ctx.mode === "tui" || ctx.mode === "rpc";
}

/** Print and JSON modes have no notices. There, problems and what the user asked for go to standard error. */
export function tell(ctx: ExtensionContext, { level, text }: Notice, askedFor = false): void {
  if (isInteractive(ctx)) ctx.ui.notify(text, level);
  else if (askedFor || level !== "info") process.stderr.write(`${text}\n`);
}
