// Plays seeded histories against the real service. A failure is played again to tell its story.
import { playHistory } from './history.js';
import { Ledger } from './ledger.js';
import { shapesOf } from './pipeline.js';
import { lineOf } from './story.js';
import { World } from './world.js';

async function withLedger(use) {
  const ledger = await Ledger.open();
  return use(ledger).finally(() => ledger.store.close());
}

const play = (world) => world.ledger.lend(world.clock, () => playHistory(world));

/** All that happens under one seed, line by line. */
export function storyOf(seed) {
  return withLedger(async (ledger) => {
    const lines = [];
    const tell = (event, reply) => event.route !== 'listRuns' && lines.push(`${world.moves}. ${lineOf(event, reply)}`);
    const world = new World(seed, { ledger, tell });
    lines.push(`Seed ${seed}`, ...world.design.stages.map((stage) => JSON.stringify(stage)));
    await play(world).catch((error) => lines.push(`BROKEN ${error.promise ? error.message : error.stack}`));
    return lines.join('\n');
  });
}

function countOnce(tally, names) {
  for (const name of new Set(names)) tally[name] = (tally[name] ?? 0) + 1;
}

/** `shapes`, `kinds` and `faults` count the histories that had each at least once. */
function add(totals, { network, provider, design, faults }) {
  totals.requests += network.requests;
  totals.effects += provider.landings.length;
  countOnce(totals.shapes, shapesOf(design));
  countOnce(
    totals.kinds,
    Array.from(faults, (name) => name.split(':')[0]),
  );
  countOnce(totals.faults, faults);
}

const sorted = (tally) => Object.fromEntries(Object.entries(tally).sort());

/** Plays `count` seeds from `first`, or until `failuresMax` have failed. `progress` hears the totals after each. */
export function simulate({ first = 1, count, failuresMax = 1, progress = undefined, signal = undefined }) {
  return withLedger(async (ledger) => {
    const totals = { histories: 0, requests: 0, effects: 0, shapes: {}, kinds: {}, faults: {}, failures: [] };
    while (totals.histories < count && totals.failures.length < failuresMax && !signal?.aborted) {
      const seed = first + totals.histories++;
      const world = new World(seed, { ledger });
      await play(world).catch(({ promise, message }) => totals.failures.push({ seed, promise, message }));
      add(totals, world);
      progress?.(totals);
    }
    return { ...totals, shapes: sorted(totals.shapes), kinds: sorted(totals.kinds), faults: sorted(totals.faults) };
  });
}
