import type { ExtensionAPI, ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { converse } from "./dialogs.ts";
import { expand } from "./expand.ts";
import { COMPLETIONS } from "./protocol.ts";
import type { Session } from "./session.ts";
import { tell } from "./ui.ts";

const TOGGLES = ["percent", "used"].flatMap((name): [string, string][] => [
  [`${name} on`, `Switch the ${name} threshold on`],
  [`${name} off`, `Switch the ${name} threshold off`],
]);

async function showOriginal(session: Session, [archiveId, offset]: string[]): Promise<void> {
  const page = archiveId ? await expand(session, { archiveId, offset: Number(offset ?? 0) }, true) : undefined;
  const text = page?.content.map((block) => (block.type === "text" ? block.text : "[image]")).join("\n");
  tell(
    session.ctx,
    { level: page ? "info" : "error", text: text ?? "Usage: /token-optimizer expand <id> [offset]" },
    true,
  );
}

export function registerCommands(pi: ExtensionAPI, sessionOf: (ctx: ExtensionContext) => Session): void {
  const register = (name: string, description: string, line: string, completions: [string, string][] = []): void => {
    const handler = async (typed: string, ctx: ExtensionCommandContext): Promise<void> => {
      const session = sessionOf(ctx);
      const [verb, ...rest] = typed.trim().split(/\s+/);
      try {
        session.retryNow();
        await Promise.all([session.ensureHistory(), session.judge.find()]);
        await (name === "token-optimizer" && verb === "expand"
          ? showOriginal(session, rest)
          : converse(session, `${line} ${typed}`));
      } catch (error) {
        if (!session.closed) tell(ctx, { level: "error", text: `Token Optimizer: ${(error as Error).message}` });
      }
    };
    const getArgumentCompletions = (prefix: string): { value: string; label: string; description: string }[] | null => {
      // A finished command offers nothing, so that Enter runs it.
      const matching = completions.filter(([value]) => value.startsWith(prefix.trimStart()));
      const finished = matching.length === 0 || matching.some(([value]) => value === prefix.trimStart());
      return finished ? null : matching.map(([value, about]) => ({ value, label: value, description: about }));
    };
    pi.registerCommand(name, { description, handler, getArgumentCompletions });
  };
  register("token-optimizer", "Savings, settings and privacy of Token Optimizer", "token-optimizer", COMPLETIONS);
  register("compact-thresholds", "Show the compaction thresholds", "compact-thresholds");
  register("compact-toggle", "Switch or set a compaction threshold", "compact-toggle", TOGGLES);
  register("jev-status", "Show the state of the Jev judge", "jev-status");
  register("jev-reset", "Put this branch's original outputs back", "token-optimizer restore");
}
