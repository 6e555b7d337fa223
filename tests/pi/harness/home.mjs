// A scratch home with an agent folder, a project and a mock provider, for one test.
import { execFile, execFileSync, spawnSync } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Provider, read } from "./provider.mjs";
import { Rpc } from "./rpc.mjs";

export const ROOT = join(import.meta.dirname, "../../..");
export const BINARY = join(ROOT, "dist/token-optimizer");
const PI_PACKAGE = join(process.env.PI_UNDER_TEST ?? ROOT, "node_modules/@earendil-works/pi-coding-agent");
export const PI = join(PI_PACKAGE, JSON.parse(readFileSync(join(PI_PACKAGE, "package.json"), "utf8")).bin.pi);

export async function until(condition, what = String(condition)) {
  for (let waited = 0; waited < 60_000; waited += 25) {
    const value = await condition();
    if (value) return value;
    await sleep(25);
  }
  throw new Error(`never happened: ${typeof what === "function" ? what() : what}`);
}

/** Source text that shares no line with that of another name. */
export const source = (name, lines = 200) =>
  Array.from(
    { length: lines },
    (_, line) => `export const ${name}_value_${line} = compute("${name}", ${line * 7919});\n`,
  ).join("");

export function filesUnder(folder) {
  const names = existsSync(folder) ? readdirSync(folder, { recursive: true }) : [];
  return names.map((name) => join(folder, name)).filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
}

export function isAlive(pid) {
  const state = spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout.trim();
  return state !== "" && !state.startsWith("Z");
}

export class Home {
  cleanups = [];

  static async create(t, { granted = true, model = {}, settings = {}, judge = false, env = {} } = {}) {
    const home = new Home();
    home.folder = realpathSync(mkdtempSync(join(tmpdir(), "pi-test-")));
    home.agent = join(home.folder, "agent");
    home.project = join(home.folder, "project");
    home.root = join(home.agent, "token-optimizer");
    home.provider = await new Provider().start();
    mkdirSync(home.project);
    mkdirSync(join(home.folder, "tmp"));
    const own = {
      HOME: home.folder,
      TMPDIR: join(home.folder, "tmp"),
      PI_CODING_AGENT_DIR: home.agent,
      PI_OFFLINE: "1",
      PI_TELEMETRY: "0",
    };
    home.env = {
      PATH: process.env.PATH,
      LANG: "C.UTF-8",
      TOKEN_OPTIMIZER_BINARY: BINARY,
      NODE_COMPILE_CACHE: join(ROOT, "target/node-cache"),
      ...own,
      ...env,
    };
    const cost = { input: 4, output: 20, cacheRead: 0.2, cacheWrite: 5 };
    const first = {
      id: "mock",
      reasoning: true,
      input: ["text", "image"],
      contextWindow: 1_000_000,
      maxTokens: 8000,
      cost,
      promptCache: { short: 1800 },
      ...model,
    };
    const mock = {
      baseUrl: home.provider.url,
      api: "anthropic-messages",
      apiKey: "none",
      models: [first, { ...first, id: "other" }],
    };
    const typesafe = judge ? { baseUrl: `${home.provider.url}/v1`, apiKey: "none" } : undefined;
    home.save(join(home.agent, "models.json"), { providers: { mock, typesafe } });
    const defaults = {
      defaultProvider: "mock",
      defaultModel: first.id,
      cacheWarming: "off",
      retry: { enabled: false },
      quietStartup: true,
      // Pi 1.9 otherwise covers the screen with an animation at its first start.
      radiusIntroShown: true,
    };
    home.save(join(home.agent, "settings.json"), { ...defaults, ...settings });
    if (granted) home.cli("consent", "grant");
    t.after(async () => {
      for (const cleanup of home.cleanups.reverse()) await cleanup();
      home.provider.stop();
      rmSync(home.folder, { recursive: true, force: true, maxRetries: 5 });
    });
    return home;
  }

  /** A relative path is in the project. */
  save(path, content) {
    const file = path.startsWith("/") ? path : join(this.project, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content));
    return file;
  }

  load(path) {
    return readFileSync(path.startsWith("/") ? path : join(this.project, path), "utf8");
  }

  /** Steps that read this many new files of about 3,500 tokens each. */
  reads(count, prefix = "file") {
    return Array.from({ length: count }, (_, index) => {
      this.save(`${prefix}${index}.ts`, source(`${prefix}${index}`));
      return read(`${prefix}${index}.ts`, {
        text: `Now ${prefix} number ${index}.`,
        thinking: `Thinking of ${prefix}${index}.`,
      });
    });
  }

  cli(...args) {
    return execFileSync(BINARY, args, { env: this.env, cwd: this.project, encoding: "utf8", maxBuffer: 2 ** 28 });
  }

  events(type) {
    const all = this.cli("events", "--json")
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line));
    return all.filter((event) => !type || event.type === type);
  }

  /** The arguments that start Pi; with `plain`, without the product. */
  command(args = [], { plain = false } = {}) {
    return [PI, ...(plain ? [] : ["--extension", ROOT]), ...args];
  }

  async rpc(args = [], options = {}) {
    const rpc = new Rpc(this, this.command(["--mode", "rpc", ...args], options), options);
    this.cleanups.push(() => rpc.close());
    await rpc.send("get_state");
    return rpc;
  }

  /** Runs Pi to its end, and gives its exit code and output. */
  pi(args, options = {}) {
    return this.run(process.execPath, this.command(args, options));
  }

  run(program, args, options = {}) {
    return new Promise((resolve) => {
      const done = (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout, stderr });
      execFile(program, args, { env: this.env, cwd: this.project, maxBuffer: 2 ** 28, ...options }, done).stdin.end();
    });
  }

  get sessionFiles() {
    return filesUnder(join(this.agent, "sessions")).sort();
  }

  entries(type, file = this.sessionFiles.at(-1)) {
    return this.load(file)
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line))
      .filter((entry) => entry.type === type);
  }
}
