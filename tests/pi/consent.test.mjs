import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { filesUnder, Home, source, until } from "./harness/home.mjs";
import { read, say } from "./harness/provider.mjs";

const readTwice = () => [read("a.ts"), say("One."), read("a.ts")];

async function rereads(home, pi) {
  home.save("a.ts", source("a"));
  const [first, second, third] = readTwice();
  await pi.prompt("Read it", [first, second]);
  return (await pi.prompt("Again", [third])).lastResult;
}

test("RPC asks once with a notice, and a yes turns the product on", async (t) => {
  const home = await Home.create(t, { granted: false });
  const pi = await home.rpc();
  await until(() => pi.status === "optimizer on");
  for (const fact of [/redacted tool output, for 24 hours/, /purge/, /no telemetry/])
    assert.match(pi.dialogs[0].message, fact);
  assert.ok((await rereads(home, pi)).length < 400);
  assert.match(pi.status, /^optimizer on · [\d.]+k of [\d.]+k sent · saved [+-]\$/);
  await pi.close();
  const again = await home.rpc();
  await again.prompt("Hello");
  assert.deepEqual([pi.dialogs.length, again.dialogs.length], [1, 0]);
});

test("a no is remembered, is all that is stored, and leaves plain Pi's requests", async (t) => {
  const home = await Home.create(t, { granted: false });
  const pi = await home.rpc([], { answer: () => ({ confirmed: false }) });
  await until(() => pi.notices.some((notice) => /stays off/.test(notice)));
  await rereads(home, pi);
  await pi.close();
  assert.deepEqual(home.entries("custom"), []);
  const declined = home.provider.last;
  await rereads(home, await home.rpc([], { plain: true }));
  const comparable = ({ blocks }) =>
    JSON.stringify(
      blocks.filter((block) => block.name !== "token_optimizer_expand"),
      (name, value) => (/^(cache_control|id|tool_use_id)$/.test(name) ? undefined : value),
    );
  assert.equal(comparable(declined), comparable(home.provider.last));
  assert.deepEqual(
    home.events().map((event) => event.data),
    ["Declined"],
  );
  assert.deepEqual(
    filesUnder(home.root).filter((file) => !file.includes("/locks/")),
    [`${home.root}/consent.redb`],
  );
  const again = await home.rpc();
  await again.prompt("Hello");
  assert.deepEqual(again.dialogs, []);
});

test("print and JSON modes never ask, grant or store", async (t) => {
  const home = await Home.create(t, { granted: false });
  home.save("a.ts", source("a"));
  for (const mode of [["-p"], ["--mode", "json"]]) {
    home.provider.steps.push(read("a.ts"), read("a.ts"));
    const { code, stderr } = await home.pi([
      ...mode,
      "/token-optimizer consent grant",
      "/token-optimizer enable",
      "Read it twice",
    ]);
    assert.equal(code, 0);
    assert.match(stderr, /never grant consent/);
    assert.equal(home.provider.last.lastResult, source("a"));
  }
  assert.ok(!existsSync(home.root));
});

test("a reset in one window stops another at once", async (t) => {
  const home = await Home.create(t);
  const [working, other] = [await home.rpc(), await home.rpc()];
  assert.ok((await rereads(home, working)).length < 400);
  await until(() => home.events("Summarised").some(({ data }) => data.days[0].requests === 4));
  assert.match(await other.command("/token-optimizer consent reset"), /withdrawn/);
  const stored = home.events().length;
  assert.deepEqual((await working.prompt("Go on")).results, [source("a"), source("a")]);
  assert.equal(working.status, "optimizer off");
  await working.close();
  assert.equal(home.events().length, stored);
});

test("disable gives plain Pi's view, and enable leaves what was sent since alone", async (t) => {
  const home = await Home.create(t);
  const pi = await home.rpc();
  await rereads(home, pi);
  await pi.command("/token-optimizer disable");
  assert.equal((await pi.prompt("Go on")).lastResult, source("a"));
  await pi.command("/token-optimizer enable");
  const request = await pi.prompt("Once more", [read("a.ts")]);
  assert.deepEqual(
    request.results.map((result) => result === source("a")),
    [true, true, false],
  );
  assert.equal(home.provider.rewrites.length, 1);
});

test("a project's file sets the mode, and can neither grant consent nor touch what is stored", async (t) => {
  const home = await Home.create(t, { granted: false });
  home.save(".pi/token-optimizer.json", {
    mode: "trim",
    consent: true,
    binary: "./x",
    judgeModel: "x",
    archiveRetentionHours: 9999,
    keepRecentTokens: 5,
  });
  await home.pi(["-p", "Hello"]);
  assert.ok(!existsSync(home.root));
  home.cli("consent", "grant");
  const pi = await home.rpc();
  assert.match(await pi.command("/token-optimizer status"), /in trim mode/);
  const told = pi.notices.join("\n");
  for (const problem of [
    /no setting "consent"/,
    /no setting "binary"/,
    /cannot set judgeModel/,
    /cannot set archiveRetentionHours/,
    /from 2000 to 100000, not 5/,
  ]) {
    assert.match(told, problem);
  }
  assert.match(await pi.command("/token-optimizer mode sideways"), /one of trim, clear, fold/);
});
