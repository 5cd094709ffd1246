// Builds dist/: the command, its worker threads, the client library with its types, and the console.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { basename } from 'node:path';
import { build } from 'esbuild';
import { globSync } from 'tinyglobby';

// These ship as hundreds of small modules. Inlined, they cost a verb milliseconds instead of tenths of a second.
const INLINED = ['drizzle-orm', '@sinclair/typebox', 'canonicalize'];

const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const workers = globSync('src/**/*.worker.ts').map((path) => [basename(path, '.ts'), path]);
const entries = [['bin', 'src/bin.ts'], ['library', 'src/library.ts'], ...workers];

rmSync('dist', { recursive: true, force: true });
await build({
  entryPoints: Object.fromEntries(entries.filter(([, path]) => existsSync(path))),
  outdir: 'dist',
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  external: Object.keys(dependencies).filter((name) => !INLINED.includes(name)),
  logLevel: 'warning',
});
chmodSync('dist/bin.js', 0o755);

if (existsSync('scripts/build-console.mjs')) await import('./build-console.mjs');
if (existsSync('src/library.ts') && !process.argv.includes('--no-types')) {
  execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '-p', 'scripts/tsconfig.types.json'], {
    stdio: 'inherit',
  });
}
