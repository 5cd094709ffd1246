import { execFileSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { lacks } from '../support/tools.js';
import { manifestOf, project, toSite } from './support.js';

const stages = [
  { name: 'write', run: 'echo write >> log; echo hello > a.txt', outputs: [{ path: 'a.txt', ...toSite }] },
  { name: 'tell', needs: ['write'], run: 'echo tell >> log', effect: { kind: 'message' } },
];

/** A committed run whose ledger is gone, and whose receipt is in the file `receipt`. */
async function released(format) {
  const folder = project(stages);
  await folder.exits(0, 'run');
  folder.write('receipt', (await folder.exits(0, 'release', 'export', '--format', format)).out);
  folder.remove('.relict');
  return folder;
}

it.each(['json', 'in-toto'])(
  'a receipt exported as %s lets an empty ledger redo and resend nothing',
  async (format) => {
    const { exits, read } = await released(format);
    await exits(4, 'plan');
    expect((await exits(0, 'release', 'import', 'receipt')).out).toContain('1 effect');
    await exits(0, 'run');
    expect(read('log')).toBe('write\ntell\n');
  },
);

describe.skipIf(lacks('sha256sum'))('a checksum list', () => {
  it('satisfies sha256sum, and once imported still lets nothing be resent on a guess', async () => {
    const { exits, json, dir, read } = await released('sha256sum');
    expect(execFileSync('sha256sum', ['-c', 'receipt'], { cwd: dir, encoding: 'utf8' })).toBe('a.txt: OK\n');
    expect((await json(0, 'release', 'import', 'receipt')).results).toMatchObject([{ status: 'recorded' }]);
    await exits(0, 'accept', 'a.txt');
    await exits(4, 'run');
    expect(read('log')).toBe('write\ntell\n');
  });
});

it("refuses another pipeline's receipt, a cut one, and an export with nothing committed", async () => {
  const { exits, write, read } = await released('json');
  expect((await exits(1, 'release', 'export')).err).toContain('has no committed run');
  write('cut', read('receipt').slice(0, -20));
  expect((await exits(1, 'release', 'import', 'cut')).err).toContain('"cut": this is not a release receipt');
  write('relict.json', manifestOf(stages, { pipeline: 'other' }));
  expect((await exits(1, 'release', 'import', 'receipt')).err).toContain('of the pipeline "nightly"');
});
