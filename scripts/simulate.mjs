// The simulator's long mode. Shards are disjoint ranges of seeds: --first 1 --count 50000, --first 50001 --count 50000.
import { parseArgs } from 'node:util';
import { loadSimulator } from '../test/simulation/bundle.mjs';

const USAGE = 'Usage: node scripts/simulate.mjs [--first SEED] [--count N] [--failures N] | --story SEED';
const PROGRESS_HISTORIES = 500;

function readOptions() {
  const options = Object.fromEntries(['first', 'count', 'failures', 'story'].map((name) => [name, { type: 'string' }]));
  return Object.fromEntries(
    Object.entries(parseArgs({ options }).values).map(([name, text]) => {
      if (!/^[1-9]\d{0,14}$/.test(text)) throw new Error(`--${name} takes a whole number from 1, not "${text}".`);
      return [name, Number(text)];
    }),
  );
}

let options;
try {
  options = readOptions();
} catch (error) {
  console.error(`${error.message}\n${USAGE}`);
  process.exit(2);
}
const { first = 1, count = 100_000, failures: failuresMax = 1, story } = options;
const { simulate, storyOf } = await loadSimulator();

if (story) console.log(await storyOf(story));
else {
  const progress = ({ histories, failures }) => {
    const seeds = failures.map(({ seed }) => seed).join(', ') || 'none';
    if (histories % PROGRESS_HISTORIES === 0) console.error(`${histories} histories. Failed: ${seeds}`);
  };
  // Told to stop, it reports the histories that it has played.
  const stop = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => stop.abort());
  const totals = await simulate({ first, count, failuresMax, progress, signal: stop.signal });
  const { user, system } = process.cpuUsage();
  console.log(JSON.stringify({ first, ...totals, cpu_seconds: Math.round((user + system) / 1e6) }, null, 2));
  if (totals.failures.length > 0) {
    console.error(await storyOf(totals.failures[0].seed));
    process.exitCode = 1;
  }
}
