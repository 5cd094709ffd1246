// Bundles the simulator with the service, which then runs several times faster than through the test runner.
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Replaces one passage of one source file as it is read. The file itself is never touched. */
const mutating = ({ file, from, to }) => ({
  name: 'mutation',
  setup(bundler) {
    const parts = readFileSync(join(ROOT, file), 'utf8').split(from);
    if (parts.length !== 2) throw new Error(`${file} has ${parts.length - 1} places that read: ${from}`);
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) =>
      path === join(ROOT, file) ? { contents: parts.join(to), loader: 'ts' } : undefined,
    );
  },
});

/** Swaps two imports that cost much and decide nothing for their namesakes in ./stand-ins. */
const standIns = {
  name: 'stand-ins',
  setup(bundler) {
    const standIn = (name) => () => ({ path: join(ROOT, 'test/simulation/stand-ins', name) });
    bundler.onResolve({ filter: /^\.\/lane\.js$/ }, standIn('lane.ts'));
    bundler.onResolve({ filter: /^node:zlib$/ }, standIn('zlib.ts'));
  },
};

/** Gives the exports of model/simulate.ts, with one rule broken if a `mutation` is given. */
export async function loadSimulator(mutation) {
  // Inside the package, where the service finds its migrations and dependencies.
  mkdirSync(join(ROOT, '.relict'), { recursive: true });
  const folder = mkdtempSync(join(ROOT, '.relict', 'simulator-'));
  const outfile = join(folder, 'simulate.mjs');
  try {
    await build({
      entryPoints: [join(ROOT, 'test/simulation/model/simulate.ts')],
      outfile,
      bundle: true,
      format: 'esm',
      platform: 'node',
      external: ['better-sqlite3', 'pg'],
      plugins: mutation ? [standIns, mutating(mutation)] : [standIns],
      logLevel: 'silent',
    });
    return await import(pathToFileURL(outfile).href);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
