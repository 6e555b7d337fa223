// The real Pi's terminal interface, in a tmux server of this test's own.
import { execFileSync, spawnSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "./home.mjs";

export class Tui {
  static count = 0;

  constructor(home, args = [], options = {}) {
    this.home = home;
    this.socket = join(home.folder, `tmux-${Tui.count++}`);
    const config = home.save(join(home.folder, "tmux.conf"), "set -g extended-keys on\nset -sg escape-time 0\n");
    this.#tmux(
      "-f",
      config,
      "new-session",
      "-d",
      "-x",
      "110",
      "-y",
      "50",
      "-c",
      home.project,
      process.execPath,
      ...home.command(args, options),
    );
    home.cleanups.push(() => spawnSync("tmux", ["-S", this.socket, "kill-server"]));
  }

  #tmux(...args) {
    return execFileSync("tmux", ["-u", "-S", this.socket, ...args], { env: this.home.env, encoding: "utf8" });
  }

  get screen() {
    return this.#tmux("capture-pane", "-p", "-J");
  }

  async press(...keys) {
    for (const key of keys) {
      this.#tmux("send-keys", key);
      await sleep(120);
    }
  }

  async type(text) {
    this.#tmux("send-keys", "-l", text);
    await sleep(250);
  }

  async enter(text) {
    await this.type(text);
    await this.press("Enter");
  }

  shows(pattern) {
    return until(
      () => pattern.test(this.screen),
      () => `${pattern} on this screen:\n${this.screen}`,
    );
  }
}
