// Builds the engine into dist/. With --on-install this is npm's install script.
import { copyFileSync, existsSync, mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { BINARY, CACHE, fail, has, ROOT, run } from "./tools.mjs";

const onInstall = process.argv.includes("--on-install");
if (!has("cargo")) {
  if (!onInstall) fail("the engine needs Rust 1.95 or newer. Install it with rustup.");
  // Pi must still start; the extension then says what to do.
  console.error(`pi-token-optimizer: Rust is missing. Install it, then run "npm run build" in ${ROOT}`);
  process.exit(0);
}

// Pi cleans a git package's folder at each update, so an install builds in a cache that survives.
const isCheckout = !onInstall || existsSync(join(ROOT, "target"));
const target = process.env.CARGO_TARGET_DIR || (isCheckout ? join(ROOT, "target") : join(CACHE, "target"));
run("cargo", ["build", "--release", "--locked", "--target-dir", target]);

// A rename leaves a running engine its old file.
const installed = join(ROOT, "dist", BINARY);
mkdirSync(join(ROOT, "dist"), { recursive: true });
copyFileSync(join(target, "release", BINARY), `${installed}.new`);
renameSync(`${installed}.new`, installed);
