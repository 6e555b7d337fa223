// Times each hook, tool, slash command and subcommand, through the real Pi and the real binary, on generated input.
// A session file that is given as an argument is also resumed.
import { spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { session, writeHistory } from "../tests/pi/harness/history.mjs";
import { BINARY, filesUnder, Home } from "../tests/pi/harness/home.mjs";
import { bash, call, read } from "../tests/pi/harness/provider.mjs";

const RUNS = 5;
const SLASH = [
  "status",
  "why",
  "expand c0",
  "resume",
  "mode fold",
  "consent show",
  "judge off",
  "doctor",
  "path",
  "purge",
  "dashboard",
  "restore",
  "disable",
  "enable",
];
const OTHER_SLASH = ["compact-thresholds", "compact-toggle used 9m", "jev-status"];
const table = {};
const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1];

function record(name, column, times) {
  table[name] = { ...table[name], [column]: Number(median(times).toFixed(1)) };
}

async function resume(home, text, visit) {
  const [header, ...entries] = text.split("\n");
  const file = home.save(
    join(home.folder, "resumed/session.jsonl"),
    [JSON.stringify({ ...JSON.parse(header), cwd: home.project }), ...entries].join("\n"),
  );
  home.save(home.env.TIMINGS, "");
  const args = [
    "--extension",
    join(import.meta.dirname, "timed-extension.mjs"),
    "--session",
    file,
    "--model",
    "mock/mock",
  ];
  const pi = await home.rpc(args, { plain: true, answer: () => ({ cancelled: true }) });
  await pi.prompt("Go on");
  await visit?.(pi);
  await pi.close();
  const timings = home
    .load(home.env.TIMINGS)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  timings.find(([name]) => name === "context_with_system")[0] = "first request after resuming";
  return timings;
}

async function measure(column, { steps, stored }) {
  const cleanups = [];
  const home = await Home.create(
    { after: (cleanup) => cleanups.push(cleanup) },
    { model: { contextWindow: 2_000_000 } },
  );
  home.env.TIMINGS = join(home.folder, "timings");
  home.env.PATH = `${dirname(process.execPath)}:/bin`;
  writeHistory(join(home.agent, "sessions/all"), stored, 12);
  await resume(home, session({ seed: 2, steps: 30 }));
  const [log] = filesUnder(join(home.root, "logs"));
  for (let copy = 1; copy < stored; copy++) {
    const folder = copy % 50 ? join(home.root, "logs", String(copy % 50).padStart(16, "0")) : dirname(log);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    copyFileSync(log, join(folder, `${String(copy).padStart(16, "0")}.redb`));
  }
  home.cli("compact");

  const work = async (pi) => {
    const expand = (input) => call("token_optimizer_expand", input);
    const edit = call("write", { path: "new.ts", content: "x" });
    await pi.prompt("Work", [
      expand({ archiveId: "c0" }),
      expand({ pattern: "retry_cart7 " }),
      ...home.reads(4),
      read("file0.ts"),
      bash("seq 1 6000"),
      edit,
    ]);
    for (const line of [...SLASH.map((words) => `token-optimizer ${words}`), ...OTHER_SLASH])
      await pi.command(`/${line}`);
    await pi.attempt("compact");
  };
  const timings = [];
  const text = session({ seed: 1, steps });
  for (let run = 0; run < RUNS; run++) timings.push(...(await resume(home, text, work)));
  for (const [name, rows] of Map.groupBy(timings, ([name]) => name))
    record(
      name,
      column,
      rows.map(([, time]) => time),
    );

  const one = home.save(join(home.folder, "one.jsonl"), text);
  const { id } = JSON.parse(text.slice(0, text.indexOf("\n")));
  const commands = [
    ["consent"],
    ["doctor"],
    ["completions", "bash"],
    ["events", id],
    ["purge"],
    ["compact"],
    ["replay", one],
    ["replay"],
    ["report"],
    ["dashboard", "--no-open"],
  ];
  for (const words of commands) {
    const times = Array.from({ length: RUNS }, () => {
      const start = performance.now();
      spawnSync(BINARY, words, { env: home.env, stdio: "ignore" });
      return performance.now() - start;
    });
    record(`token-optimizer ${words.join(" ").replace(one, "FILE").replace(id, "ID")}`, column, times);
  }
  console.log(`${column}: a session of ${(statSync(one).size / 1e6).toFixed(1)} MB, and ${stored} stored`);

  for (const file of stored > 100 ? [] : process.argv.slice(2)) {
    const times = [];
    for (let run = 0; run < RUNS; run++) {
      rmSync(join(home.root, "logs"), { recursive: true });
      times.push((await resume(home, readFileSync(file, "utf8"))).find(([name]) => name.startsWith("first"))[1]);
    }
    record(`first request after resuming ${basename(file)}`, column, times);
  }
  for (const cleanup of cleanups) await cleanup();
}

await measure("small", { steps: 20, stored: 5 });
await measure("large", { steps: 640, stored: 5000 });
console.log("Median milliseconds:");
console.table(table);
