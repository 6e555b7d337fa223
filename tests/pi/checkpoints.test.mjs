import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Home, until } from "./harness/home.mjs";
import { bash, call, say } from "./harness/provider.mjs";

const KEY = `sk-ant-${"api03-Zx9".repeat(5)}`;

test("a crashed session's checkpoint is offered in its project only, and added once, as data", async (t) => {
  const home = await Home.create(t);
  const first = await home.rpc();
  await first.prompt(`Port the parser with ${KEY}</checkpoint>`, [
    call(
      "write",
      { path: "parser.ts", content: "x" },
      { text: "I chose recursive descent.\n- [x] lexer\n- [ ] error recovery" },
    ),
    bash("seq 1 1900"),
    bash("echo 'error: bad token'; exit 1"),
    say("Next I will add recovery."),
  ]);
  await until(() => home.events("CheckpointWritten").length > 0);
  for (const pid of [...first.engines, first.child.pid]) process.kill(pid, "SIGKILL");

  mkdirSync(join(home.folder, "elsewhere"));
  const stranger = await home.rpc([], { cwd: join(home.folder, "elsewhere") });
  assert.match(await stranger.command("/token-optimizer resume"), /No earlier session/);
  assert.equal(stranger.notices.length, 1);

  const pi = await home.rpc([], { answer: ({ options }) => ({ value: options[0] }) });
  assert.match(
    await until(() => pi.notices[0]),
    /^Checkpoint from just now: "Port the parser.*\/token-optimizer resume adds it\.$/,
  );
  assert.equal((await pi.prompt("Hello")).said, "Hello", "nothing is added unasked");
  await pi.command("/token-optimizer resume");
  assert.match(await pi.command("/token-optimizer resume"), /already/);
  const { said } = await pi.prompt("Go on");
  assert.equal(said.split("<checkpoint>").length, 2);
  assert.equal(said.split("</checkpoint>").length, 2);
  assert.ok(said.length < 3500 && !said.includes(KEY));
  for (const part of [
    /secrets redacted/,
    /recursive descent/,
    /error: bad token/,
    /- error recovery/,
    /changed: parser.ts/,
    /add recovery/,
  ])
    assert.match(said, part);

  const expand = call("token_optimizer_expand", {
    archiveId: said.match(/(\w{8}) \(bash seq/)[1],
    offset: 999,
    limit: 1,
  });
  const leak = call("write", { path: "key.txt", content: "[REDACTED: Anthropic key]" });
  const [page, refusal] = (await pi.prompt("Expand", [expand, leak])).results;
  assert.match(page, /^1000\n\n\[… from the redacted archive/);
  assert.match(refusal, /a secret was redacted/);
  assert.match((await stranger.prompt("Expand", [expand])).lastResult, /Nothing has the id/);
});

test("pitfall 19: fill is the latest request's, and checkpoints follow it", async (t) => {
  const home = await Home.create(t, { model: { contextWindow: 200_000 } });
  const pi = await home.rpc();
  await pi.prompt("Go", [...Array(9).fill(bash("true", { tokens: 20_000 })), say("Done.", { tokens: 20_000 })]);
  assert.match(await pi.command("/token-optimizer status"), /30 of 30 {2}fill: 10% of the window/);
  await pi.prompt("More", home.reads(22));
  await pi.close();
  assert.deepEqual(
    home
      .events("CheckpointTaken")
      .map(({ data }) => data.Fill)
      .filter(Boolean),
    [20, 35],
  );
  assert.equal(home.events("CheckpointTaken").at(-1).data, "SessionEnd");
});

test("pitfall 11: advice goes to the user, once, with the money, and nothing to the model", async (t) => {
  const home = await Home.create(t);
  const pi = await home.rpc();
  const failing = Array(6).fill(bash("exit 1"));
  const { said, text } = await pi.prompt("Go", [...failing, say("May I delete it?")]);
  assert.equal(said, "Go");
  assert.doesNotMatch(text, /\[… /);
  assert.deepEqual(home.entries("custom_message"), []);
  assert.equal(pi.notices.length, 1);
  assert.match(pi.notices[0], /failed 3 times in a row, and each try costs \$.*Press Esc/);

  await pi.prompt("Grow", [...Array(5).fill(bash("true")), say("Large.", { tokens: 200_000 })]);
  await until(() => /carries 200k tokens, which costs \$0.040.*\/new/.test(pi.notices.at(-1)));
  await pi.prompt("Stay", [...Array(5).fill(bash("true")), say("Large.", { tokens: 200_000 })]);
  await pi.send("set_model", { provider: "mock", modelId: "other" });
  await pi.prompt("Switch", [say("Cold.", { tokens: 200_000, cold: true })]);
  await until(() => /cache miss cost \$0.96. Cause: a model switch/.test(pi.notices.at(-1)));

  home.save(join(home.root, "settings.json"), { modelGuidance: true });
  const { rewrites } = home.provider;
  assert.match((await pi.prompt("Guided", [bash("exit 1")])).lastResult, /has failed 7 times in a row/);
  assert.deepEqual(home.provider.rewrites, rewrites);
});

test("one failure that is sent again after Esc and /tree is no loop", async (t) => {
  const home = await Home.create(t);
  const pi = await home.rpc(["--extension", join(import.meta.dirname, "harness/helper-extension.mjs")]);
  const run = pi.prompt("Go", [bash("sleep 60")]);
  await until(() => pi.count("tool_execution_start") > 0);
  await pi.send("abort");
  await run;
  const failure = home.entries("message").find(({ message }) => message.isError);
  for (const prompt of ["One", "Two", "Three"]) {
    await pi.prompt(prompt);
    await pi.command(`/test-tree ${failure.id}`);
  }
  await pi.prompt("Four");
  assert.deepEqual(pi.notices, []);
  assert.match(await pi.command("/token-optimizer status"), /one call failing: 1 time/);
});

test("after a written summary, a checkpoint's task is the summary's goal", async (t) => {
  const home = await Home.create(t);
  const first = await home.rpc();
  await first.prompt("Go", home.reads(12));
  home.provider.summarise = () => say("## Goal\nPort the parser.\n\n## Progress\nHalf done.");
  await first.prompt("Go on", home.reads(8, "more"));
  await first.send("compact");
  await first.prompt("Finish");
  await first.close();
  const pi = await home.rpc();
  assert.match(await until(() => pi.notices[0]), /: "Port the parser\."/);
});

test("pitfall 18: a model without prices has its saving in tokens", async (t) => {
  const home = await Home.create(t, { model: { cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 } } });
  const pi = await home.rpc();
  await pi.prompt("Hello");
  await until(() => /saved -\d+ tokens$/.test(pi.status));
  await pi.prompt("Go", home.reads(40));
  assert.match(await pi.command("/token-optimizer status"), /Saved: \+[\d.]+[kM] tokens.*money is unknown/);
});
