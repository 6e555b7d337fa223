// Installs what the tests need, then runs every linter, type check and test.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { fail, has, ROOT, run, setUp } from "./tools.mjs";

const SYSTEM_TOOLS = { tmux: "-V", strace: "-V", chromium: "--version", git: "--version" };
// A release from before the oldest that is supported, to see what its users are told.
const TOO_OLD_PI = "@earendil-works/pi-coding-agent@1.6.0";

setUp();
const missing = Object.keys(SYSTEM_TOOLS).filter((tool) => !has(tool, SYSTEM_TOOLS[tool]));
if (missing.length > 0) {
  if (process.getuid?.() !== 0 || !has("apt-get")) fail(`the tests need these programs on PATH: ${missing.join(", ")}`);
  run("apt-get", ["update", "-qq"]);
  run("apt-get", ["install", "-y", "-qq", "--no-install-recommends", ...missing], {
    env: { ...process.env, DEBIAN_FRONTEND: "noninteractive" },
  });
}
const oldPi = join(ROOT, "target", "old-pi");
if (!existsSync(join(oldPi, "node_modules")))
  run("npm", ["install", "--prefix", oldPi, "--ignore-scripts", "--no-audit", "--no-fund", TOO_OLD_PI]);

run("cargo", ["fmt", "--check"]);
run("npm", ["exec", "--no", "--", "biome", "ci", "--error-on-warnings"]);
run("npm", ["exec", "--no", "--", "tsc"]);
run("cargo", ["clippy", "--locked", "--all-targets", "--", "-D", "warnings"]);
run("cargo", ["test", "--locked"], { env: { ...process.env, INSTA_UPDATE: process.env.INSTA_UPDATE ?? "no" } });
run("node", ["scripts/build.mjs"]);

// The install tests build in the same folders, so they run apart.
for (const folder of ["tests/pi", "tests/install"]) {
  const files = readdirSync(join(ROOT, folder)).filter((file) => file.endsWith(".test.mjs"));
  run("node", ["--test", "--test-concurrency=2", "--test-reporter=spec", ...files.map((file) => join(folder, file))]);
}
