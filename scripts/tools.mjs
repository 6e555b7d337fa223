// What the npm scripts share. It runs on any Node from 18 on, since it is what finds a newer one.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = join(dirname(fileURLToPath(import.meta.url)), "..");
export const MANIFEST = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
export const BINARY = process.platform === "win32" ? "token-optimizer.exe" : "token-optimizer";
export const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "pi-token-optimizer");
const OLDEST_NODE = "22.19.0";

export function fail(message) {
  console.error(`pi-token-optimizer: ${message}`);
  process.exit(1);
}

// On Windows npm is a batch file, which only a shell can start.
const needsShell = (command) => process.platform === "win32" && command === "npm";

export function has(command, flag = "--version") {
  return spawnSync(command, [flag], { stdio: "ignore", shell: needsShell(command) }).status === 0;
}

/** Runs a command in the package's folder, and ends this script if it fails. */
export function run(command, args, options = {}) {
  const { status, error, stdout } = spawnSync(command, args, {
    cwd: ROOT,
    stdio: "inherit",
    encoding: "utf8",
    shell: needsShell(command),
    ...options,
  });
  if (error) fail(`cannot run ${command}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
  return stdout;
}

/** Puts conda-forge's build of a package first on PATH, installing it into the cache once. */
export function useFromConda(name, program, specification) {
  const prefix = join(CACHE, name);
  if (!existsSync(join(prefix, "bin", program))) {
    if (!has("micromamba")) return false;
    run("micromamba", ["create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge", specification]);
  }
  process.env.PATH = join(prefix, "bin") + delimiter + process.env.PATH;
  return true;
}

/** Makes `node` on PATH new enough for Pi, and installs the development packages. */
export function setUp() {
  const isOld = process.versions.node.localeCompare(OLDEST_NODE, "en", { numeric: true }) < 0;
  if (isOld && !useFromConda("node", "node", `nodejs>=${OLDEST_NODE},<25`)) {
    fail(
      `Pi needs Node ${OLDEST_NODE} or newer, and this is ${process.versions.node}. Install a newer Node, or micromamba to have one fetched.`,
    );
  }
  if (!has("cargo")) fail("the engine needs Rust 1.95 or newer. Install it with rustup.");
  const changed = (path) => statSync(join(ROOT, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const hasPi = existsSync(join(ROOT, "node_modules", "@earendil-works", "pi-coding-agent"));
  if (!hasPi || changed("node_modules/.package-lock.json") < changed("package-lock.json")) {
    run("npm", ["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"]);
  }
}
