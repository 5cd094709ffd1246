// Plays seeded histories against the real service. A failure is played again to tell its story.
import { openStore } from '../../../src/store/open.js';
import { playHistory } from './history.js';
import { lineOf } from './story.js';
import { World } from './world.js';

/** Opening a store costs more than a history, so this many pipelines share one. */
const HISTORIES_PER_STORE = 100;

async function withStore(use) {
  const clock = { now: 0 };
  const store = await openStore(':memory:', { now: () => clock.now });
  return use({ store, clock }).finally(() => store.close());
}

/** All that happens under one seed, line by line. */
export function storyOf(seed) {
  return withStore(async (setting) => {
    const lines = [];
    const tell = (event, reply) => event.route !== 'listRuns' && lines.push(`${world.moves}. ${lineOf(event, reply)}`);
    const world = new World(seed, { ...setting, tell, faults: {} });
    lines.push(`Seed ${seed}`, ...world.design.stages.map((stage) => JSON.stringify(stage)));
    await playHistory(world).catch((error) => lines.push(`BROKEN ${error.promise ? error.message : error.stack}`));
    return lines.join('\n');
  });
}

/** Plays `count` seeds from `first`, or until `failuresMax` have failed. `progress` hears the totals now and then. */
export async function simulate({ first = 1, count, failuresMax = 1, progress = undefined, signal = undefined }) {
  const totals = { histories: 0, requests: 0, effects: 0, faults: {}, failures: [] };
  const isOver = () => totals.histories >= count || totals.failures.length >= failuresMax || signal?.aborted;
  while (!isOver()) {
    await withStore(async (setting) => {
      for (let shared = 0; shared < HISTORIES_PER_STORE && !isOver(); shared++) {
        const seed = first + totals.histories++;
        const world = new World(seed, { ...setting, faults: totals.faults });
        await playHistory(world).catch(({ promise, message }) => totals.failures.push({ seed, promise, message }));
        totals.requests += world.network.requests;
        totals.effects += world.provider.landings.length;
      }
    });
    progress?.(totals);
  }
  return totals;
}
