// Each claim of PRIVACY.md that needs a running Pi. The others are in tests/rust/privacy.rs.
import assert from "node:assert/strict";
import { chmodSync, existsSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BINARY, filesUnder, Home, source, until } from "./harness/home.mjs";
import { bash, call, read, say } from "./harness/provider.mjs";

const [KEY, OTHER_KEY] = ["a1B2", "c3D4"].map((part) => `ghp_${part.repeat(9)}`);

test("pitfall 12: no secret and no conversation is stored, yet the model gets exact bytes", async (t) => {
  const home = await Home.create(t, { env: { TOKEN_OPTIMIZER_LOG: "trace" } });
  home.save(join(home.root, "redact-patterns.json"), {
    patterns: [{ regex: "(?P<keep>ticket-)\\d+", label: "ticket" }],
  });
  const withKey = (key) => `${source("top", 20)}const key = "${key}"; // ticket-4711\n${source("a")}`;
  home.save("a.ts", withKey(KEY));
  home.save(".env", source("dotenv"));
  const pi = await home.rpc();
  const steps = [
    read("a.ts", { text: "An aside on walruses.", thinking: "Private musing." }),
    read(".env", { text: "On we go." }),
    bash("cat .env"),
    bash(`sed -i s/${KEY}/${OTHER_KEY}/ a.ts`),
    read("a.ts"),
  ];
  assert.ok((await pi.prompt("Start", steps)).lastResult.includes(OTHER_KEY), "two keys are two different lines");
  await pi.prompt("Go on", home.reads(45));
  assert.equal(
    (await pi.prompt("Expand", [call("token_optimizer_expand", { archiveId: "call_1" })])).lastResult,
    withKey(KEY),
  );
  await pi.close();

  const stored = home.cli("events");
  assert.match(stored, /const key = "\[REDACTED: GitHub token\]"; \/\/ ticket-\[REDACTED: ticket\]/);
  for (const absent of [KEY, OTHER_KEY, "ticket-4711", "dotenv", "walruses", "musing"])
    assert.ok(!stored.includes(absent), absent);
  assert.match(pi.stderr, /answered call="Context"/);
  assert.doesNotMatch(pi.stderr, /_value_|ghp_|a\.ts/, "diagnostics hold no content");
  assert.doesNotMatch(JSON.stringify(home.entries("custom")), /_value_|\.ts|ghp_/, "nor do the notes in Pi's session");
  for (const name of ["", ...readdirSync(home.root, { recursive: true })].filter((name) => !name.endsWith(".json"))) {
    const file = statSync(join(home.root, name));
    assert.equal(file.mode & 0o777, file.isDirectory() ? 0o700 : 0o600, name);
  }
  const types = new Set(home.events().map((event) => event.type));
  for (const type of [
    "SessionStarted",
    "ModelChanged",
    "ToolReturned",
    "ContextSent",
    "Responded",
    "Noted",
    "Retrieved",
    "SessionEnded",
  ])
    assert.ok(types.has(type), type);
});

test("a bad pattern file stops the storing of text and says why; optimising goes on", async (t) => {
  const home = await Home.create(t);
  home.env.TOKEN_OPTIMIZER_REDACT_PATTERNS_FILE = home.save(join(home.folder, "patterns.json"), {
    patterns: ["fine", "(unclosed"],
  });
  const pi = await home.rpc();
  assert.ok((await pi.prompt("Go", [...home.reads(1), read("file0.ts")])).lastResult.length < 400);
  await pi.close();
  assert.equal(pi.notices.length, 1);
  assert.match(pi.notices[0], /pattern 2 is not valid: unclosed group.*No text is stored/);
  assert.deepEqual(
    home.events().flatMap((event) => event.texts),
    [],
  );
});

test("the engine opens no socket, and touches no file but its own and Pi's", async (t) => {
  const home = await Home.create(t);
  const trace = join(home.folder, "trace");
  home.env.TOKEN_OPTIMIZER_BINARY = home.save(
    join(home.folder, "traced.sh"),
    `#!/bin/sh\nexec strace -A -f -qq -e trace=%network,%file -o "${trace}" "${BINARY}" "$@"\n`,
  );
  chmodSync(home.env.TOKEN_OPTIMIZER_BINARY, 0o755);
  const pi = await home.rpc();
  await pi.prompt("Go", [...home.reads(1), read("file0.ts"), bash("seq 1 6000")]);
  await pi.command("/token-optimizer doctor");
  await pi.close();
  const calls = home.load(trace).split("\n");
  assert.ok(calls.some((line) => line.includes(".redb")));
  assert.deepEqual(
    calls.filter((line) => /\b(socket|socketpair|connect|bind|listen|sendto)\(/.test(line)),
    [],
  );
  const changing = calls.filter((line) => /O_WRONLY|O_RDWR|O_CREAT|\b(mkdir|rename|unlink|chmod)\w*\(/.test(line));
  assert.deepEqual(
    changing.filter((line) => !line.includes(home.root)),
    [],
  );
  const own = [home.agent, join(home.project, ".pi"), join(home.folder, "tmp/pi-")];
  const elsewhere = calls
    .map((line) => line.match(/"(\/[^"]*)"/)?.[1] ?? "")
    .filter((path) => path.startsWith(home.folder) && !own.some((start) => path.startsWith(start)));
  assert.deepEqual(elsewhere, []);
});

test("purge asks, removes the root and only that, and another window does not bring it back", async (t) => {
  const home = await Home.create(t);
  const outside = home.save(join(home.folder, "outside/keep.txt"), "mine");
  symlinkSync(join(home.folder, "outside"), join(home.root, "link"));
  let agree = false;
  const [pi, other] = [await home.rpc([], { answer: () => ({ confirmed: agree }) }), await home.rpc()];
  await other.prompt("Go", [...home.reads(1), read("file0.ts")]);
  assert.match((await home.pi(["-p", "/token-optimizer purge"])).stderr, /cannot ask for/);
  assert.match(await pi.command("/token-optimizer purge"), /Nothing was deleted/);
  assert.ok(pi.dialogs[0].message.startsWith(`${home.root}: `));
  assert.match(pi.dialogs[0].message, /\d+ files, \d+ bytes/);
  agree = true;
  assert.match(await pi.command("/token-optimizer purge"), /Deleted/);
  await other.prompt("Go on", [read("file0.ts")]);
  await Promise.all([pi.close(), other.close()]);
  assert.deepEqual([existsSync(home.root), home.load(outside), home.sessionFiles.length > 0], [false, "mine", true]);
});

test("a session that is purged from the command line stays forgotten while it runs", async (t) => {
  const home = await Home.create(t);
  const [doomed, spared] = [await home.rpc(), await home.rpc()];
  await doomed.prompt("The doomed task", [say("Fine.")]);
  await spared.prompt("The spared task", [say("Fine.")]);
  await until(() => home.events("Summarised").length === 2);
  const { sessionId } = await doomed.send("get_state");
  home.cli("purge", "--session", sessionId, "--yes");
  await doomed.prompt("More");
  await Promise.all([doomed.close(), spared.close()]);
  const stored = home.cli("events");
  assert.deepEqual(
    ["doomed", sessionId, "spared"].map((text) => stored.includes(text)),
    [false, false, true],
  );
  home.cli("purge", "--project", "--yes");
  assert.deepEqual([filesUnder(join(home.root, "logs")), home.events("Summarised")], [[], []]);
});

test("retention runs at session start, and a live session's view does not change", async (t) => {
  const home = await Home.create(t);
  const pi = await home.rpc();
  await pi.prompt("Go", home.reads(45));
  await until(() => home.events("Summarised").length > 0 && home.events("Archived").length > 0);
  const [{ rewrites }, report] = [home.provider, home.cli("report", "--json")];
  home.env.TOKEN_OPTIMIZER_ARCHIVE_RETENTION_MAX_FILES = "2";
  await home.rpc();
  await until(() => home.events("Archived").length === 2);
  assert.equal(home.cli("report", "--json"), report);
  await pi.prompt("Go on");
  assert.deepEqual(home.provider.rewrites, rewrites);
});

test("the older Python tool's files are not taken for consent", async (t) => {
  const home = await Home.create(t, { granted: false });
  const old = { schemaVersion: 1, enabled: true, consent: { granted: true, noticeVersion: 1 } };
  const config = home.save(join(home.root, "config.json"), old);
  const pi = await home.rpc();
  await until(() => pi.status === "optimizer on");
  assert.deepEqual([pi.dialogs.length, JSON.parse(home.load(config))], [1, old]);
});
