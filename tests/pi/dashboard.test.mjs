// The dashboard in a real browser. With DASHBOARD_SHOTS=folder the tests also save screenshots.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { session, writeHistory } from "./harness/history.mjs";
import { Home, until } from "./harness/home.mjs";

const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath });
after(() => browser.close());

async function show(home, name, { width = 1100, colorScheme = "light" } = {}) {
  home.page ??= home.cli("dashboard", "--no-open").trim();
  const page = await browser.newPage({ viewport: { width, height: 1000 }, colorScheme });
  const [requests, complaints] = [[], []];
  page.on("request", (request) => requests.push(request.url()));
  page.on("console", (message) => complaints.push(message.text()));
  await page.goto(pathToFileURL(home.page).href);
  assert.deepEqual([requests, complaints], [[pathToFileURL(home.page).href], []]);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= window.innerWidth), "nothing overflows");
  if (process.env.DASHBOARD_SHOTS) {
    await page.screenshot({
      path: join(process.env.DASHBOARD_SHOTS, `${name}.png`),
      fullPage: true,
      clip: { x: 0, y: 0, width, height: width < 600 ? 3300 : 1900 },
    });
  }
  return page;
}

test("it shows a history, in light and dark and in a narrow window", async (t) => {
  const home = await Home.create(t, { granted: false });
  writeHistory(join(home.agent, "sessions/all"), 48, 220);
  const page = await show(home, "light");
  assert.equal(
    await page.locator(".figure").first().textContent(),
    `$${JSON.parse(home.cli("report", "--json")).total.cost.toFixed(2)}`,
  );
  const headings = (await page.locator("h2").allTextContents()).join();
  for (const heading of [
    "savings, by day",
    "By project",
    "By model",
    "fills the context",
    "Dearest outputs",
    "cache misses",
    "Quality",
  ])
    assert.ok(headings.includes(heading), heading);
  assert.deepEqual([await page.locator(".changes li").count(), await page.locator("details svg").count()], [3, 48]);
  assert.ok((await page.locator("details[open] circle").count()) > 0, "rewrites are marked");
  await page.locator("summary").nth(1).click();
  assert.ok(await page.locator("details svg").nth(1).isVisible());
  assert.match(await page.locator("meta[http-equiv]").getAttribute("content"), /^default-src 'none'/);
  const background = (shown) => shown.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.notEqual(await background(await show(home, "dark", { colorScheme: "dark" })), await background(page));
  await show(home, "narrow", { width: 375 });
  assert.equal(statSync(home.page).mode & 0o777, 0o600);
});

test("it is sensible when empty, and with 5,000 sessions", async (t) => {
  const [empty, full] = [await Home.create(t), await Home.create(t)];
  assert.match(await (await show(empty, "empty")).textContent("main"), /No sessions yet/);
  writeHistory(join(full.agent, "sessions/all"), 5000, 3);
  assert.match(await (await show(full, "full")).textContent("main"), /by week[\s\S]*the dearest 200 of 5000/);
  assert.ok(statSync(full.page).size < 2_000_000);
});

test("text from sessions stays text, and is redacted", async (t) => {
  const home = await Home.create(t);
  const hostile = `"><img src=x onerror=alert(1)></style>`;
  home.save(
    join(home.agent, "sessions/a.jsonl"),
    session({ seed: 1, steps: 5, cwd: hostile.replace("/", ""), task: `${hostile} ghp_${"a1B2".repeat(9)}` }),
  );
  const page = await show(home, "hostile");
  assert.equal(await page.locator("img").count(), 0);
  assert.equal(await page.locator(".task .name").first().textContent(), `${hostile} [REDACTED: GitHub token]`);
});

test("/token-optimizer dashboard writes it in the root and opens it", async (t) => {
  const home = await Home.create(t);
  const opened = join(home.folder, "opened");
  for (const opener of ["xdg-open", "open"])
    chmodSync(home.save(join(home.folder, "bin", opener), `#!/bin/sh\nprintf %s "$1" > "${opened}"\n`), 0o755);
  home.env.PATH = `${join(home.folder, "bin")}:${home.env.PATH}`;
  const pi = await home.rpc();
  await pi.prompt("The task", home.reads(1));
  const file = join(home.root, "dashboard.html");
  assert.ok((await pi.command("/token-optimizer dashboard")).endsWith(file));
  await until(() => existsSync(opened) && home.load(opened) === file);
  assert.match(home.load(file), /in 1 session with the optimizer on[\s\S]*The task/);
});
