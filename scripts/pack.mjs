// Packs two npm packages into dist/packages: the extension, which needs no script and no Rust,
// and the engine for this platform, which the extension has as an optional dependency.
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BINARY, MANIFEST, ROOT, run } from "./tools.mjs";

// The release workflow builds on each of these.
const PLATFORMS = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64", "win32-x64"];
const { name, version, description, license } = MANIFEST;
const destination = join(ROOT, "dist", "packages");

function pack(manifest, files) {
  const stage = mkdtempSync(join(tmpdir(), "pack-"));
  for (const [from, to = from] of [["LICENSE"], ...files])
    cpSync(join(ROOT, from), join(stage, to), { recursive: true });
  writeFileSync(join(stage, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
  run("npm", ["pack", "--silent", "--pack-destination", destination], { cwd: stage });
  rmSync(stage, { recursive: true });
}

run(process.execPath, ["scripts/build.mjs"]);
rmSync(destination, { recursive: true, force: true });
mkdirSync(destination);

const { platform, arch } = process;
const engine = { name: `${name}-${platform}-${arch}`, version, description: `The engine of ${name}`, license };
// `bin` is what keeps the file executable when npm unpacks it.
pack({ ...engine, os: [platform], cpu: [arch], bin: { "token-optimizer": BINARY } }, [[join("dist", BINARY), BINARY]]);

const { keywords, type, pi, peerDependencies, peerDependenciesMeta } = MANIFEST;
const optionalDependencies = Object.fromEntries(PLATFORMS.map((each) => [`${name}-${each}`, version]));
pack(
  {
    name,
    version,
    description,
    license,
    keywords,
    type,
    pi,
    peerDependencies,
    peerDependenciesMeta,
    optionalDependencies,
  },
  ["extension", "docs", "README.md", "PRIVACY.md", "ARCHITECTURE.md", "CHANGELOG.md"].map((path) => [path]),
);
