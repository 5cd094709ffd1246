#!/usr/bin/env node
import { main } from './cli/main.js';

await main(process.argv.slice(2), {
  embed: async (db, options) => (await import('./embed.js')).embed(db, options),
  serve: async (settings) => (await import('./serve.js')).serve(settings),
  maintenance: async () => (await import('./maintain.js')).maintenance,
});
