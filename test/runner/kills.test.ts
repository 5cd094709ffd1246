// Real SIGKILLs of the runner. RELICT_TEST_KILLS=N makes N seeded ones in each mode; RELICT_TEST_SEED picks the series.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { CRASH_POINTS } from '../../src/cli/runner/crash.js';
import { sha } from '../support/workspace.js';
import { inBothModes, PROBED, prices, ROWS } from './fixture.js';

const KILLS = Number(process.env.RELICT_TEST_KILLS ?? 4);
const SEED = process.env.RELICT_TEST_SEED ?? '1';
/** A series shares one workspace, so most of its kills strike a runner that is recovering from the last. */
const KILLS_PER_SERIES = 10;

/** The tests of summaries and of compensation kill at these. */
const OF_OTHER_STAGES = ['extraction-opened', 'extractor-ended', 'summary-verified', 'compensation-ended'];
const AFTER_A_CRASH = ['recovered', 'probed'];
const POINTS = CRASH_POINTS.filter((point) => !OF_OTHER_STAGES.includes(point));
const PER_STAGE = ['attempt-started', 'set-aside', 'command-started', 'command-ended', 'attempt-finished'];
/** The third stage is the one with the effect. */
const FIRST_CRASHES = [
  ...POINTS.filter((point) => !AFTER_A_CRASH.includes(point)),
  ...PER_STAGE.map((point) => `${point}:3`),
];
/** Between the intent and its outcome, only a probe or a person can know. */
const IN_DOUBT = ['effect-begun', 'set-aside:3', 'command-started:3', 'command-ended:3'];

inBothModes((env) => {
  it.each(FIRST_CRASHES)('ends clean, or holds for a true reason, after a kill at %s', async (point) => {
    const folder = prices(env());
    expect((await folder.crashAt(point)).code).toBeNull();
    expect([0, ROWS]).toContain(folder.state().published);
    if (IN_DOUBT.includes(point)) {
      const { notices } = folder.state();
      expect((await folder.json(4, 'resume')).plan.effects).toMatchObject([{ state: 'outcome_ambiguous' }]);
      expect(folder.state().notices).toBe(notices);
      await folder.exits(0, 'resolve', 'notify', notices > 0 ? '--delivered' : '--not-delivered');
    }
    await folder.exits(0, 'resume');
    expect(folder.state()).toEqual({ steps: 'fetch format', published: ROWS, notices: 1 });
  });

  it.each(AFTER_A_CRASH)('ends clean after a second kill, at %s', async (point) => {
    const folder = prices(env(), PROBED);
    await folder.killAt('sent');
    expect((await folder.crashAt(point, 'resume')).code).toBeNull();
    await folder.exits(0, 'resume');
    expect(folder.state()).toEqual({ steps: 'fetch format', published: ROWS, notices: 1 });
  });

  for (let done = 0; done < KILLS; done += KILLS_PER_SERIES) {
    const count = Math.min(KILLS_PER_SERIES, KILLS - done);
    const seed = `${SEED}/${done}`;
    it(`survives ${count} seeded kills (seed ${seed})`, () => series(env(), seed, count), 600_000);
  }
});

/** Each release has a currency of its own, and must be published whole and announced exactly once. */
async function series(env, seed, count) {
  let draws = 0;
  const below = (bound) => Number.parseInt(sha(`${seed}/${draws++}`).slice(0, 8), 16) % bound;
  const folder = prices(env, { probe: 'grep -qxF "$RELICT_PROVIDER_KEY" outbox.log || exit 10', settle_seconds: 0 });
  const moves = [];
  let release = 1;
  const expectSafe = () => {
    const { published, notices } = folder.state();
    expect([0, ROWS], moves.join()).toContain(published);
    expect([release - 1, release], moves.join()).toContain(notices);
    if (notices === release) expect(folder.read('shop/list.csv'), moves.join()).toContain(`${ROWS},coin${release}\n`);
  };
  const expectReleased = ({ code, err }) => {
    expect([code, folder.state().notices], `${moves.join()}\n${err}`).toEqual([0, release]);
    folder.write('currency.txt', `coin${++release}\n`);
  };

  folder.write('currency.txt', `coin${release}\n`);
  for (let kills = 0; kills < count; ) {
    const point = POINTS[below(POINTS.length)];
    const move = below(3) === 0 ? below(150) : `${point}:${PER_STAGE.includes(point) ? 1 + below(2) : 1}`;
    moves.push(move);
    const result = await (typeof move === 'number' ? killAfter(folder, move) : folder.crashAt(move));
    expectSafe();
    if (result.code === null) kills++;
    else expectReleased(result);
  }
  expectReleased(await folder.relict('resume'));
}

/** Kills at no named point: some milliseconds after the runner's first word. */
async function killAfter(folder, ms) {
  const runner = folder.start('run');
  runner.stderr.once('data', () => sleep(ms).then(() => runner.kill('SIGKILL')));
  return runner.done;
}
