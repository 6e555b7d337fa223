import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { Home, source, until } from "./harness/home.mjs";
import { bash, call, read, say } from "./harness/provider.mjs";

const SMALL = { model: { contextWindow: 100_000 } };

test("promise 5: the backstop writes the fold with no model call, and plain Pi can go on", async (t) => {
  const home = await Home.create(t, SMALL);
  home.save("AGENTS.md", "Be brief.");
  home.save("docs/SKILL.md", source("skill", 40));
  const drafts = home.save(
    join(home.folder, "drafts.mjs"),
    'export default (pi) => { pi.on("turn_end", (event) => ({ entries: [...event.entries, { type: "custom", customType: "theirs" }] })); };',
  );
  const pi = await home.rpc(["--extension", drafts]);
  const { said, results } = await pi.prompt("The one task.", [read("docs/SKILL.md"), ...home.reads(60)]);
  const compactions = home.entries("compaction");
  assert.ok(compactions.length >= 2 && compactions.length <= 3, `${compactions.length}`);
  assert.deepEqual(home.provider.summaries, []);
  assert.equal(home.entries("custom").filter((entry) => entry.customType === "theirs").length, 62, "pitfall 30");
  assert.ok(results.includes(source("skill", 40)), "the protected turn is put back");
  for (const words of ["The one task.", "Now file number 0.", "Now file number 30."])
    assert.equal(said.split(words).length, 2, words);
  assert.ok(compactions.at(-1).details.readFiles.includes("file0.ts"));

  const id = said.match(/> read file0.ts: 200 lines \((\w{8})\)/)[1];
  assert.equal(
    (await pi.prompt("Expand", [call("token_optimizer_expand", { archiveId: id })])).lastResult,
    source("file0"),
  );
  await pi.close();
  const resumed = await home.rpc(["--continue"]);
  const before = home.provider.last;
  assert.ok(
    (await resumed.prompt("Resumed")).extends(before) || home.entries("compaction").length > compactions.length,
  );
  await resumed.close();
  assert.ok((await (await home.rpc(["--continue"], { plain: true })).prompt("Without it")).tokens() < 100_000);
});

test("pitfall 28: when little is left to fold, a summary is written", async (t) => {
  const home = await Home.create(t, {
    model: { contextWindow: 60_000 },
    settings: { compaction: { keepRecentTokens: 5000 } },
  });
  const pi = await home.rpc();
  await pi.prompt(
    "Talk",
    Array.from({ length: 30 }, (_, index) => bash("true", { text: source(`prose${index}`, 150) })),
  );
  assert.ok(home.entries("compaction").length > 0);
  assert.ok(home.entries("compaction").every(({ summary }) => summary.startsWith("## Goal")));
  assert.equal(home.provider.summaries.length, home.entries("compaction").length);
  assert.ok(home.provider.requests.every((request) => request.tokens() < 60_000));
});

async function worked(t, options = {}) {
  const home = await Home.create(t, {
    settings: { compaction: { keepRecentTokens: 4000 }, ...options.settings },
    model: options.model,
  });
  const pi = await home.rpc();
  const opening = [
    call("write", { path: "new.ts", content: "x" }, { text: "I decided to use a ring buffer." }),
    bash("echo 'error: no such crate'; exit 1"),
  ];
  await pi.prompt("Build the queue.", [...opening, ...home.reads(4)]);
  return { home, pi, provider: home.provider };
}

test("a guided summary is one call with the user's instructions, our notes and Pi's file lists", async (t) => {
  const { home, pi, provider } = await worked(t);
  await pi.send("compact", { customInstructions: "Mind the API." });
  assert.equal(provider.summaries.length, 1, "a split turn too");
  const guidance = provider.summaries[0].said.split("Additional focus: Mind the API.\n\n")[1];
  assert.ok(guidance.length <= 2500);
  for (const note of [
    /ring buffer/,
    /error: no such crate/,
    /Files changed: new.ts/,
    /token_optimizer_expand returns: .*\w{8}/,
  ])
    assert.match(guidance, note);
  assert.match(provider.summaries[0].said, /Build the queue/);
  await pi.prompt("More", home.reads(4, "more"));
  await pi.send("compact");
  assert.match(provider.summaries[1].said, /<previous-summary>\n## Goal/);
  const { summary, details, usage } = home.entries("compaction")[1];
  assert.match(summary, /<read-files>\nfile0.ts[\s\S]*more0.ts[\s\S]*<modified-files>\nnew.ts/);
  assert.deepEqual(details.modifiedFiles, ["new.ts"]);
  assert.ok(usage.cost.total > 0);
  assert.equal((await pi.prompt("Pitfall 6", [read("file0.ts")])).lastResult, source("file0"));
});

test("pitfall 27: a summary that fails or is cut short leaves Pi's own path, with no retry", async (t) => {
  for (const failure of [{ error: "no" }, say("Half a summ", { stop: "max_tokens" })]) {
    const { home, pi, provider } = await worked(t);
    provider.summarise = ({ said }) => (said.includes("Keep what still matters") ? failure : say("Pi's own."));
    await pi.send("compact");
    assert.equal(provider.summaries.filter(({ said }) => said.includes("Keep what still matters")).length, 1);
    const [{ summary, fromHook }] = home.entries("compaction");
    assert.deepEqual([fromHook, summary.includes("Pi's own."), summary.includes("Half")], [false, true, false]);
  }
});

test("guidance can be switched off, which gives Pi's native summary", async (t) => {
  const { home, pi, provider } = await worked(t);
  home.save(join(home.root, "settings.json"), { guidedCompaction: false });
  await pi.send("compact");
  assert.ok(provider.summaries.every(({ said }) => !said.includes("Additional focus")));
  assert.equal(home.entries("compaction")[0].fromHook, false);
});

test("idle cache warming goes on after /compact, and sends the view", async (t) => {
  const { home, pi, provider } = await worked(t, {
    model: { reasoning: false, promptCache: { short: 12 } },
    settings: { cacheWarming: "idle" },
  });
  await pi.send("compact");
  const last = await pi.prompt("Go on", [read("file3.ts"), say("Ready.", { tokens: 400_000 })]);
  await until(() => home.entries("usage").some((entry) => entry.kind === "cache_warm"));
  assert.deepEqual(provider.warmings.at(-1).results, last.results);
});
