// Each way of installing ends with a working product, outside the checkout.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { filesUnder, Home, ROOT, until } from "../pi/harness/home.mjs";
import { read } from "../pi/harness/provider.mjs";

const inRoot = (program, ...args) => execFileSync(program, args, { cwd: ROOT, encoding: "utf8" });

/** An empty home whose user has Rust, with the product nowhere in it. */
async function newcomer(t) {
  const home = await Home.create(t, { granted: false });
  const toolchain = Object.entries(process.env).filter(
    ([name]) => /^(CARGO|RUSTUP|SSL|NODE_EXTRA)_/.test(name) && name !== "CARGO_TARGET_DIR",
  );
  const homes = { CARGO_HOME: join(homedir(), ".cargo"), RUSTUP_HOME: join(homedir(), ".rustup") };
  home.env = { ...homes, ...Object.fromEntries(toolchain), ...home.env, TOKEN_OPTIMIZER_BINARY: "" };
  home.must = async (running) => {
    const { code, stdout, stderr } = await running;
    assert.equal(code, 0, stdout + stderr);
    return stdout + stderr;
  };
  // Dependencies that are compiled already are not compiled again.
  mkdirSync(join(home.folder, ".cache/pi-token-optimizer"), { recursive: true });
  symlinkSync(join(ROOT, "target"), join(home.folder, ".cache/pi-token-optimizer/target"));
  return home;
}

function copyOfSource(folder) {
  const files = inRoot("git", "ls-files", "--cached", "--others", "--exclude-standard").trim().split("\n");
  for (const file of files.filter((each) => existsSync(join(ROOT, each)))) cpSync(join(ROOT, file), join(folder, file));
  return folder;
}

async function assertWorks(home) {
  const pi = await home.rpc([], { plain: true });
  await until(
    () => pi.status?.startsWith("optimizer on"),
    () => pi.notices.join() + pi.stderr,
  );
  assert.ok((await pi.prompt("Go", [...home.reads(1), read("file0.ts")])).lastResult.length < 400);
  assert.match((await pi.send("bash", { command: "token-optimizer report --by model" })).output, /mock\/mock/);
  const setup = (await pi.command("/token-optimizer path")).split("\n").slice(1).join("\n");
  const shell = await home.must(
    home.run("bash", ["-c", `${setup}\ncomplete -p token-optimizer && command -v token-optimizer`]),
  );
  assert.ok(shell.trim().split("\n").at(-1).startsWith(home.folder), shell);
  await pi.close();
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

test("pi install from a git URL, then an update, then from that folder", async (t) => {
  const home = await newcomer(t);
  const origin = copyOfSource(join(home.folder, "served/owner/repo.git"));
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], { cwd: origin });
  for (const step of [
    ["init", "-q"],
    ["add", "."],
    ["commit", "-qm", "First"],
  ])
    git(...step);
  const port = await freePort();
  const daemonPath = join(inRoot("git", "--exec-path").trim(), "git-daemon");
  const daemon = spawn(daemonPath, [
    "--listen=127.0.0.1",
    `--port=${port}`,
    "--export-all",
    "--verbose",
    `--base-path=${join(home.folder, "served")}`,
  ]);
  home.cleanups.push(() => daemon.kill());
  await once(daemon.stderr, "data");

  const url = `git:git://127.0.0.1:${port}/owner/repo.git`;
  await home.must(home.pi(["install", url], { plain: true }));
  await assertWorks(home);
  const [manifest] = filesUnder(join(home.agent, "git")).filter((file) => file.endsWith("/Cargo.toml"));
  assert.ok(!existsSync(join(dirname(manifest), "target")), "it is built in the cache");

  home.save(join(origin, "NEWS"), "An update.");
  for (const step of [
    ["add", "."],
    ["commit", "-qm", "Second"],
  ])
    git(...step);
  assert.doesNotMatch(await home.must(home.pi(["install", url], { plain: true })), /Compiling serde/);
  assert.ok(existsSync(join(dirname(manifest), "NEWS")));
  await assertWorks(home);
  await home.must(home.pi(["remove", url], { plain: true }));
  assert.match(
    (await (await home.rpc(["--continue"], { plain: true })).prompt("Without it")).lastResult,
    /file0_value_100 /,
  );
});

test("pi install from a local folder, which says how to build until it is built", async (t) => {
  const home = await newcomer(t);
  const folder = copyOfSource(join(home.folder, "a folder"));
  await home.must(home.pi(["install", folder], { plain: true }));
  const { stdout, stderr } = await home.pi(["-p", "Hello"], { plain: true });
  assert.equal(stdout, "Done.\n");
  assert.equal(
    stderr,
    `Token Optimizer is paused, and Pi goes on: its engine (version ${JSON.parse(home.load(join(folder, "package.json"))).version}) is not installed. With Rust installed, run "npm run build" in ${folder}.\n`,
  );
  await home.must(
    home.run("npm", ["run", "build"], { cwd: folder, env: { ...home.env, CARGO_TARGET_DIR: join(ROOT, "target") } }),
  );
  await assertWorks(home);
});

test("pi install from the npm packages, with no script and no Rust", async (t) => {
  const home = await newcomer(t);
  inRoot("npm", "run", "pack:host");
  const tarballs = readdirSync(join(ROOT, "dist/packages")).map((name) => join(ROOT, "dist/packages", name));
  const manifests = tarballs.map((tarball) => JSON.parse(inRoot("tar", "-xOf", tarball, "package/package.json")));
  assert.deepEqual(
    manifests.map((manifest) => manifest.scripts),
    [undefined, undefined],
  );
  const registry = createServer(({ url, headers }, response) => {
    if (url.endsWith(".tgz")) return response.end(readFileSync(tarballs[Number.parseInt(url.slice(1), 10)]));
    const index = manifests.findIndex(({ name }) => url === `/${name}`);
    if (index < 0) return response.writeHead(404).end("{}");
    const { name, version } = manifests[index];
    const versions = { [version]: { ...manifests[index], dist: { tarball: `http://${headers.host}/${index}.tgz` } } };
    response
      .writeHead(200, { "content-type": "application/json" })
      .end(JSON.stringify({ name, "dist-tags": { latest: version }, versions }));
  }).listen(0, "127.0.0.1");
  await once(registry, "listening");
  home.cleanups.push(() => registry.close());
  const PATH = home.env.PATH.split(":")
    .filter((folder) => !existsSync(join(folder, "cargo")))
    .join(":");
  Object.assign(home.env, {
    PATH,
    npm_config_registry: `http://127.0.0.1:${registry.address().port}`,
    npm_config_ignore_scripts: "true",
  });
  await home.must(home.pi(["install", "npm:pi-token-optimizer"], { plain: true }));
  await assertWorks(home);
});

test("cargo install gives the command line alone", async (t) => {
  const home = await newcomer(t);
  await home.must(home.run("cargo", ["install", "--locked", "--path", ROOT, "--root", home.folder]));
  home.provider.steps.push(...home.reads(2));
  await home.pi(["-p", "Go"], { plain: true });
  assert.match(
    await home.must(home.run(join(home.folder, "bin/token-optimizer"), ["replay"])),
    /An estimate over 3 requests/,
  );
});

test("a Pi that is too old goes on, and one line says what to do", async (t) => {
  const home = await newcomer(t);
  const pi = join(ROOT, "target/old-pi/node_modules/.bin/pi");
  const { stdout, stderr } = await home.run(process.execPath, [pi, "--extension", ROOT, "-p", "Hello"]);
  assert.deepEqual(
    [stdout, stderr],
    ["Done.\n", 'Token Optimizer is off: it needs Pi 1.9.1 or newer, and this is 1.6.0. Run "pi update".\n'],
  );
});
