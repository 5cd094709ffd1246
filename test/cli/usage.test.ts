import { expect, it } from 'vitest';
import { folderOf, manifestOf } from './support.js';

const manifest = manifestOf([{ name: 'write', run: 'echo 1 > one', outputs: [{ path: 'one' }] }]);

it.each([
  [['scan'], 'missing required argument'],
  [['plan', '--colour'], '--colour'],
  [['plna'], 'plna'],
])('refuses %j in JSON when asked for JSON', async (args, cause) => {
  expect(await folderOf({}).json(2, ...args)).toMatchObject({ code: 'usage', detail: expect.stringContaining(cause) });
});

it('leaves a guarded command its own --json', async () => {
  expect((await folderOf({}).exits(2, 'effect', '--', 'tool', '--json')).out).toBe('');
});

it.each([[['--json', '-f', 'm.json']], [['--file=m.json', '--json']]])('takes %j before the verb', async (options) => {
  const { out } = await folderOf({ 'm.json': manifest }).exits(3, ...options, 'plan');
  expect(JSON.parse(out).status).toBe('work_remains');
});
