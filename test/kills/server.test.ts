import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { server } from '../support/api.js';
import { Dice } from '../support/dice.js';
import { workspace } from '../support/workspace.js';
import { Load } from './load.js';

const KILLS = Number(process.env.RELICT_TEST_KILLS ?? 4);
const SEED = process.env.RELICT_TEST_SEED ?? '1';
/** Bounds a hang on a busy machine. */
const ROUND_MAX_MS = 60_000;

it(
  'loses no acknowledged write to kill -9 under load, and never says proceed twice',
  async () => {
    expect(KILLS, 'RELICT_TEST_KILLS').toBeGreaterThan(0);
    const relict = await server();
    const positions = new Map();
    const totals = { kills: 0, acknowledged: 0, severed: 0 };

    for (; totals.kills < KILLS; totals.kills++) {
      const run = `seed-${SEED}-kill-${totals.kills}`;
      const dice = new Dice(run);
      // After so many acknowledgements: at once, when the last is least likely to be on disk, or a little later.
      const [fatal, delayMs] = [1 + dice.below(40), dice.pick([0, 0, 1, 2, 5, 10])];
      let killed;
      const load = new Load(relict.url, run, dice, (count) => {
        if (count === fatal) killed = delayMs === 0 ? relict.kill() : sleep(delayMs).then(relict.kill);
      });
      await load.work();
      expect(await killed, run).toBe('SIGKILL');
      await relict.restart();
      positions.set(run, await load.verify());
      totals.acknowledged += load.checks.length;
      totals.severed += load.severed;
      if (totals.kills % 50 === 49) console.log(JSON.stringify({ ...totals, kills: totals.kills + 1 }));
    }

    // No later kill took back what an earlier one had left, and the state still equals a rebuild from the events.
    for (const [run, position] of positions) {
      expect((await relict.ok('GET', `/runs/${run}`)).position, run).toBeGreaterThanOrEqual(position);
    }
    await relict.stop();
    const doctor = await workspace().relict('doctor', '--db', relict.db);
    expect(doctor.code, doctor.out + doctor.err).toBe(0);
    expect(totals.severed).toBeGreaterThan(0);
  },
  (KILLS + 1) * ROUND_MAX_MS,
);
