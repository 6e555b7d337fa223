// Installs, builds, and opens Pi with the product loaded. Arguments go to Pi.
import { join } from "node:path";
import { ROOT, run, setUp } from "./tools.mjs";

setUp();
run("node", ["scripts/build.mjs"]);
const pi = join(ROOT, "node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js");
run("node", [pi, "--extension", ROOT, ...process.argv.slice(2)], { cwd: process.env.INIT_CWD ?? process.cwd() });
