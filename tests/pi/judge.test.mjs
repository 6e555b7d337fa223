import assert from "node:assert/strict";
import { test } from "node:test";
import { Home, source, until } from "./harness/home.mjs";
import { bash, read } from "./harness/provider.mjs";

const KEY = `ghp_${"a1B2".repeat(9)}`;

test("with its own consent, the judge sees redacted excerpts and its verdicts are followed", async (t) => {
  const home = await Home.create(t, { judge: true });
  home.provider.judge = ({ arguments: target }) => (target.includes("file1.ts") ? 0.9 : 0.1);
  home.save("config.ts", `const key = "${KEY}";\n${source("config")}`);
  home.save(".env", source("dotenv"));
  const pi = await home.rpc();
  await until(() => pi.notices.includes("The judge is on."));
  assert.match(pi.dialogs[0].message, /third party/);
  const { results } = await pi.prompt(`Use ${KEY}`, [read("config.ts"), read(".env"), ...home.reads(45)]);

  const sent = home.provider.questions.map((question) => JSON.stringify(question));
  assert.ok(
    sent.length > 0 &&
      sent.every((body) => Buffer.byteLength(body) <= 24_000 && !body.includes(KEY) && !body.includes("dotenv")),
  );
  assert.match(sent[0], /REDACTED: GitHub token/);
  assert.ok(results.includes(source("file1")) && !results.includes(source("file2")));
  assert.equal(home.entries("usage").filter((entry) => entry.kind === "token-optimizer-judge").length, sent.length);
  assert.match(await pi.command("/jev-status"), /Judge: on \(typesafe\/jev-latest\)[\s\S]*\d+ outputs judged/);
  const { sessionId } = await pi.send("get_state");
  await pi.close();
  assert.match(home.cli("replay", sessionId), /all as recorded/);
  assert.equal(home.provider.questions.length, sent.length, "replay needs no network");
});

test("a no is remembered and sends nothing, until judge on", async (t) => {
  const home = await Home.create(t, { judge: true, env: { PI_JEV_MODEL: "jev-1.13.0" } });
  const first = await home.rpc([], { answer: () => ({ confirmed: false }) });
  await until(() => first.notices.includes("The judge is off."));
  const pi = await home.rpc();
  await pi.prompt("Go", home.reads(8));
  assert.deepEqual([pi.dialogs, home.provider.questions], [[], []]);
  await pi.command("/token-optimizer judge on");
  await pi.prompt("Go on");
  assert.equal((await until(() => home.provider.questions[0])).model, "jev-1.13.0");
});

test("no request waits for the judge, and a late or stale answer is ignored", async (t) => {
  for (const timeout of ["100", "60000"]) {
    const home = await Home.create(t, { judge: true, env: { PI_JEV_TIMEOUT_MS: timeout } });
    const { promise: verdict, resolve: release } = Promise.withResolvers();
    home.provider.judge = () => verdict;
    const pi = await home.rpc();
    await until(() => pi.notices.includes("The judge is on."));
    await pi.prompt("Go", [...home.reads(5), bash("sleep 0.5")]);
    assert.equal(home.provider.questions.length, 1);
    if (timeout === "60000") await pi.prompt("Something else");
    release(0.01);
    await pi.prompt("And on");
    await pi.close();
    assert.deepEqual(home.events("Judged"), []);
  }
});
