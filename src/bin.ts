#!/usr/bin/env node
import { main } from './cli/main.js';

await main(process.argv.slice(2), {
  embed: () => Promise.reject(new Error('The embedded service is not built yet.')),
});
