// The one benchmark command: the library's throughput, then everything that a user calls.
import { run, setUp } from "../scripts/tools.mjs";

setUp();
run("cargo", ["bench", "--locked", "--bench", "throughput", "--", "--quiet"]);
run("node", ["scripts/build.mjs"]);
run("node", ["benches/interfaces.mjs", ...process.argv.slice(2)]);
