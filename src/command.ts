// The `relict` command, wired together. It is built as one file, which bin.ts loads.
import { main } from './cli/main.js';

export const run = (args: string[]): Promise<void> =>
  main(args, {
    embed: async (db, options) => (await import('./embed.js')).embed(db, options),
    serve: async (settings) => (await import('./serve.js')).serve(settings),
    maintenance: async () => (await import('./maintain.js')).maintenance,
  });
