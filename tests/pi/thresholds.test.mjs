import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Home, until } from "./harness/home.mjs";
import { bash, say } from "./harness/provider.mjs";

const PROJECT_FILE = ".pi/better-auto-compact.json";

/** Thresholds need no consent, so these tests give none. */
async function withThresholds(t, thresholds, { compaction, granted = false, ...options } = {}) {
  const home = await Home.create(t, {
    granted,
    settings: { compaction: { keepRecentTokens: 1000, ...compaction } },
    ...options,
  });
  home.userFile = join(home.agent, "better-auto-compact.json");
  if (thresholds) home.save(home.userFile, thresholds);
  home.start = (args) => home.rpc(args, { answer: () => ({ confirmed: false }) });
  home.runTo = (pi, tokens) => pi.prompt("Work", [...home.reads(2), say("Finished.", { tokens })]);
  home.compactions = () => home.entries("compaction").length;
  return home;
}

test("the lowest threshold fires once the run has settled, and says so", async (t) => {
  const home = await withThresholds(t, { percentThreshold: 90, usedTokensThreshold: 240_000 });
  const pi = await home.start();
  await home.runTo(pi, 239_980);
  assert.equal(home.compactions(), 0, "usage must be above it");
  const shown = await pi.command("/compact-thresholds");
  for (const line of [
    /Window: 1,000,000/,
    /90% = 900,000 tokens \(on\)/,
    /Pi's own: 983,616/,
    /Lowest: 240,000 tokens, your used threshold/,
    /Usage: 240,000/,
  ])
    assert.match(shown, line);
  await home.runTo(pi, 239_981);
  assert.equal(home.compactions(), 1);
  assert.equal(pi.notices.at(-1), "Compacted: 240,001 tokens passed your used threshold of 240,000.");
});

test("pitfall 24: a threshold crossed in mid-run aborts nothing, loses no queued prompt and adds no turn", async (t) => {
  const home = await withThresholds(t, { usedTokensThreshold: 50_000 });
  const pi = await home.start();
  const queueing = async () => {
    await pi.send("follow_up", { message: "And then this." });
    return bash("echo on", { tokens: 90_000 });
  };
  const noCompactionYet = () =>
    home.compactions() === 0 ? say("Second.", { tokens: 92_000 }) : { error: "too early" };
  const last = await pi.prompt("Work", [
    ...home.reads(2),
    queueing,
    say("First.", { tokens: 91_000 }),
    noCompactionYet,
  ]);
  assert.match(last.said, /And then this/);
  assert.deepEqual([home.provider.requests.length, home.compactions()], [5, 1]);
});

test("pitfall 25: one result that crosses Pi's threshold and ours gives one compaction", async (t) => {
  for (const granted of [false, true]) {
    const home = await withThresholds(
      t,
      { usedTokensThreshold: 50_000 },
      { granted, model: { contextWindow: 100_000 } },
    );
    const pi = await home.start();
    await home.runTo(pi, 90_000);
    await pi.prompt("Next");
    assert.equal(home.compactions(), 1);
    assert.ok(!pi.notices.some((notice) => /failed|Compacted:/.test(notice)), pi.notices.join());
  }
});

test("loading does not compact; the next prompt waits for it, silently when headless", async (t) => {
  const home = await withThresholds(t);
  const first = await home.start();
  await home.runTo(first, 300_000);
  await first.close();
  home.save(home.userFile, { percentThreshold: 25 });
  await (await home.start(["--continue"])).close();
  assert.equal(home.compactions(), 0);
  assert.deepEqual(await home.pi(["--continue", "-p", "New prompt"]), { code: 0, stdout: "Done.\n", stderr: "" });
  assert.match(home.provider.last.said, /A written summary[\s\S]*New prompt/);
  assert.equal(home.compactions(), 1);
});

test("a failure is reported apart, and not tried again at once", async (t) => {
  const home = await withThresholds(t, { usedTokensThreshold: 50_000 });
  home.provider.summarise = () => ({ error: "overloaded summariser" });
  const pi = await home.start();
  await home.runTo(pi, 60_000);
  await home.runTo(pi, 70_000);
  assert.equal(home.provider.summaries.length, 1);
  assert.equal(pi.notices.filter((notice) => /failed.*overloaded summariser/.test(notice)).length, 1);
});

test("Pi's overrides, per-model values, a tie, and an invalid field", async (t) => {
  const compaction = { modelOverrides: { "mock/mock": { reserveTokens: 800_000 } } };
  const home = await withThresholds(
    t,
    { usedTokensThreshold: 200_000, modelOverrides: { "mock/other": { usedTokensThreshold: 70_000 } } },
    { compaction },
  );
  home.save(PROJECT_FILE, { usedTokensThreshold: "lots" });
  const pi = await home.start();
  assert.match(
    await pi.command("/compact-thresholds"),
    /Used tokens: 200,000[\s\S]*Lowest: 200,000 tokens, Pi's own[\s\S]*Problem: .*usedTokensThreshold must be a whole number/,
  );
  await pi.send("set_model", { provider: "mock", modelId: "other" });
  assert.match(await pi.command("/compact-thresholds"), /Lowest: 70,000 tokens, your used/);
});

test("with Pi's compaction off ours still fires, and with enabled false nothing does", async (t) => {
  const home = await withThresholds(t, { usedTokensThreshold: 50_000 }, { compaction: { enabled: false } });
  home.save(PROJECT_FILE, { enabled: false });
  const pi = await home.start();
  await home.runTo(pi, 60_000);
  assert.equal(home.compactions(), 0);
  home.save(PROJECT_FILE, {});
  await pi.prompt("Next");
  await until(() => home.compactions() === 1);
});

test("/compact-toggle writes to the right file, and a mistake changes none", async (t) => {
  const home = await withThresholds(t, { percentThreshold: 80, mine: 1 });
  const pi = await home.start();
  const files = () =>
    [home.userFile, join(home.project, PROJECT_FILE)].map((file) =>
      existsSync(file) ? JSON.parse(home.load(file)) : null,
    );
  for (const [typed, cause] of [
    ["percent 150", /at most 100/],
    ["used 110.5", /whole number/],
    ["used 240.000", /whole number/],
    ["used on", /no value yet/],
    ["sideways", /Usage/],
  ]) {
    assert.match(await pi.command(`/compact-toggle ${typed}`), cause);
    assert.deepEqual(files(), [{ percentThreshold: 80, mine: 1 }, null]);
  }
  await pi.command("/compact-toggle percent off");
  assert.deepEqual(files(), [{ percentThreshold: 80, mine: 1, percentEnabled: false }, null]);
  await pi.command("/compact-toggle percent 90%");
  assert.deepEqual(files(), [{ percentThreshold: 80, mine: 1 }, { percentThreshold: 90 }]);
  for (const [typed, value] of [
    ["240k", 240_000],
    ["250,000", 250_000],
    ["1.1M", 1_100_000],
  ]) {
    await pi.command(`/compact-toggle used ${typed}`);
    assert.equal(files()[1].usedTokensThreshold, value);
  }
  await pi.command("/compact-toggle used off");
  assert.equal(files()[1].usedTokensEnabled, false);
  await pi.command("/compact-toggle used on");
  assert.deepEqual(files()[1], { percentThreshold: 90, usedTokensThreshold: 1_100_000 });
  home.save(PROJECT_FILE, "{broken");
  assert.match(await pi.command("/compact-toggle used 5k"), /not valid JSON.*No file was changed/);
  assert.equal(home.load(PROJECT_FILE), "{broken");
});
