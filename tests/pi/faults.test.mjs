import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BINARY, filesUnder, Home, isAlive, source, until } from "./harness/home.mjs";
import { bash, read, say } from "./harness/provider.mjs";

const HELPER = ["--extension", join(import.meta.dirname, "harness/helper-extension.mjs")];
const signalling = (pi, signal, step) => () => {
  spawnSync("kill", ["-s", signal, ...pi.engines.map(String)]);
  return step;
};

/** An engine that starts for as long as a file is absent. */
function breakable(home) {
  const broken = join(home.folder, "broken");
  const script = home.save(
    join(home.folder, "engine.sh"),
    `#!/bin/sh\n[ -e "${broken}" ] && exit 9\nexec "${BINARY}" "$@"\n`,
  );
  chmodSync(script, 0o755);
  home.env.TOKEN_OPTIMIZER_BINARY = script;
  return broken;
}

test("kill -9 of the engine costs no request and no rewrite", async (t) => {
  const home = await Home.create(t);
  const pi = await home.rpc();
  await pi.prompt("Go", [...home.reads(45), read("file44.ts")]);
  const { rewrites, requests } = home.provider;
  const count = requests.length;
  assert.ok(rewrites.length > 0);
  await pi.prompt("Go on", [signalling(pi, "SIGKILL", read("file43.ts")), signalling(pi, "SIGKILL", bash("true"))]);
  assert.deepEqual([home.provider.rewrites, requests.length], [rewrites, count + 3]);
  assert.ok(home.provider.last.results.at(-2).length < 400, "the restarted engine trims");
  assert.deepEqual(pi.notices, []);
});

test("while the engine is down the last view holds, and what went out whole stays whole", async (t) => {
  const home = await Home.create(t);
  const broken = breakable(home);
  const pi = await home.rpc();
  await pi.prompt("Go", home.reads(45));
  const { rewrites } = home.provider;
  writeFileSync(broken, "");
  const down = await pi.prompt("Go on", [signalling(pi, "SIGKILL", read("file44.ts")), bash("true")]);
  assert.equal(down.results.at(-2), source("file44"));
  assert.equal(pi.status, "optimizer unavailable");
  rmSync(broken);
  await pi.command("/token-optimizer status");
  assert.ok((await pi.prompt("Back", [read("file43.ts")])).lastResult.length < 400);
  assert.deepEqual(home.provider.rewrites, rewrites);
  assert.equal(pi.notices.filter((notice) => /paused/.test(notice)).length, 1);
});

test("promise 5: with the engine down and the history full, Pi sees its real size and compacts", async (t) => {
  const home = await Home.create(t, { model: { contextWindow: 110_000 } });
  const broken = breakable(home);
  const pi = await home.rpc();
  const steps = home.reads(30);
  await pi.prompt("Go", steps.slice(0, 22));
  assert.deepEqual([home.provider.rewrites.length > 0, home.entries("compaction").length], [true, 0]);
  writeFileSync(broken, "");
  await pi.prompt("Go on", [signalling(pi, "SIGKILL", bash("true")), ...steps.slice(22)]);
  assert.deepEqual(
    home.entries("compaction").map((entry) => entry.fromHook),
    [false],
  );
  assert.ok(home.provider.requests.every((request) => request.tokens() < 110_000));
});

test("a hung engine is ended, and the request goes out", async (t) => {
  const home = await Home.create(t);
  home.save("a.ts", source("a"));
  const pi = await home.rpc();
  const [engine] = pi.engines;
  await pi.prompt("Go", [read("a.ts"), read("a.ts"), signalling(pi, "SIGSTOP", bash("true")), bash("echo next")]);
  assert.deepEqual([home.provider.requests.length, home.provider.rewrites], [5, []]);
  assert.deepEqual(pi.notices, ["Token Optimizer is paused, and Pi goes on: its engine did not answer in time."]);
  await until(() => !isAlive(engine));
});

test("with no engine, or one of another version, one line says what to do", async (t) => {
  const home = await Home.create(t);
  const older = home.save(
    join(home.folder, "older.sh"),
    `#!/bin/sh\nsed -u 's/"version":"[^"]*"/"version":"9.9.9"/' | "${BINARY}" "$@"\n`,
  );
  chmodSync(older, 0o755);
  for (const [binary, line] of [
    ["/nowhere", /does not exist/],
    [older, /is version .* but 9.9.9 is needed.*npm run build/],
  ]) {
    home.env.TOKEN_OPTIMIZER_BINARY = binary;
    home.provider.steps.push(bash("true"), bash("true"));
    const { code, stdout, stderr } = await home.pi(["-p", "Hello"]);
    assert.deepEqual([code, stdout, stderr.trim().split("\n").length], [0, "Done.\n", 1], stderr);
    assert.match(stderr, line);
  }
});

test("a damaged log is set aside and reported once, and the view does not change", async (t) => {
  const home = await Home.create(t);
  const pi = await home.rpc();
  await pi.prompt("Go", [...home.reads(2), read("file0.ts")]);
  await pi.close();
  const [log] = filesUnder(join(home.root, "logs"));
  writeFileSync(log, readFileSync(log).subarray(0, 5000));
  const resumed = await home.rpc(["--continue"]);
  await resumed.prompt("Go on", [bash("true")]);
  assert.deepEqual(home.provider.rewrites, []);
  assert.equal(resumed.notices.filter((notice) => /damaged.*set aside/.test(notice)).length, 1);
  assert.ok(existsSync(log.replace(".redb", ".damaged")));
});

test("a lock that is held for good delays no request", async (t) => {
  const home = await Home.create(t);
  home.save("a.ts", source("a"));
  const pi = await home.rpc();
  await pi.prompt("Go", [read("a.ts")]);
  const holder = spawn("flock", ["--no-fork", join(home.root, "locks/root"), "sh", "-c", "echo held; exec cat"]);
  home.cleanups.push(() => holder.kill());
  await once(holder.stdout, "data");
  assert.ok((await pi.prompt("Again", [read("a.ts")])).lastResult.length < 400);
  holder.stdin.end();
  await once(holder, "exit");
  await until(() => home.events("ContextSent").length === 4, "the events are written once the lock is free");
});

test("on a disk that takes no more, optimising goes on and the user is told once", async (t) => {
  const home = await Home.create(t);
  home.save("a.ts", source("a"));
  // A file size limit makes writes fail as a full disk does, and needs no privilege.
  const limited = home.save(
    join(home.folder, "limited.sh"),
    `#!/bin/sh\ntrap '' XFSZ\nulimit -f 1\nexec "${BINARY}" "$@"\n`,
  );
  chmodSync(limited, 0o755);
  home.env.TOKEN_OPTIMIZER_BINARY = limited;
  const pi = await home.rpc();
  assert.ok((await pi.prompt("Go", [read("a.ts"), read("a.ts")])).lastResult.length < 400);
  await until(async () => (await pi.prompt("More")) && pi.notices.length > 0);
  await pi.prompt("More");
  assert.equal(pi.notices.length, 1);
  assert.deepEqual(
    filesUnder(join(home.root, "logs")).filter((file) => !file.endsWith(".new")),
    [],
  );
});

test("pitfall 29: nothing starts at load, no engine outlives Pi, and a new session in mid-request is survived", async (t) => {
  const home = await Home.create(t);
  const started = join(home.folder, "started");
  chmodSync(home.save(join(home.folder, "spy.sh"), `#!/bin/sh\ntouch "${started}"\n`), 0o755);
  home.env.TOKEN_OPTIMIZER_BINARY = join(home.folder, "spy.sh");
  for (const args of [["--help"], ["--list-models"]]) assert.equal((await home.pi(args)).code, 0);
  assert.ok(!existsSync(started));

  home.env.TOKEN_OPTIMIZER_BINARY = BINARY;
  const pi = await home.rpc(HELPER);
  const [first] = pi.engines;
  await pi.command("/test-reload");
  const leaving = async () => {
    await pi.send("new_session");
    return bash("true");
  };
  home.provider.steps.push(leaving);
  await pi.send("prompt", { message: "Go" });
  await until(() => pi.events.some((event) => event.command === "new_session"));
  await pi.prompt("In the new session", [say("Fine.")]);
  await until(() => pi.engines.length === 1);
  await until(() => !isAlive(first));
  const [second] = pi.engines;
  assert.ok(second);
  pi.child.kill("SIGKILL");
  await until(() => !isAlive(second));
});

test("pitfall 26: Esc during a call is survived", async (t) => {
  const home = await Home.create(t);
  const pi = await home.rpc();
  const run = pi.prompt("Go", [
    {
      calls: [
        { name: "bash", input: { command: "sleep 60" } },
        { name: "bash", input: { command: "sleep 61" } },
      ],
    },
  ]);
  await until(() => pi.count("tool_execution_start") > 0);
  await pi.send("abort");
  await run;
  const { blocks, said } = await pi.prompt("Go on", home.reads(45));
  assert.match(said, /> bash `sleep 60`: FAILED/);
  const ids = (type, field) => blocks.filter((block) => block.type === type).map((block) => block[field]);
  assert.deepEqual(ids("tool_use", "id"), ids("tool_result", "tool_use_id"));
});

test("promise 6: under seeded faults of the engine and its log, every request goes out and extends the last", async (t) => {
  for (let seed of [1, 2, 3]) {
    const pick = (choices) => {
      seed = (seed * 48271) % 2147483647;
      return choices[seed % choices.length];
    };
    const home = await Home.create(t, { env: { TOKEN_OPTIMIZER_MODE: "trim" } });
    const broken = breakable(home);
    const pi = await home.rpc();
    const logs = () => filesUnder(join(home.root, "logs"));
    const faults = [
      signalling(pi, "SIGKILL"),
      () => writeFileSync(broken, ""),
      () => rmSync(broken, { force: true }),
      () => logs().map((log) => writeFileSync(log, "garbage")),
      () => logs().map((log) => rmSync(log, { force: true })),
      () => pi.command("/token-optimizer status"),
    ];
    const files = home.reads(3);
    const step = async () => {
      await pick(faults)();
      return pick([...files, bash("seq 1 1900"), { calls: files.flatMap((file) => file.calls) }]);
    };
    await pi.prompt("Go", Array(24).fill(step));
    assert.deepEqual([home.provider.requests.length, home.provider.rewrites], [25, []]);
  }
});
