// Finds the engine. A project's files have no say in this.
import { existsSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import { fileURLToPath } from "node:url";
import { VERSION } from "./protocol.ts";

const NAME = process.platform === "win32" ? "token-optimizer.exe" : "token-optimizer";
const PACKAGE_ROOT = join(dirname(fileURLToPath(import.meta.url)), "..");

function builtHere(): string | undefined {
  const built = [join(PACKAGE_ROOT, "dist", NAME), join(PACKAGE_ROOT, "target", "release", NAME)].filter((path) =>
    existsSync(path),
  );
  return built.sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs)[0];
}

function fromPlatformPackage(): string | undefined {
  try {
    return createRequire(join(PACKAGE_ROOT, "package.json")).resolve(
      `pi-token-optimizer-${process.platform}-${process.arch}/${NAME}`,
    );
  } catch {
    return undefined;
  }
}

function searchPath(): string[] {
  return (process.env.PATH ?? "").split(delimiter);
}

function onPath(): string | undefined {
  // A relative folder on PATH would be the project's, and so is node_modules/.bin under npm.
  const folders = searchPath().filter((folder) => isAbsolute(folder) && !folder.includes("node_modules"));
  return folders.map((folder) => join(folder, NAME)).find((path) => existsSync(path));
}

export function findBinary(): string {
  const named = process.env.TOKEN_OPTIMIZER_BINARY;
  if (named && !existsSync(named)) throw new Error(`TOKEN_OPTIMIZER_BINARY names ${named}, which does not exist`);
  const found = named || (builtHere() ?? fromPlatformPackage() ?? onPath());
  if (!found) throw new Error(`its engine (version ${VERSION}) is not installed. ${remedy()}`);
  return found;
}

/** Lets `!token-optimizer` work in Pi. The folder goes last, so that it hides no other program. */
export function exposed(binary: string): string {
  const folder = dirname(binary);
  if (basename(binary) === NAME && isAbsolute(folder) && !searchPath().includes(folder))
    process.env.PATH += delimiter + folder;
  return binary;
}

export function remedy(): string {
  const fromSource = existsSync(join(PACKAGE_ROOT, "Cargo.toml"));
  return fromSource
    ? `With Rust installed, run "npm run build" in ${PACKAGE_ROOT}`
    : "Install the package again, with its optional dependencies";
}
