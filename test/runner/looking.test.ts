import { expect, it } from 'vitest';
import { CLEAN, inBothModes, prices } from './fixture.js';

inBothModes((env) => {
  it('calls a pipeline busy only while its worker lives', async () => {
    const folder = prices(env());
    const runner = await folder.pauseAt('fetch');
    expect((await folder.json(5, 'plan')).abandoned).toEqual([]);
    await folder.exits(5, 'reconcile');
    expect((await folder.exits(0, 'status')).out).toContain(`process ${runner.pid} on `);
    runner.kill('SIGKILL');
    process.kill(runner.script, 'SIGKILL');
    runner.open();
    await runner.done;

    const { out } = await folder.exits(3, 'plan');
    expect(out).toContain('Interrupted, with no process left: fetch.');
    expect(out).toMatch(/Next: relict resume\n$/);
    expect((await folder.json(3, 'resume', '--dry-run')).abandoned).toEqual(['fetch']);
    const { plan } = await folder.json(3, 'reconcile');
    expect(plan.artifacts.find(({ stage }) => stage === 'fetch').production.reason).toBe('short');
    await folder.exits(0, 'resume');
    expect(folder.state()).toEqual({ ...CLEAN, steps: 'fetch fetch format' });
  });

  it('takes no word that an effect did not happen while its orphaned script may still send it', async () => {
    const folder = prices(env());
    const runner = await folder.pauseAt('unsent');
    runner.kill('SIGKILL');
    expect((await folder.exits(1, 'resolve', 'notify', '--not-delivered')).err).toContain(`${runner.script}`);
    runner.open();
    await runner.done;
    await folder.exits(4, 'resume');
    expect(folder.state()).toEqual(CLEAN);
  });

  it('asks for a person when the dead worker had begun an effect', async () => {
    const folder = prices(env());
    await folder.killAt('sent');
    await folder.exits(4, 'plan');
    expect((await folder.json(4, 'reconcile')).plan.effects).toMatchObject([{ state: 'outcome_ambiguous' }]);
    expect(folder.state()).toEqual(CLEAN);
  });
});

it('leaves the interrupted try of an idempotent effect to a resume', async () => {
  const folder = prices({}, { idempotent: true });
  await folder.killAt('sent');
  expect((await folder.json(3, 'plan')).abandoned).toEqual(['notify']);
});
