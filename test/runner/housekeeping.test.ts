import { readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { gate, prices, project } from './fixture.js';

async function built(run) {
  const folder = project([{ name: 'build', run, inputs: ['in.txt'], outputs: [{ path: 'out/a.txt' }] }], {
    'in.txt': 'one',
  });
  await folder.exits(0, 'run');
  return { ...folder, original: folder.read('out/a.txt') };
}
const COUNTING = 'echo x >> steps.log; wc -l < steps.log > out/a.txt';

describe('relict repro', () => {
  it('finds a copy reproducible, and leaves nothing behind', async () => {
    const folder = await built('cp in.txt out/a.txt');
    expect((await folder.exits(0, 'repro', 'build')).out).toContain('reproducible on this toolchain');
    expect(readdirSync(folder.at('.relict/aside'))).toEqual([]);
  });

  it('keeps both results of a stage that is not, and the original in its place', async () => {
    const folder = await built(COUNTING);
    const [{ kept }] = (await folder.json(1, 'repro', 'build')).outputs;
    expect([...kept, 'out/a.txt'].map((path) => Number(folder.read(path)))).toEqual([2, 3, 1]);
    expect((await folder.json(0, 'run')).ran).toEqual([]);
  });

  it('puts the original back when the command fails', async () => {
    const folder = await built(`${COUNTING}; [ ! -e broken ]`);
    folder.write('broken', '');
    await folder.exits(1, 'repro', 'build');
    expect(folder.read('out/a.txt')).toBe(folder.original);
  });

  it.each(['run', 'prune'])('has its originals put back by %s after it was killed', async (verb) => {
    const folder = await built(`${COUNTING}; ${gate('build')}`);
    await folder.killAt('build', 'repro', 'build');
    await folder.exits(0, verb);
    expect([folder.read('out/a.txt'), folder.lines('steps.log').length]).toEqual([folder.original, 2]);
  });

  it('never runs an effect, and names a stage that was misspelt', async () => {
    const folder = prices();
    expect((await folder.exits(2, 'repro', 'notify')).err).toMatch(/has an effect/);
    expect((await folder.exits(1, 'repro', 'formt')).err).toMatch(/Did you mean "format"/);
    expect(folder.exists('outbox.log')).toBe(false);
  });
});

describe('relict prune', () => {
  it('deletes what was set aside, as far as asked, and nothing else', async () => {
    const folder = await built('cp in.txt out/a.txt');
    folder.write('in.txt', 'two');
    const [{ to }] = (await folder.json(0, 'run')).set_aside;
    const old = '.relict/aside/2020-01-31T090000Z-0a0b0c0d/out/a.txt';
    folder.write(old, 'zero');

    expect(await folder.json(0, 'prune', '--dry-run')).toMatchObject({ deleted: false, bytes: 7 });
    await folder.exits(2, 'prune', '--older-than', '30');
    await folder.exits(1, 'prune', '-f', 'misspelt.yaml');
    await folder.exits(0, 'prune', '--older-than', '30d');
    expect([folder.exists(old), folder.read(to)]).toEqual([false, 'one']);
    await folder.exits(0, 'prune');
    expect([folder.exists(to), folder.read('out/a.txt')]).toEqual([false, 'two']);
    expect((await folder.json(0, 'run')).ran).toEqual([]);
  });

  it('creates nothing in a folder that Relict has never used', async () => {
    const folder = project();
    expect((await folder.exits(0, 'prune')).out).toContain('nothing to prune');
    expect(readdirSync(folder.dir)).toEqual([]);
  });
});
