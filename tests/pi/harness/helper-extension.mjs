// Gives tests over RPC what the TUI has as built-in commands.
export default function (pi) {
  pi.registerCommand("test-reload", { handler: (_args, ctx) => ctx.reload() });
  pi.registerCommand("test-tree", { handler: (id, ctx) => ctx.navigateTree(id) });
  pi.registerCommand("test-add-tool", { handler: () => pi.setActiveTools([...pi.getActiveTools(), "ls"]) });
}
