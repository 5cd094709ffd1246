import { beforeAll, describe, expect, it } from 'vitest';
import { loadSimulator } from './bundle.mjs';
import { MUTATIONS } from './mutations.js';

const QUICK_HISTORIES = 250;
const SEARCHED_HISTORIES_MAX = 2000;
const SOME_FAULTS = [
  'clock: jumps back',
  'effect: slow',
  'file: swapped',
  'folder: a member is swapped',
  'ledger: old snapshots dropped',
  'ledger: restored, forgetting an effect',
  'request: late',
  'summary: the agent sends its message again',
];

describe('the rules as they are', () => {
  let simulator;
  beforeAll(async () => {
    simulator = await loadSimulator();
  });

  it('keep every promise under faults, and commit once the faults stop', async () => {
    const { failures, histories, faults } = await simulator.simulate({ count: QUICK_HISTORIES });
    for (const { seed } of failures) expect.fail(await simulator.storyOf(seed));
    expect(histories).toBe(QUICK_HISTORIES);
    expect(Object.keys(faults)).toEqual(expect.arrayContaining(SOME_FAULTS));
  });

  it('give one history for one seed', async () => {
    const story = await simulator.storyOf(7);
    expect(story).toContain('commitRun');
    expect(await simulator.storyOf(7)).toBe(story);
  });
});

describe('the simulator notices when', () => {
  it.each(Object.entries(MUTATIONS))('%s', async (_, mutation) => {
    const { simulate, storyOf } = await loadSimulator(mutation);
    const { failures } = await simulate({ first: mutation.seed, count: SEARCHED_HISTORIES_MAX });
    expect(failures).toMatchObject([{ promise: mutation.promise }]);
    expect(await storyOf(failures[0].seed)).toContain(`BROKEN ${failures[0].message.split('\n')[0]}`);
  });
});
