// Loads the product, and writes down how long Pi waits for each of its hooks, commands and tools.
import { appendFileSync } from "node:fs";
import product from "../extension/index.ts";

const timed =
  (name, work) =>
  async (...args) => {
    const start = performance.now();
    try {
      return await work(...args);
    } finally {
      appendFileSync(process.env.TIMINGS, `${JSON.stringify([name(...args), performance.now() - start])}\n`);
    }
  };

export default (pi) =>
  product({
    ...pi,
    on: (event, handler) =>
      pi.on(
        event,
        timed(() => event, handler),
      ),
    registerTool: (tool) =>
      pi.registerTool({
        ...tool,
        execute: timed((_id, { pattern }) => (pattern ? "expand, search" : "expand"), tool.execute),
      }),
    registerCommand: (name, command) =>
      pi.registerCommand(name, { ...command, handler: timed((typed) => `/${name} ${typed}`.trim(), command.handler) }),
  });
