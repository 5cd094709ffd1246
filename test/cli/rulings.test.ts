import { expect, it } from 'vitest';
import { sha } from '../support/workspace.js';
import { folderOf, manifestOf, project, remote, rows, table, verdicts } from './support.js';

const stages = [
  { name: 'write', outputs: [{ path: 'out/notes.txt' }, table('out/a.csv')] },
  { name: 'announce', needs: ['write'], effect: { kind: 'message' } },
];

it('accept ends a hold, by a path from the current folder, and warns of the effect downstream', async () => {
  const { exits } = folderOf({ 'etl/m.json': manifestOf(stages), 'etl/out/notes.txt': 'x', 'etl/out/a.csv': rows(3) });
  const { out } = await exits(0, 'accept', 'etl/out/notes.txt', '-f', 'etl/m.json');
  expect(out).toContain('That can repeat a side effect: announce (message).');
  expect(out).toMatch(/out\/notes\.txt +keep: receipt match/);
});

it('revoke and redo make whole files due again', async () => {
  const { json } = project([stages[0]], { 'out/notes.txt': 'by hand\n', 'out/a.csv': rows(3) });
  await json(0, 'accept', 'out/notes.txt', 'out/a.csv');
  const { plan } = await json(0, 'revoke', 'out/a.csv', '--reason', 'wrong rate');
  expect(verdicts(plan)).toEqual({ 'out/notes.txt': 'keep:receipt_match', 'out/a.csv': 'produce:revoked' });
  expect(plan.artifacts[1].production.evidence.ruling).toBe('wrong rate');
  expect(verdicts((await json(0, 'redo', 'write')).plan)['out/notes.txt']).toBe('produce:redo');
});

it('refuses by cause, and records nothing', async () => {
  const outputs = [{ path: 'notes.txt' }, table('short.csv'), table('gone.csv'), { path: 'pages/' }];
  const { exits, json } = project([{ name: 'write', outputs }], {
    'notes.txt': 'x',
    'short.csv': rows(1),
    'pages/a': '',
  });
  for (const [code, args, cause] of [
    [1, ['notes.txt', 'short.csv'], 'fails a check (rows 1, expected 3)'],
    [1, ['gone.csv'], 'no known bytes'],
    [1, ['pages/a'], 'Name the folder: "pages"'],
    [1, ['note.txt'], 'Did you mean "notes.txt"?'],
    [2, ['notes.txt', '--sha256', sha('what I read')], `holds the bytes ${sha('x')}`],
  ]) {
    expect((await exits(code, 'accept', ...args)).err).toContain(cause);
  }
  expect((await json(0, 'status')).runs).toEqual([]);
});

it('works without a manifest, on the bytes that the latest snapshot saw', async () => {
  const { run, desk } = await remote([{ name: 'write', outputs: [{ path: 'notes.txt' }] }]);
  const seen = [{ path: 'notes.txt', size: 1, sha256: sha('x') }];
  expect((await desk.exits(1, 'accept', 'notes.txt', '--run', run.id)).err).toContain('has no snapshot');
  await run.plan(seen);
  expect((await desk.exits(0, 'explain', 'notes.txt', '--run', run.id)).out).toContain(
    `accept notes.txt --run ${run.id}`,
  );
  await desk.exits(0, 'accept', 'notes.txt', '--pipeline', 'nightly');
  expect(verdicts(await run.plan(seen))).toEqual({ 'notes.txt': 'keep:receipt_match' });
  expect(desk.tree()).toEqual([]);
});

it('explains and redoes every item of a foreach stage by its name', async () => {
  const { json } = project([{ name: 'cut', foreach: ['a', 'b'] }, { name: 'cutlery' }]);
  expect((await json(0, 'explain', 'cut')).stages.map(({ name }) => name)).toEqual(['cut@a', 'cut@b']);
  expect((await json(0, 'redo', 'cut')).rulings.map(({ stage }) => stage)).toEqual(['cut@a', 'cut@b']);
});
