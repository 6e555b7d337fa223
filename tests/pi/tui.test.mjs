import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { Home, until } from "./harness/home.mjs";
import { read, say } from "./harness/provider.mjs";
import { Tui } from "./harness/tui.mjs";

test("first start: the notice, the footer, completion, and real output on screen", async (t) => {
  const home = await Home.create(t, { granted: false });
  const tui = new Tui(home);
  await tui.shows(/Turn on Token Optimizer\?[\s\S]*no telemetry/);
  await tui.press("Enter");
  await tui.shows(/optimizer on/);
  home.provider.steps.push(...home.reads(1), read("file0.ts"), say("All read."));
  await tui.enter("Read it twice");
  await tui.shows(/All read[\s\S]*optimizer on · [\d.]+k of [\d.]+k sent · saved \+\$/);
  assert.ok(home.provider.last.lastResult.length < 400);
  assert.doesNotMatch(tui.screen, /\[… lines/);
  await tui.type("/token-optimizer ");
  await tui.type("re");
  await tui.shows(/restore +Put this branch's originals back/);
  await tui.press("C-u");
  await tui.enter("/token-optimizer status");
  await tui.shows(/Quality: \d+ of 100/);
});

test("the /compact-toggle menu stays open until Esc", async (t) => {
  const home = await Home.create(t);
  const userFile = home.save(join(home.agent, "better-auto-compact.json"), { percentThreshold: 80 });
  const tui = new Tui(home);
  await tui.shows(/optimizer on/);
  await tui.enter("/compact-toggle");
  await tui.shows(/Percent: 80% = 800,000 tokens \(on\)/);
  await tui.press("Enter");
  await tui.shows(/Percent: 80% = 800,000 tokens \(off\)/);
  await tui.press("Down", "Enter");
  await tui.shows(/The used threshold, such as 240k/);
  await tui.enter("240k");
  await tui.shows(/Used tokens: 240,000 tokens \(on\)/);
  await tui.press("Escape");
  await until(() => !/Esc closes/.test(tui.screen));
  assert.deepEqual(JSON.parse(home.load(userFile)), { percentThreshold: 80, percentEnabled: false });
  assert.deepEqual(JSON.parse(home.load(".pi/better-auto-compact.json")), { usedTokensThreshold: 240_000 });
});
