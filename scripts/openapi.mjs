// Writes openapi/openapi.json, and fails if it breaks the baseline of format 1. `--baseline` rewrites that baseline.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { buildSync } from 'esbuild';
import { BASELINE_FILE, breakingChanges, promisesOf } from './openapi/breaking.mjs';

// Node 20 cannot import TypeScript. In dist/, the bundle finds the packages and the service's worker threads.
const outfile = resolve('dist/openapi.mjs');
const entryPoints = ['scripts/openapi/generate.ts'];
buildSync({ entryPoints, outfile, bundle: true, format: 'esm', platform: 'node', packages: 'external' });
const { generate } = await import(pathToFileURL(outfile)).finally(() => rmSync(outfile));

const document = await generate();
writeFileSync('openapi/openapi.json', `${JSON.stringify(document, null, 2)}\n`);
if (process.argv.includes('--baseline')) writeFileSync(BASELINE_FILE, `${JSON.stringify(promisesOf(document))}\n`);

for (const change of breakingChanges(JSON.parse(readFileSync(BASELINE_FILE, 'utf8')), document)) {
  console.error(`Breaking change: ${change}`);
  process.exitCode = 1;
}
