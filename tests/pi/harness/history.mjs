// Generates a believable history of Pi sessions, the same for the same seed.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const DAY = 86_400_000;
const PROJECTS = ["shop/storefront", "shop/payments", "tools/log-parser", "lab/forecast", "site/docs"];
const TASKS = [
  "Fix the flaky checkout test",
  "Add CSV export to the orders page",
  "Move the cache to the new client",
  "Find why the import is slow",
  "Review the retry logic",
  "Split the parser into modules",
];
const MODELS = [
  ["anthropic", "claude-opus", "anthropic-messages", [4, 20, 0.2, 5]],
  ["anthropic", "claude-sonnet", "anthropic-messages", [2, 10, 0.1, 2.5]],
  ["openai", "gpt", "openai-responses", [2, 10, 0.2, 2.5]],
];
const WORDS = "order cart price user token cache retry parse value total item line state queue batch index".split(" ");

export function dice(seed) {
  let state = seed * 7919 + 13;
  const roll = (limit) => {
    state = (state * 48271) % 2147483647;
    return state % limit;
  };
  return Object.assign(roll, { pick: (list) => list[roll(list.length)] });
}

export function code(roll, lines) {
  const name = () => `${roll.pick(WORDS)}_${roll.pick(WORDS)}${roll(50)}`;
  return Array.from(
    { length: lines },
    () => `${"  ".repeat(roll(3))}const ${name()} = ${name()}(${name()}, ${roll(999)});`,
  ).join("\n");
}

export function session({ seed, steps, at = Date.UTC(2026, 8, 1), cwd, task }) {
  const roll = dice(seed);
  const [provider, model, api, prices] = roll.pick(MODELS);
  const id = `${(seed * 2654435761).toString(16).slice(-8).padStart(8, "0")}-0000-7000-8000-${String(seed).padStart(12, "0")}`;
  const lines = [
    {
      type: "session",
      version: 3,
      id,
      timestamp: new Date(at).toISOString(),
      cwd: cwd ?? `/home/you/${roll.pick(PROJECTS)}`,
    },
  ];
  let [now, cached, fresh] = [at, 0, 7000];
  const add = (message) => {
    now += 2000 + roll(9000);
    fresh += Math.round(JSON.stringify(message.content).length / 3.4);
    const entry = {
      type: "message",
      id: `e${lines.length}`,
      parentId: lines.length > 1 ? `e${lines.length - 1}` : null,
    };
    lines.push({ ...entry, timestamp: new Date(now).toISOString(), message: { ...message, timestamp: now } });
  };
  const files = new Map();
  add({ role: "user", content: task ?? roll.pick(TASKS) });
  for (let step = 0; step < steps; step++) {
    const path = `src/${WORDS[(Math.floor(step / 9) + roll(2)) % WORDS.length]}${Math.floor(step / 140)}.ts`;
    const kind = files.has(path) ? roll(10) : 0;
    if (!files.has(path)) files.set(path, code(roll, 120 + roll(400)));
    const quoted = roll.pick(files.get(path).split("\n"));
    const edit = { oldText: quoted, newText: code(roll, 3 + roll(30)) };
    const tests = Array.from({ length: 30 + roll(60) }, (_, test) => `  ✓ ${roll.pick(WORDS)} case ${test}`).join("\n");
    const [name, args, text] = [
      ["read", { path }, files.get(path)],
      ...Array(5).fill(["edit", { path, edits: [edit] }, `Successfully replaced 1 block(s) in ${path}.`]),
      ...Array(2).fill(["bash", { command: "npm test" }, `${tests}\nTests: all passed`]),
      ...Array(2).fill(["bash", { command: `rg -n ${roll.pick(WORDS)} src` }, code(roll, 10 + roll(40))]),
    ][kind];
    if (name === "edit") files.set(path, files.get(path).replace(quoted, edit.newText));
    if (roll(90) === 0) {
      add({ role: "user", content: "Go on with the next part." });
      [now, cached, fresh] = [now + 3_000_000, 0, cached + fresh];
    }
    const tokens = { input: 3, output: 120 + roll(500), cacheRead: cached, cacheWrite: fresh };
    const cost = Object.fromEntries(
      Object.entries(tokens).map(([field, count], index) => [field, (count * prices[index]) / 1e6]),
    );
    const usage = {
      ...tokens,
      totalTokens: cached + fresh + tokens.output + 3,
      cost: { ...cost, total: Object.values(cost).reduce((sum, part) => sum + part) },
    };
    [cached, fresh] = [cached + fresh, 0];
    const content = [
      { type: "thinking", thinking: "Let me work this out. ".repeat(roll(40)) },
      { type: "text", text: `Next, ${path}.` },
      { type: "toolCall", id: `c${step}`, name, arguments: args },
    ];
    add({ role: "assistant", content, provider, model, api, usage, stopReason: "toolUse" });
    add({
      role: "toolResult",
      toolCallId: `c${step}`,
      toolName: name,
      content: [{ type: "text", text }],
      isError: name === "edit" && roll(15) === 0,
    });
  }
  return lines.map((line) => `${JSON.stringify(line)}\n`).join("");
}

export function writeHistory(folder, count, longest) {
  mkdirSync(folder, { recursive: true });
  const roll = dice(count);
  for (let seed = 1; seed <= count; seed++) {
    const at = Date.UTC(2026, 8, 1, 9) + roll(Math.max(30, Math.ceil(count / 12))) * DAY;
    writeFileSync(join(folder, `${seed}_session${seed}.jsonl`), session({ seed, steps: 1 + roll(longest), at }));
  }
}
