// Builds dist/: the command, its worker threads, the client library with its types, and the console.
import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, rmSync } from 'node:fs';
import { basename } from 'node:path';
import { build } from 'esbuild';
import { globSync } from 'tinyglobby';
import { writeLicences } from './licences.mjs';

// These ship as hundreds of small modules. Inlined, they load in milliseconds instead of tenths of a second.
const INLINED = ['drizzle-orm', '@sinclair/typebox', 'canonicalize'];
// Most verbs need the first two, and the last cannot be required.
const INLINED_IN_COMMAND = [...INLINED, 'commander', 'yaml', 'hyparquet'];

const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const allBut = (inlined) => Object.keys(dependencies).filter((name) => !inlined.includes(name));
const common = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  metafile: true,
  logLevel: 'warning',
};
const workers = globSync('src/**/*.worker.ts').map((path) => [basename(path, '.ts'), path]);

rmSync('dist', { recursive: true, force: true });
const built = await Promise.all([
  // One script, so that bin.js can cache its bytecode. What a verb imports lazily is still evaluated lazily.
  build({
    ...common,
    entryPoints: ['src/command.ts'],
    outfile: 'dist/command.cjs',
    format: 'cjs',
    external: allBut(INLINED_IN_COMMAND),
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': 'fileUrl' },
    banner: { js: "'use strict'; const fileUrl = require('node:url').pathToFileURL(__filename).href;" },
  }),
  build({
    ...common,
    entryPoints: { bin: 'src/bin.ts', library: 'src/library.ts', ...Object.fromEntries(workers) },
    outdir: 'dist',
    chunkNames: 'chunks/[name]-[hash]',
    splitting: true,
    format: 'esm',
    external: allBut(INLINED),
  }),
]);
chmodSync('dist/bin.js', 0o755);
writeLicences('dist/LICENSES.txt', ...built.map(({ metafile }) => metafile));

await import('./build-console.mjs');
if (!process.argv.includes('--no-types')) {
  const tsc = ['node_modules/typescript/bin/tsc', '-p', 'scripts/tsconfig.types.json'];
  execFileSync(process.execPath, tsc, { stdio: 'inherit' });
}
