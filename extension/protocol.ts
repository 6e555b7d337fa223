// Generated from src/host/protocol.rs. To update it, run the tests with UPDATE_GENERATED=1.

export const VERSION = "0.1.0";
export const OLDEST_PI = "1.9.1";
export const NOTE_TYPE = "token-optimizer";
export const EXPAND_TOOL = "token_optimizer_expand";
export const COMPLETIONS: [string, string][] = [["status","State, tokens, savings and quality"],["why","What fills the context, what was left out, and the next rewrite"],["expand","Show what an id stands for: expand <id> [offset]"],["restore","Put this branch's originals back"],["resume","Add a checkpoint from an earlier session of this project"],["mode fold","Trim, clear and fold (the default)"],["mode clear","Trim, and clear old results"],["mode trim","Only trim; never rewrite"],["enable","Switch optimising on"],["disable","Switch optimising off"],["judge on","Let the Jev judge see redacted excerpts"],["judge off","Stop using the judge"],["consent show","What is stored, and whether you agreed"],["consent grant","Agree"],["consent reset","Withdraw consent, in every window"],["dashboard","Write the dashboard and open it"],["doctor","Check the installation"],["path","How to reach the command line from a shell"],["purge","Delete all stored data"],["purge --session","Delete this session's data"],["purge --project","Delete this project's data"]];

/** Each call's input and output. */
export type Calls = {
  Open: [Open, Opened];
  Sync: [History, null];
  Context: [Context, Prepared];
  Answered: [Answered, null];
  Judged: [Array<[string, number]>, null];
  Guard: [Guard, string | null];
  Expand: [Expand, Expanded];
  Compacting: [Compacting, CompactionPlan];
  Settled: [null, null];
  HasThreshold: [Moment, boolean];
  CheckThreshold: [Moment, string | null];
  ThresholdActed: [boolean, null];
  Command: [Command, Outcome];
  Close: [null, null];
};

export type Open = { version: string,
/**
 * What to tell the user if the engine is of another version.
 */
remedy: string, session: string, project: string, file: string | null, trusted: boolean, };

export type History = { kept: number, added: unknown[],
/**
 * All notes on the branch, whenever the history did not simply grow.
 */
notes: unknown[] | null, moved: boolean, model: unknown, };

export type Context = { history: History, expandable: boolean, warmedAt: number | null, judgeAvailable: boolean, };

export type Answered = { message: unknown, };

export type Guard = { tool: string, input: unknown, };

export type Expand = { archiveId: string | null, offset: number | null, limit: number | null, pattern: string | null,
/**
 * The page goes to a terminal, not to the model.
 */
forUser: boolean, kept: number, added: unknown[],
/**
 * The entries of other branches were not sent, and can be.
 */
more: boolean, };

export type Compacting = {
/**
 * Pi's history is full, as against a compaction that the user asked for.
 */
forced: boolean, };

export type Moment = { model: unknown, usage: number | null, };

export type Command = { line: string,
/**
 * The user's answer to the question that named this line.
 */
answer: string | null, interactive: boolean, moment: Moment, piVersion: string, judge: string | null,
/**
 * Where the loaded tools and commands come from.
 */
sources: Array<string>, };

export type Reply = { id: number | null, result: unknown, error: string | null,
/**
 * To be added to Pi's session.
 */
notes: unknown[], notices: Array<Notice>, status: string, };

export type Notice = { level: Level, text: string, };

export type Level = "info" | "warning" | "error";

export type Opened = { judgeModel: string | null, };

export type Prepared = { from: number, edits: Array<Edit>,
/**
 * Given when `from` is 0.
 */
digest: DigestMessage | null,
/**
 * Tokens until plain Pi would compact.
 */
headroom: number | null, question: Question | null, };

export type Edit = { "text": [number, string] } | { "omit": [number, number] } | { "withoutReasoning": number };

export type DigestMessage = { before: number, blocks: Array<string>,
/**
 * The block after which the provider's cache is marked.
 */
mark: number | null, };

export type Question = { request: unknown, timeoutMs: number, };

export type Expanded = { "page": { text: string, note: string | null, next: number | null,
/**
 * The entry whose images belong to the page.
 */
images: number | null, } } | "needsOtherBranches" | { "miss": string };

export type CompactionPlan = { fold: FoldPlan | null,
/**
 * For a written summary; absent where Pi's native one is wanted.
 */
guidance: string | null, protected: Array<number>, };

export type FoldPlan = { summary: string, firstKept: number, carried: Array<number>,
/**
 * Use it only where no summary can be written.
 */
tooLarge: boolean, };

export type Outcome = { say: Notice | null, ask: Ask | null,
/**
 * Text to add to the conversation.
 */
inject: string | null,
/**
 * Arguments to run this binary with; what it prints is shown.
 */
run: Array<string> | null, };

export type Ask = { line: string, title: string, form: Form, };

export type Form = { "confirm": string } | { "select": Array<string> } | { "input": string };
