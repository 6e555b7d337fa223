import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Home, source, until } from "./harness/home.mjs";
import { bash, call, read, say } from "./harness/provider.mjs";

const HELPER = ["--extension", join(import.meta.dirname, "harness/helper-extension.mjs")];
const DIGEST = /\[… Digest of the earlier conversation/;

async function folded(t, options) {
  const home = await Home.create(t, options);
  const pi = await home.rpc(HELPER);
  await pi.prompt("Read the files, please.", home.reads(45));
  assert.match(home.provider.last.said, DIGEST);
  return { home, pi, provider: home.provider };
}

test("pitfalls 2, 9 and 26: an unattended run is folded, and keeps every word and the instructions", async (t) => {
  const home = await Home.create(t);
  home.save("SKILL.md", source("skill", 60));
  home.provider.steps.push(read("SKILL.md"), bash("exit 3"), bash("true"), ...home.reads(67));
  assert.deepEqual(await home.pi(["-p", "Do the long task."]), { code: 0, stdout: "Done.\n", stderr: "" });
  const { last, rewrites } = home.provider;
  assert.ok(rewrites.length >= 1 && rewrites.length <= 5, `${rewrites}`);
  assert.ok(last.tokens() < 120_000);
  assert.ok(last.results.includes(source("skill", 60)));
  assert.match(last.said, /<user>\nDo the long task.\n<\/user>/);
  assert.match(last.said, /> bash `exit 3`: FAILED \(\w{8}\)/);
  assert.match(last.said, /Assistant: Now file number 0.\n> read file0.ts: 200 lines/);
  assert.doesNotMatch(last.said, /_value_/, "no tool output in the user's role");
  const marks = last.blocks.filter((block) => block.cache_control);
  assert.equal(marks.length, 4);
  assert.match(marks[2].text, /^\[… (The digest goes on|Digest)/);
  assert.deepEqual(home.provider.summaries, []);
});

test("pitfall 14: the view holds across reload, a new tool, resume without the log, and a fork", async (t) => {
  const { home, pi, provider } = await folded(t);
  const rewrites = provider.rewrites;
  await pi.command("/test-reload");
  await pi.prompt("After the reload");
  await pi.close();
  rmSync(join(home.root, "logs"), { recursive: true });
  const resumed = await home.rpc([...HELPER, "--continue"]);
  await resumed.prompt("After the resume");
  await resumed.send("clone");
  const before = await resumed.prompt("In the fork");
  assert.deepEqual(provider.rewrites, rewrites);
  await resumed.command("/test-add-tool");
  const after = await resumed.prompt("With a new tool");
  const conversation = ({ blocks, wire }) =>
    wire.filter((_, index) => ["user", "assistant"].includes(blocks[index].role));
  assert.ok(after.blocks.some((block) => block.name === "ls"));
  assert.deepEqual(conversation(after).slice(0, conversation(before).length), conversation(before));
});

test("pitfalls 6 and 20: what was folded comes back whole, by reading again or by its id", async (t) => {
  const { home, pi } = await folded(t);
  const id = home.provider.last.said.match(/> read file1.ts: 200 lines \((\w{8})\)/)[1];
  assert.equal((await pi.prompt("Again", [read("file0.ts")])).lastResult, source("file0"));
  await pi.close();
  rmSync(join(home.root, "logs"), { recursive: true });
  const expand = (input) => call("token_optimizer_expand", input);
  const steps = [
    expand({ archiveId: id }),
    expand({ archiveId: `${id}-args` }),
    expand({ archiveId: `${id}-reasoning` }),
    expand({ pattern: "file2_value_77 " }),
  ];
  const resumed = await home.rpc(["--continue"]);
  const [original, args, reasoning, found] = (await resumed.prompt("Expand", steps)).results.slice(-4);
  assert.deepEqual([original, args, reasoning], [source("file1"), "path:\nfile1.ts\n", "Thinking of file1."]);
  assert.match(found, /== \w{8}: read file2.ts\n75-.*\n76-.*\n77:export const file2_value_77 /);
  assert.match(await resumed.command(`/token-optimizer expand ${id}`), /file1_value_199/);
  assert.match(await resumed.command("/token-optimizer expand nope"), /the id "nope".*\/token-optimizer why/);
});

test("pitfall 6: after /tree a file is sent whole, and the other branch can still be expanded", async (t) => {
  const home = await Home.create(t);
  home.save("a.ts", source("a"));
  const pi = await home.rpc(HELPER);
  await pi.prompt("First");
  await pi.prompt("Second", [read("a.ts")]);
  await pi.command(`/test-tree ${home.entries("message").find(({ message }) => message.role === "assistant").id}`);
  const { results } = await pi.prompt("Another way", [
    read("a.ts"),
    call("token_optimizer_expand", { archiveId: "call_1" }),
  ]);
  assert.deepEqual(results, [source("a"), source("a")]);
  await pi.close();
  assert.equal(home.events("BranchChanged").length, 1);
});

test("why explains the view; restore brings the originals back and they stay", async (t) => {
  const { home, pi } = await folded(t);
  const why = await pi.command("/token-optimizer why");
  for (const part of [/the digest/, /folded: old/, /Next rewrite/]) assert.match(why, part);
  assert.match(
    await pi.command("/token-optimizer status"),
    /Saved: \+\$[\d.]+ \(\d+\.\d% of plain.*\nQuality: \d+ of 100/,
  );
  await pi.command("/jev-reset");
  const { results, said } = await pi.prompt("Go on", home.reads(8, "more"));
  assert.equal(results.filter((result) => result.length > 10_000).length, 53);
  assert.doesNotMatch(said, DIGEST);
});

test("clear mode leaves every call, and trim mode never rewrites", async (t) => {
  for (const mode of ["clear", "trim"]) {
    const home = await Home.create(t);
    const pi = await home.rpc();
    await pi.command(`/token-optimizer mode ${mode}`);
    const { results } = await pi.prompt("Go", home.reads(50));
    assert.equal(results.length, 50);
    assert.equal(/^\[… 200 lines cleared; token_optimizer_expand \w{8} has them\]$/.test(results[0]), mode === "clear");
    assert.equal(home.provider.rewrites.length > 0, mode === "clear");
  }
});

test("a model switch is a free moment", async (t) => {
  const home = await Home.create(t);
  const pi = await home.rpc();
  assert.doesNotMatch((await pi.prompt("Go", home.reads(12))).said, DIGEST);
  await pi.send("set_model", { provider: "mock", modelId: "other" });
  assert.match((await pi.prompt("Go on")).said, DIGEST);
  await pi.close();
  assert.deepEqual(
    home.events("RewritePriced").map(({ data }) => [data.reason, data.price]),
    [[{ Free: "ModelSwitch" }, 0]],
  );
});

/** Refuses reasoning that does not follow exactly the history that it was written after. */
function enforceBinding(provider) {
  provider.vet = (request) => {
    const isStale = (block, index) => {
      const origin = block.signature && provider.requests[block.signature.split("-")[1]];
      return origin && (index !== origin.wire.length || !request.extends(origin));
    };
    return request.blocks.some(isStale)
      ? "Invalid `signature` in `thinking` block: bound to a different conversation"
      : undefined;
  };
}

test("pitfall 13: a route that rejects stale reasoning gets none, after a fold, a restore or a disable", async (t) => {
  const home = await Home.create(t, { model: { id: "claude-opus-5-5" } });
  enforceBinding(home.provider);
  const pi = await home.rpc();
  assert.match((await pi.prompt("Go", home.reads(50))).said, DIGEST);
  await pi.command("/token-optimizer restore");
  await pi.prompt("Go on", [read("file0.ts", { thinking: "Again." }), say("Seen.", { thinking: "After a trim." })]);
  await pi.command("/token-optimizer disable");
  await pi.prompt("And on");
  assert.deepEqual(
    home.entries("message").filter(({ message }) => message.stopReason === "error"),
    [],
  );
});

test("a route that was not known to bind reasoning is refused once, and never again", async (t) => {
  const home = await Home.create(t);
  enforceBinding(home.provider);
  const pi = await home.rpc();
  await pi.prompt("Go", home.reads(80));
  await pi.prompt("Go on");
  assert.equal(home.provider.steps.length, 0);
  assert.ok(home.provider.rewrites.length > 2);
  assert.equal(home.entries("message").filter(({ message }) => message.stopReason === "error").length, 1);
});

test("pitfall 30: another extension's changes to the context survive", async (t) => {
  const home = await Home.create(t);
  home.save("a.ts", source("a"));
  const rival = home.save(
    join(home.folder, "pi-condense.mjs"),
    `export default (pi) => { pi.registerCommand("condense", { handler() {} }); pi.on("context", ({ messages }) => {
      const results = messages.filter((message) => message.role === "toolResult");
      if (results.length > 2) results[0].content = [{ type: "text", text: "masked by the rival" }];
    }); };`,
  );
  const pi = await home.rpc(["--extension", rival]);
  const { results } = await pi.prompt("Go", [read("a.ts"), read("a.ts"), bash("echo hi")]);
  assert.deepEqual(
    results.slice(0, 2),
    ["masked by the rival", source("a")],
    "and the pointer at what it masked is filled in",
  );
  assert.match(await pi.command("/token-optimizer doctor"), /PROBLEM rivals +pi-condense/);
});

test("replay decides a logged session again, and finds what was recorded", async (t) => {
  const { home, pi } = await folded(t);
  await pi.prompt("Again", [read("file44.ts"), bash("seq 1 1900")]);
  await pi.send("compact");
  await pi.prompt("After", home.reads(2, "more"));
  const { sessionId, sessionFile } = await pi.send("get_state");
  await pi.close();
  assert.match(home.cli("replay", sessionId.slice(0, 18)), /Decided 52 requests again: all as recorded\.\n$/);
  assert.ok(home.cli("replay", sessionId, "--view", "49").includes(home.provider.requests[48].lastResult));
  assert.throws(() => home.cli("replay", sessionId, "--mode", "trim"), {
    status: 1,
    stdout: /differs\n +recorded: fold through/,
  });
  const { total } = JSON.parse(home.cli("report", "--json"));
  assert.ok(total.saved > 0 && total.quality > 0);
  rmSync(sessionFile);
  assert.match(home.cli("replay", sessionId), /session file is gone[\s\S]*fold through turn/);
  await until(() => JSON.parse(home.cli("report", "--json")).total.requests === 52);
});
