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

it('takes a path as the plan prints it from outside the workspace, unless it names another file', async () => {
  const { exits, json, write } = folderOf({ 'job/relict.json': manifest, 'job/one': '1\n' });
  expect((await json(0, 'accept', 'one', '-f', 'job/relict.json')).rulings).toMatchObject([{ path: 'one' }]);
  write('one', 'another file');
  expect((await exits(1, 'revoke', 'one', '-f', 'job/relict.json')).err).toContain('Did you mean "job/one"?');
});

it('keeps its exit code, and prints no stack, when its reader has gone', async () => {
  const child = folderOf({ 'relict.json': manifest }).start('plan');
  child.stdout.destroy();
  expect(await child.done).toMatchObject({ code: 3, err: '' });
});

it('keeps a new ledger out of git, whichever verb creates it', async () => {
  const { exits, read } = folderOf({ 'relict.json': manifest });
  await exits(3, 'reconcile');
  expect(read('.relict/.gitignore')).toBe('*\n');
});
