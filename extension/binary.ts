// Finds the engine. A project's files have no say in this.
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import { fileURLToPath } from "node:url";
import { VERSION } from "./protocol.ts";

const NAME = process.platform === "win32" ? "token-optimizer.exe" : "token-optimizer";
export const PACKAGE_ROOT: string = join(dirname(fileURLToPath(import.meta.url)), "..");

function fromPlatformPackage(): string | undefined {
  try {
    const name = `pi-token-optimizer-${process.platform}-${process.arch}/bin/${NAME}`;
    return createRequire(join(PACKAGE_ROOT, "package.json")).resolve(name);
  } catch {
    return undefined;
  }
}

export function findBinary(): string {
  const named = process.env.TOKEN_OPTIMIZER_BINARY;
  // A relative folder on PATH would be the project's.
  const onPath = (process.env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  const folders = [join(PACKAGE_ROOT, "target", "release"), join(PACKAGE_ROOT, "dist")];
  const candidates = named
    ? [named]
    : [
        ...folders.map((folder) => join(folder, NAME)),
        fromPlatformPackage(),
        ...onPath.map((folder) => join(folder, NAME)),
      ];
  const found = candidates.find((path) => path !== undefined && existsSync(path));
  if (found) return found;
  throw new Error(
    named
      ? `TOKEN_OPTIMIZER_BINARY names ${named}, which does not exist`
      : `its engine (version ${VERSION}) is not installed. ${remedy()}`,
  );
}

export function remedy(): string {
  const fromSource = existsSync(join(PACKAGE_ROOT, "Cargo.toml"));
  return fromSource
    ? `With Rust installed, run "npm run build" in ${PACKAGE_ROOT}`
    : "Install the package again, with its optional dependencies";
}
