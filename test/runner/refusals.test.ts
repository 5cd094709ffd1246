import { expect, it } from 'vitest';
import { gate, project } from './fixture.js';

it('says why an output cannot be read', async () => {
  const folder = project([{ name: 'build', run: 'mkdir pages', outputs: [{ path: 'pages' }] }]);
  expect((await folder.exits(1, 'run')).err).toContain('pages: It is a folder, not a file.');
});

it('gives the way out when a stage makes the revoked bytes again', async () => {
  const folder = project([{ name: 'write', run: 'echo 1 > one', outputs: [{ path: 'one' }] }]);
  await folder.exits(0, 'run');
  await folder.exits(0, 'revoke', 'one');
  expect((await folder.exits(1, 'run')).err).toContain('or accept them');
  await folder.exits(0, 'accept', 'one');
  await folder.exits(0, 'resume');
});

it('warns that a misspelt guard gets none of the checks in the manifest', async () => {
  const folder = project([{ name: 'export', outputs: [{ path: 'rows.csv' }] }]);
  expect((await folder.exits(0, 'stage', 'exprot', '--', 'true')).err).toMatch(/warning: .* Did you mean "export"/);
});

it.each([{ day: 'mon' }, {}])(
  'does not resume without the --set of the unfinished run, given params %j',
  async (params) => {
    const stages = [{ name: 'write', run: `${gate('write')}; echo {day} >> days.log` }];
    const folder = project(stages, {}, {}, { params });
    await folder.killAt('write', 'run', '--set', 'day=tue');
    expect((await folder.exits(2, 'resume')).err).toContain('"relict resume --set day=tue"');
    await folder.exits(0, 'resume', '--set', 'day=tue');
    expect(folder.lines('days.log')).toEqual(['tue']);
  },
);

it('does not resume without a --set that only says where a file is delivered', async () => {
  const outputs = [{ path: 'a', deliver: [{ destination: 'shop', key: '{channel}/a' }] }];
  const folder = project([{ name: 'write', run: 'echo 1 > a', outputs }], {}, {}, { params: { channel: 'live' } });
  await folder.crashAt('attempt-finished', 'run', '--set', 'channel=draft');
  expect((await folder.exits(2, 'resume')).err).toContain('--set channel=draft');
  expect(folder.exists('shop/live')).toBe(false);
});

it('reports once that a summary ran out of tries', async () => {
  const summary = { schema: { type: 'object' }, extract: 'echo prose', watch: { logs: ['work.log'] } };
  const folder = project([{ name: 'fix', run: 'echo chat > "$RELICT_SESSION_FILE"; echo 1 > work.log', summary }]);
  expect((await folder.json(4, 'run')).held).toMatchObject([{ stage: 'fix' }]);
});

it('takes no word that a worker is gone while it can be seen at work', async () => {
  const folder = project([{ name: 'send', run: gate('send'), effect: { kind: 'message' } }]);
  const runner = await folder.pauseAt('send');
  expect((await folder.exits(1, 'resolve', 'send', '--stopped')).err).toContain(`pid ${runner.pid}`);
  runner.open();
  expect((await runner.done).code).toBe(0);
});

it('takes no word that a failed effect did not happen while its background child may still send it', async () => {
  const run = `(${gate('late')}) > /dev/null 2>&1 & until [ -e late.waiting ]; do sleep 0.02; done; exit 1`;
  const folder = project([{ name: 'send', run, effect: { kind: 'message' } }], { 'late.armed': '' });
  await folder.exits(1, 'run', '--linger', '0');
  expect((await folder.exits(1, 'resolve', 'send', '--not-delivered')).err).toContain('still');
});
