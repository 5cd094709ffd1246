import { describe, expect, it } from 'vitest';
import { server } from '../support/api.js';
import { gate, project, script, until } from './fixture.js';

const SEND = 'echo "$RELICT_PROVIDER_KEY" >> outbox.log';
const FOUND = '[ -s outbox.log ] || exit 10';
const paying = (run, effect = {}, files = {}, env = {}) =>
  project([{ name: 'pay', run, effect: { kind: 'payment', key: 'order-7', ...effect } }], files, env);
const stateOf = (report) => report.plan.effects[0].state;

describe('an effect', () => {
  it.each([
    ['exits non-zero', `${SEND}; exit 1`, []],
    ['is killed', `${SEND}; kill -9 $$`, []],
    ['times out', `${SEND}; sleep 60`, ['--timeout', '1']],
  ])('whose command %s is ambiguous, and is not repeated', async (_, run, flags) => {
    const folder = paying(run);
    expect(stateOf(await folder.json(1, 'run', ...flags))).toBe('outcome_ambiguous');
    await folder.exits(4, 'resume');
    expect(folder.lines('outbox.log')).toHaveLength(1);
  });

  it('whose program cannot start is not delivered, and is tried again', async () => {
    const folder = paying(['pay-absent']);
    expect(stateOf(await folder.json(1, 'run'))).toBe('not_delivered');
    folder.declare([{ name: 'pay', run: SEND, effect: { kind: 'payment', key: 'order-7' } }]);
    await folder.exits(0, 'resume');
    expect(folder.lines('outbox.log')).toHaveLength(1);
  });

  it('that failed after it landed is settled by its probe in the same run', async () => {
    const folder = paying(`${SEND}; exit 1`, { probe: FOUND });
    await folder.exits(0, 'run');
    expect(folder.lines('outbox.log')).toHaveLength(1);
  });

  it('is not sent again on a probe that finds nothing, unless it declares how long it takes to land', async () => {
    const folder = paying(`${gate('pay')}; ${SEND}`, { probe: FOUND });
    await folder.killAt('pay');
    await folder.exits(4, 'resume');
    expect(folder.exists('outbox.log')).toBe(false);
  });

  it('is probed again after its settling time, and so is seen to land late', async () => {
    const landsLate = '[ -e asked ] || { touch asked; exit 10; }';
    const folder = paying(`${gate('pay')}; ${SEND}`, { probe: landsLate, settle_seconds: 3 });
    await folder.killAt('pay');
    expect((await folder.exits(0, 'resume')).err).toContain('in case it lands late');
    expect(folder.exists('outbox.log')).toBe(false);
  });

  it('is not taken for undelivered while a background child may still send it', async () => {
    const run = `(${gate('child')}; ${SEND}) >/dev/null 2>&1 & exit 1`;
    const folder = paying(run, { probe: FOUND, settle_seconds: 0 }, { 'child.armed': '' });
    expect(stateOf(await folder.json(1, 'run', '--linger', '0'))).toBe('outcome_ambiguous');
    await folder.exits(4, 'resume');
    expect(folder.exists('outbox.log')).toBe(false);
  });

  it('is not probed with the parameters of another day', async () => {
    const effect = { kind: 'payment', key: 'bill-{day}', probe: 'touch probed; exit 10', settle_seconds: 0 };
    const folder = project([{ name: 'pay', run: gate('pay'), effect }], {}, {}, { params: { day: 'mon' } });
    await folder.killAt('pay');
    expect((await folder.exits(4, 'resume', '--set', 'day=tue')).err).toContain('other parameters');
    expect(folder.exists('probed')).toBe(false);
  });

  it('that is idempotent is retried under the same provider key', async () => {
    const folder = paying(`${SEND}; ${gate('pay')}`, { idempotent: true });
    await folder.killAt('pay');
    await folder.exits(0, 'resume');
    const [first, second] = folder.lines('outbox.log');
    expect(second).toBe(first);
  });

  it.each([
    [true, 0, 2],
    [false, 4, 1],
  ])('with idempotent: %s exits %i when its output is lost', async (idempotent, code, sent) => {
    const outputs = [{ path: 'receipt.txt' }];
    const folder = project([
      { name: 'pay', run: `${SEND}; touch receipt.txt`, outputs, effect: { kind: 'payment', idempotent } },
    ]);
    await folder.exits(0, 'run');
    folder.remove('receipt.txt');
    await folder.exits(code, 'run');
    expect([folder.lines('outbox.log').length, new Set(folder.lines('outbox.log')).size]).toEqual([sent, 1]);
  });

  it('is not run again for a lost output once its provider has forgotten the key, as while it waits its turn', async () => {
    const effect = { kind: 'payment', idempotent: { for_seconds: 4 } };
    const folder = project([
      { name: 'slow', run: gate('slow'), fresh: true },
      { name: 'pay', run: `${SEND}; touch receipt.txt`, outputs: [{ path: 'receipt.txt' }], effect },
    ]);
    await folder.exits(0, 'run');
    folder.remove('receipt.txt');
    const runner = await folder.pauseAt('slow');
    await until(
      async () => !(await folder.json(0, 'resolve', 'pay:1', '--pipeline', folder.pipeline)).effect.retry_safe,
    );
    runner.open();
    expect((await runner.done).code).toBe(4);
    expect(folder.lines('outbox.log')).toHaveLength(1);
  });

  it('that is idempotent is not retried once its probe has found it', async () => {
    const folder = paying(`${SEND}; exit 1`, { idempotent: true, probe: 'true' });
    await folder.exits(0, 'run');
    expect(folder.lines('outbox.log')).toHaveLength(1);
  });

  it('that needs an approval is performed by no other command than was approved', async () => {
    const folder = paying(SEND, { approval: true });
    await folder.exits(0, 'approve', 'pay');
    await folder.exits(2, 'stage', 'pay', '--', 'touch', 'other');
    expect(folder.exists('other')).toBe(false);
  });

  it('waits for its approval', async () => {
    const folder = paying(SEND, { approval: true });
    await folder.exits(4, 'run');
    expect(folder.exists('outbox.log')).toBe(false);
    await folder.exits(0, 'approve', 'pay');
    await folder.exits(0, 'resume');
    expect(folder.lines('outbox.log')).toHaveLength(1);
  });

  it('keeps the progress that it had reported when its runner was killed', async () => {
    const folder = paying(`echo "400/1000 rows" > "$RELICT_PROGRESS_FILE"; ${gate('pay')}`);
    await folder.killAt('pay');
    expect(stateOf(await folder.json(4, 'resume'))).toBe('partial_side_effect');
  });
});

describe('compensation', () => {
  const HALF = 'echo 4/10 > "$RELICT_PROGRESS_FILE"; exit 1';
  const files = {
    'undo.sh': script('echo "$RELICT_EFFECT_KEY $RELICT_EFFECT_DONE$RELICT_EFFECT_RESULT" >> undone.log', gate('undo')),
  };
  const UNDO = ['resume', '--compensate', 'order-7'];
  async function halfPaid(env = {}) {
    const folder = paying(HALF, { compensate: './undo.sh' }, files, env);
    expect(stateOf(await folder.json(1, 'run'))).toBe('partial_side_effect');
    return folder;
  }

  it("runs only on an operator's word, and only once", async () => {
    const folder = await halfPaid();
    await folder.exits(4, 'resume');
    expect(folder.exists('undone.log')).toBe(false);
    expect(stateOf(await folder.json(4, ...UNDO))).toBe('compensated');
    await folder.exits(4, ...UNDO);
    expect(folder.lines('undone.log')).toEqual(['order-7 4']);
  });

  it('is given the result of a delivered effect', async () => {
    const folder = paying('echo 12345678901234567890 > "$RELICT_RESULT_FILE"', { compensate: './undo.sh' }, files);
    await folder.exits(0, 'run');
    await folder.exits(4, 'resume', '--compensate', 'pay');
    expect(folder.lines('undone.log')).toEqual(['order-7 12345678901234567890']);
  });

  it('is not repeated after a crash in the middle of it', async () => {
    const folder = await halfPaid();
    await folder.killAt('undo', ...UNDO);
    expect((await folder.exits(4, ...UNDO)).err).toContain('relict resolve undo:order-7:1');
    await folder.exits(0, 'resolve', 'undo:order-7:1', '--delivered');
    expect(stateOf(await folder.json(4, ...UNDO))).toBe('compensated');
    expect(folder.lines('undone.log')).toHaveLength(1);
  });

  it('is recorded, and not repeated, after a crash at its end', async () => {
    const folder = await halfPaid();
    expect((await folder.crashAt('compensation-ended', ...UNDO)).code).toBeNull();
    expect(stateOf(await folder.json(4, ...UNDO))).toBe('compensated');
    expect(folder.lines('undone.log')).toHaveLength(1);
  });

  it('is refused for an effect that may never have happened', async () => {
    const folder = paying('exit 1', { compensate: './undo.sh' }, files);
    await folder.exits(1, 'run');
    expect((await folder.exits(1, ...UNDO)).err).toMatch(/ambiguous/);
    expect(folder.exists('undone.log')).toBe(false);
  });

  it("is refused to a pipeline's token", async () => {
    const service = await server({ token: 'an-operator-token-for-this-test-only' });
    const { token } = await service.grant('nightly-job', 'pipeline');
    const folder = await halfPaid({ RELICT_URL: service.url, RELICT_TOKEN: token });
    expect((await folder.exits(1, ...UNDO)).err).toMatch(/Only an operator/);
    expect(folder.exists('undone.log')).toBe(false);
  });
});
