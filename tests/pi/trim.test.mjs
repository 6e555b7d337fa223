import assert from "node:assert/strict";
import { existsSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Home, source } from "./harness/home.mjs";
import { bash, call, read, say } from "./harness/provider.mjs";

const expand = (input) => call("token_optimizer_expand", input);
const idIn = (text) => text.match(/(?:token_optimizer_expand|\[… id) (\w{8})/)[1];
const PIXEL = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==",
  "base64",
);

test("pitfall 7: a change within the same second shows, and the model can still write an exact edit", async (t) => {
  const home = await Home.create(t);
  const file = home.save("a.ts", source("a"));
  const pi = await home.rpc();
  await pi.prompt("Read it", [read("a.ts")]);
  const { mtime } = statSync(file);
  home.save("a.ts", source("a").replace("a_value_100 ", "b_value_100 "));
  utimesSync(file, mtime, mtime);
  const editChangedLine = ({ lastResult }) => {
    const oldText = lastResult.split("\n").find((line) => line.includes("b_value_100"));
    return call("edit", { path: "a.ts", edits: [{ oldText, newText: "// gone" }] });
  };
  const { results } = await pi.prompt("Look again", [read("a.ts"), editChangedLine]);
  assert.match(results[1], /\[… lines 2-99 as in this file's read, 1 call back\]\n.*a_value_99 .*\n.*b_value_100 /);
  assert.ok(results[1].length < 700);
  assert.match(home.load("a.ts"), /\n\/\/ gone\n/);
  assert.deepEqual(home.provider.rewrites, []);
  const transcript = home.entries("message").filter(({ message }) => message.toolName === "read");
  assert.ok(
    transcript.every(({ message }) => message.content[0].text.length > 9000),
    "Pi's session keeps the originals",
  );
});

test("pitfall 21: a repeat right after a trim, a read after a failed edit, and an expansion go out whole", async (t) => {
  const home = await Home.create(t);
  home.save("a.ts", source("a"));
  const badEdit = call("edit", { path: "a.ts", edits: [{ oldText: "absent", newText: "x" }] });
  const steps = [
    read("a.ts"),
    read("a.ts"),
    read("a.ts"),
    badEdit,
    read("a.ts"),
    ({ results }) => expand({ archiveId: idIn(results[1]) }),
  ];
  const { results } = await (await home.rpc()).prompt("Go", steps);
  assert.deepEqual(
    results.map((result) => result === source("a")),
    [true, false, true, false, true, true],
  );
});

test("pitfall 1: a marker never reaches a file, but a file may speak of markers", async (t) => {
  const home = await Home.create(t);
  home.save("a.ts", source("a"));
  const copy = ({ lastResult }) => call("write", { path: "copy.ts", content: lastResult });
  const prose = call("write", { path: "notes.md", content: "Markers look like [… this] and [REDACTED: that]." });
  const { results } = await (await home.rpc()).prompt("Copy it", [read("a.ts"), read("a.ts"), copy, prose]);
  assert.match(results[2], /Nothing was written.*a marker for text that was left out/);
  assert.deepEqual(
    ["copy.ts", "notes.md"].map((name) => existsSync(join(home.project, name))),
    [false, true],
  );
});

test("pitfall 5: commands run as they were written", async (t) => {
  const home = await Home.create(t);
  home.save("one.rs", "");
  const { results } = await (await home.rpc()).prompt("Go", [bash("seq 1 3000 > f; wc -l f"), bash("ls *.rs")]);
  assert.deepEqual(
    results.map((result) => result.trim()),
    ["3000 f", "one.rs"],
  );
});

test("pitfall 22: without the expand tool nothing is left out that the request does not hold", async (t) => {
  const home = await Home.create(t);
  const pi = await home.rpc(["--tools", "read,bash"]);
  const { results, text } = await pi.prompt("Go", [bash("seq 1 1900"), ...home.reads(40)]);
  assert.match(results[0], /\n1000\n/);
  assert.doesNotMatch(text, /\[… /);
});

test("output that Pi cut is reached through the archive, labelled as redacted", async (t) => {
  const home = await Home.create(t);
  const key = `ghp_${"a1B2".repeat(9)}`;
  home.save("noisy.sh", `echo "needle ${key}"; seq 1 6000`);
  const steps = [
    bash("sh noisy.sh"),
    ({ lastResult }) => expand({ archiveId: idIn(lastResult), pattern: "needle" }),
    expand({ archiveId: "call_1", offset: 5990 }),
  ];
  const { results } = await (await home.rpc()).prompt("Go", steps);
  assert.match(results[1], /0:needle \[REDACTED: GitHub token\]\n1-1\n[\s\S]*from the redacted archive/);
  assert.match(results[2], /^5990\n5991\n/);
  assert.doesNotMatch(results[2], /redacted/);
});

test("images are never trimmed, and expand returns them; a miss says what to do", async (t) => {
  const home = await Home.create(t);
  home.save("dot.png", PIXEL);
  const { blocks, lastResult } = await (await home.rpc()).prompt("Go", [
    read("dot.png"),
    expand({ archiveId: "call_1" }),
    expand({ archiveId: "zzzzzzzz" }),
  ]);
  const images = blocks
    .filter((block) => block.type === "tool_result")
    .map((block) => block.content.find?.((part) => part.type === "image")?.source.data);
  assert.ok(images[0]);
  assert.equal(images[1], images[0]);
  assert.match(lastResult, /Nothing has the id "zzzzzzzz".*run the call again/);
});

test("a codemode script gets real output, and what it reads does not count as seen", async (t) => {
  const home = await Home.create(t);
  home.save("a.ts", source("a"));
  const code =
    'await tools.read({ path: "a.ts" }); const r = await tools.bash({ command: "seq 1 1900" }); return r.output.trim().split("\\n").length;';
  const pi = await home.rpc(["--tools", "read,bash,codemode,token_optimizer_expand"]);
  const { results } = await pi.prompt("Go", [call("codemode", { code }), read("a.ts")]);
  assert.match(results[0], /1900/);
  assert.equal(results[1], source("a"));
});

test("line separators and lone surrogates cross to the engine and back", async (t) => {
  const home = await Home.create(t);
  home.save("a.ts", `first\u2028line\n${source("a")}`);
  const pi = await home.rpc();
  const { lastResult } = await pi.prompt("Half a pair: \ud83d", [read("a.ts"), say("x\ud83d", read("a.ts"))]);
  assert.match(lastResult, /^first\u2028line\n\[… lines 2-/);
  assert.deepEqual(pi.notices, []);
});
