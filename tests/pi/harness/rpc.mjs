// The real Pi in RPC mode, with a user who answers its dialogs.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { until } from "./home.mjs";

export class Rpc {
  events = [];
  notices = [];
  dialogs = [];
  stderr = "";
  #ids = 0;

  constructor(home, args, { answer = () => ({ confirmed: true }), cwd = home.project }) {
    this.home = home;
    this.answer = answer;
    this.child = spawn(process.execPath, args, { env: home.env, cwd });
    this.exited = once(this.child, "exit");
    this.child.stdin.on("error", () => undefined);
    this.child.stderr.on("data", (chunk) => {
      this.stderr += chunk;
    });
    let rest = "";
    this.child.stdout.setEncoding("utf8").on("data", (chunk) => {
      const lines = (rest + chunk).split("\n");
      rest = lines.pop();
      for (const line of lines) this.#receive(JSON.parse(line));
    });
  }

  #receive(event) {
    this.events.push(event);
    if (event.type !== "extension_ui_request") return;
    if (event.method === "notify") this.notices.push(event.message);
    if (event.method === "setStatus") this.status = event.statusText;
    if (["confirm", "select", "input"].includes(event.method)) {
      this.dialogs.push(event);
      this.#write({ type: "extension_ui_response", id: event.id, ...this.answer(event) });
    }
  }

  #write(message) {
    this.child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  count(type) {
    return this.events.filter((event) => event.type === type).length;
  }

  async attempt(type, fields) {
    const id = `command-${++this.#ids}`;
    this.#write({ id, type, ...fields });
    return until(
      () => this.events.findLast((event) => event.type === "response" && event.id === id),
      () => `a response to ${type}: ${this.stderr}`,
    );
  }

  async send(type, fields) {
    const response = await this.attempt(type, fields);
    assert.ok(response.success, response.error);
    return response.data;
  }

  /** Sends a prompt that the model answers with these steps, and waits until the run has settled. */
  async prompt(message, steps = [], fields = {}) {
    const settled = this.count("agent_settled");
    this.home.provider.steps.push(...steps);
    await this.send("prompt", { message, ...fields });
    await until(
      () => this.count("agent_settled") > settled,
      () => `the end of "${message}": ${this.stderr}`,
    );
    assert.deepEqual(
      this.events.filter((event) => event.type === "extension_error"),
      [],
    );
    return this.home.provider.last;
  }

  /** Runs a slash command, and gives what it said. */
  async command(message) {
    const before = this.notices.length;
    await this.send("prompt", { message });
    return this.notices.slice(before).join("\n");
  }

  /** The ids of the engines that this Pi has started. */
  get engines() {
    return spawnSync("pgrep", ["-P", String(this.child.pid), "-x", "token-optimizer"], { encoding: "utf8" })
      .stdout.split("\n")
      .filter(Boolean)
      .map(Number);
  }

  async close() {
    this.child.stdin.end();
    const timer = setTimeout(() => this.child.kill("SIGKILL"), 10_000);
    await this.exited;
    clearTimeout(timer);
  }
}
