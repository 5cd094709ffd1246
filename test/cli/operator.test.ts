import { describe, expect, it } from 'vitest';
import { folderOf, project, remote } from './support.js';

const SECRET = 'an-operators-secret-for-this-test';

/** A worker has begun each effect, and failed without a word. */
async function ambiguous(...keys) {
  const setup = await remote([{ name: 'pay' }]);
  const { id: attempt } = await setup.start('pay');
  for (const key of keys) await setup.run.post('/effects', { key, attempt, kind: 'payment', payload: {} });
  await setup.run.post(`/attempts/${attempt}/finish`, { outcome: 'failed', files: [] });
  return { ...setup, attempt };
}

describe('resolve', () => {
  it('shows the evidence and the choices, and settles only when told how', async () => {
    const { desk, run } = await ambiguous('invoice/7');
    const { out } = await desk.exits(0, 'resolve', 'pay');
    expect(out).toMatch(/outcome ambiguous[\s\S]*relict resolve invoice\/7 --not-delivered/);
    await desk.exits(0, 'resolve', 'pay', '--delivered', '--reason', 'on the statement', '--result', '{"id":1}');
    expect(await run.get('/effects/invoice%2F7')).toMatchObject({
      state: 'delivered',
      result: { id: 1 },
      evidence: [{ source: 'operator', proof: 'on the statement' }],
    });
  });

  it("never guesses which of a stage's effects is meant", async () => {
    const { desk } = await ambiguous('first', 'second');
    expect((await desk.exits(2, 'resolve', 'pay', '--delivered')).err).toMatch(/several open effects/);
    expect((await desk.exits(1, 'resolve', 'secnd', '--delivered')).err).toContain('Did you mean "second"?');
    expect((await desk.json(0, 'resolve', 'first', '--not-delivered')).effect.state).toBe('not_delivered');
    expect((await desk.json(0, 'resolve', 'pay', '--delivered')).effect.key).toBe('second');
  });

  it.each([
    [['pay', '--delivered', '--not-delivered'], 'cannot be used with'],
    [['--delivered'], 'Name the stage'],
    [['pay', '--delivered', '--done', '4'], 'goes with --partial'],
    [['pay', '--partial', '--done', '4', '--total', '3'], 'more than'],
    [['pay', '--delivered', '--result', '{'], 'Give JSON'],
  ])('refuses %j as wrong usage', async (args, cause) => {
    expect((await folderOf({}).exits(2, 'resolve', ...args)).err).toContain(cause);
  });

  it('frees the stage of a lost host, and proves a finished worker stopped', async () => {
    const { desk, start, attempt } = await ambiguous('first');
    const finished = await desk.json(0, 'resolve', 'first', '--stopped');
    expect(finished.attempt).toMatchObject({ id: attempt, stopped: {} });
    const lost = await start('pay');
    expect((await desk.exits(0, 'status')).out).toContain('host-9');
    await desk.exits(0, 'resolve', 'pay', '--stopped', '--reason', 'the host is gone');
    expect((await start('pay')).fence).toBeGreaterThan(lost.fence);
  });

  it.each([
    ['--accept', 'accepted'],
    ['--restart', 'restarted'],
  ])('settles an extraction with %s', async (flag, status) => {
    const { desk, run } = await remote([{ name: 'agent' }]);
    await run.post('/extractions', { stage: 'agent', schema: { type: 'object' }, before: [] });
    expect((await desk.exits(0, 'resolve', 'agent')).out).toContain(`relict resolve agent ${flag}`);
    expect((await desk.json(0, 'resolve', 'agent', flag)).extraction.status).toBe(status);
    expect((await desk.exits(1, 'resolve', 'agent', flag)).err).toContain('no unsettled extraction');
  });

  it('settles an effect that only a preview has presumed', async () => {
    const outputs = [{ path: 'a.json', checks: [{ property: 'intact' }] }];
    const stages = [
      { name: 'make', outputs },
      { name: 'tell', needs: ['make'], effect: { kind: 'message' } },
    ];
    const { exits } = project(stages, { 'a.json': '{}' });
    expect((await exits(4, 'plan')).out).toContain('Next: relict resolve tell:1');
    await exits(0, 'resolve', 'tell:1', '--delivered');
    await exits(0, 'plan');
  });
});

it('resolve --restore-reviewed ends the doubt that a restore casts on new effects', async () => {
  const { exits, json, write, read } = project(
    [{ name: 'tell', run: 'echo sent >> log', inputs: ['day'], effect: { kind: 'message' } }],
    { day: 'mon' },
  );
  await exits(0, 'run');
  expect((await exits(0, 'resolve', '--restore-reviewed')).out).toContain('no restore that awaits review');
  await exits(0, 'backup', 'copy.db');
  await exits(0, 'restore', 'copy.db');
  write('day', 'tue');
  await exits(4, 'plan');
  expect((await json(0, 'resolve', '--restore-reviewed')).pipeline.restored_at).toBeUndefined();
  await exits(0, 'run');
  expect(read('log')).toBe('sent\nsent\n');
});

it('resolve --delivered settles a re-armed effect that was then done by hand', async () => {
  const { exits, json, read } = project([{ name: 'tell', run: 'echo sent >> log', effect: { kind: 'message' } }]);
  await exits(0, 'run');
  await exits(0, 'approve', 'tell', '--rearm');
  expect((await json(0, 'resolve', 'tell', '--delivered')).effect).toMatchObject({ state: 'delivered', try: 2 });
  await exits(0, 'run');
  expect(read('log')).toBe('sent\n');
});

describe('approve', () => {
  async function requested() {
    const setup = await remote([{ name: 'pay' }], { token: SECRET });
    const worker = await setup.service.grant('worker', 'pipeline');
    const { id: attempt } = await worker.ok('POST', `${setup.run.base}/attempts`, {
      stage: 'pay',
      worker: 'w',
      files: [],
    });
    const request = { key: 'k', attempt, kind: 'payment', approval: true, target: 'main', summary: 'Pay Acme' };
    const ask = (cents) => worker.ok('POST', `${setup.run.base}/effects`, { ...request, payload: { cents } });
    return { ...setup, worker, ask, digest: (await ask(100)).effect.payload_digest };
  }

  it('prints what it authorises, refuses a payload that was not seen, and shows the drift', async () => {
    const { desk, ask, digest } = await requested();
    const { out } = await desk.exits(0, 'approve', 'pay', '--payload-digest', digest.slice(0, 8).toUpperCase());
    for (const part of [digest, 'Pay Acme', 'main', 'worker']) expect(out).toContain(part);

    expect((await ask(999)).decision).toBe('hold');
    expect((await desk.exits(1, 'approve', 'k', '--payload-digest', digest)).err).toContain('Nothing was decided');
    expect((await desk.exits(0, 'approve', 'k', '--show')).out).toContain('payload.cents');
    expect((await ask(999)).decision).toBe('hold');
    expect((await desk.exits(0, 'approve', 'k')).out).toContain('Changed since the last approval: payload.cents');
    expect((await ask(999)).decision).toBe('proceed');
  });

  it('denies, and lets an approval expire', async () => {
    const { desk, ask, service } = await requested();
    await desk.exits(0, 'approve', 'k', '--deny');
    expect((await ask(100)).reason).toBe('approval_denied');
    await desk.exits(0, 'approve', 'k', '--expires', '0.25m');
    service.clock.advance(16);
    expect((await ask(100)).reason).toBe('approval_expired');
  });

  it("is refused with a pipeline's token", async () => {
    const { desk, worker } = await requested();
    desk.env.RELICT_TOKEN = worker.token;
    expect((await desk.json(1, 'approve', 'k')).code).toBe('forbidden');
  });
});

describe('freeze and cancel', () => {
  it('stop new attempts until every freeze is lifted', async () => {
    const { desk, run, start } = await remote([{ name: 'a' }]);
    await desk.exits(0, 'freeze', '--pipeline', 'nightly');
    await desk.exits(0, 'freeze', '--run', run.id);
    expect((await desk.exits(0, 'freeze', '--run', run.id, '--lift')).out).toContain('is frozen too');
    await expect(start('a')).rejects.toThrow('frozen');
    await desk.exits(0, 'freeze', '--lift');
    await start('a');
  });

  it('need only the name from the manifest, as do status and the control pack', async () => {
    const { exits, write, read } = project([{ name: 'read', run: 'exit 1', recipe: '{day}' }]);
    await exits(1, 'run', '--set', 'day=mon');
    write('relict.json', read('relict.json').replace('"run"', '"rnu"'));
    for (const verb of ['status', 'control-pack', 'freeze', 'cancel']) await exits(0, verb);
  });

  it('never report success for a misspelt pipeline, or pick one of several', async () => {
    const { desk, run, service } = await remote([{ name: 'a' }]);
    await service.run({ pipeline: 'weekly', stages: [{ name: 'a' }] });
    expect((await desk.exits(1, 'freeze', '--pipeline', 'nigthly')).err).toContain('Did you mean "nightly"?');
    expect((await desk.exits(2, 'cancel')).err).toContain('nightly, weekly');
    desk.env.RELICT_PIPELINE = 'nightly';
    await desk.exits(0, 'cancel', '--reason', 'wrong day');
    expect(await run.get()).toMatchObject({ status: 'cancelled', cancelled: { reason: 'wrong day' } });
  });

  it.each(['cancel', 'freeze', 'status', 'control-pack'])('%s leaves no ledger in the wrong folder', async (verb) => {
    const { exits, tree } = folderOf({});
    expect((await exits(1, verb)).err).toContain('There is no ledger here');
    expect(tree()).toEqual([]);
  });
});

describe('status', () => {
  it('puts what needs a person first', async () => {
    const { desk, run } = await ambiguous('invoice-7');
    const { out } = await desk.exits(0, 'status');
    expect(out).toMatch(new RegExp(`^Needs a person[\\s\\S]*invoice-7[\\s\\S]*${run.id}[\\s\\S]*Repairs: 0 repaired`));
  });

  it('watches changes, and says when the server has gone', async () => {
    const { desk, run, service } = await remote([{ name: 'a' }]);
    desk.env.RELICT_RETRY_SECONDS = '0';
    const { output } = desk.start('status', '--watch', '--interval', '0.1', '--json');
    const shows = (text) => expect.poll(() => output.out, { timeout: 20_000 }).toContain(text);
    await shows('"status":"running"');
    await run.post('/cancel', { reason: 'enough' });
    await shows('"status":"cancelled"');
    await service.close();
    await shows('"code":"unreachable"');
  });
});
