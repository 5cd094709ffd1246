import { describe, expect, it } from 'vitest';
import { server } from '../support/api.js';
import { ENGINES, freshDb } from '../support/store.js';
import { sha, workspace } from '../support/workspace.js';
import { tamper } from './ledger.js';

async function json(space, ...args) {
  const { code, out, err } = await space.relict(...args, '--json');
  expect(code, err).toBe(0);
  return JSON.parse(out);
}

describe.each(ENGINES)('the maintenance commands on %s', (engine) => {
  it('hold an effect that happened after the backup, instead of repeating it after a restore', async () => {
    const space = workspace();
    const before = await server({ db: await freshDb(engine) });
    const run = await before.run({ pipeline: 'billing', stages: [{ name: 'charge' }] });
    const { id: attempt } = await run.post('/attempts', { stage: 'charge', worker: 'w', files: [] });
    const begin = (api, key) =>
      api.ok('POST', `${run.base}/effects`, { key, kind: 'payment', attempt, payload: { key } });
    await begin(before, 'early');
    await run.post('/effects/early/evidence', { outcome: 'delivered', source: 'worker', proof: 'receipt 1' });

    expect(await json(space, 'backup', 'nightly.db', '--db', before.db)).toMatchObject({ file: 'nightly.db', runs: 1 });
    expect((await begin(before, 'late')).decision).toBe('proceed');
    expect(await space.relict('restore', 'nightly.db', '--db', before.db)).toMatchObject({ code: 5 });
    await before.kill();

    const db = engine === 'sqlite' ? before.db : await freshDb(engine);
    await json(space, 'restore', 'nightly.db', '--db', db);
    const after = await server({ db });
    expect((await begin(after, 'early')).decision).toBe('skip');
    expect(await begin(after, 'late')).toMatchObject({
      decision: 'hold',
      effect: { state: 'outcome_ambiguous', presumed: 'restore' },
    });
    expect((await json(space, 'doctor', '--db', db)).ok).toBe(true);
  });

  it('migrate a ledger whose server then gives the same history and plan', async () => {
    const before = await server();
    const run = await before.run({ pipeline: 'p', stages: [{ name: 'make', outputs: [{ path: 'out.txt' }] }] });
    const { id } = await run.post('/snapshots', { files: [{ path: 'out.txt', size: 2, sha256: sha('hi') }] });
    const paths = ['/events', `${run.base}/snapshots/${id}/plan`];
    const view = (api) => Promise.all(paths.map((path) => api.ok('GET', path)));
    const seen = await view(before);
    await before.stop();
    const db = await freshDb(engine);
    expect(await json(workspace(), 'migrate-store', '--from', before.db, '--to', db)).toMatchObject({ runs: 1 });
    expect(await view(await server({ db }))).toEqual(seen);
  });

  it('find lost state, name the repair, and make it', async () => {
    const space = workspace({}, { RELICT_DB: await freshDb(engine) });
    await json(space, 'token', 'create', 'ci', '--role', 'reader');
    const tokens = await json(space, 'token', 'list');
    await tamper(space.env.RELICT_DB, 'delete from state_rows');
    expect(await space.relict('doctor')).toMatchObject({ code: 1, out: expect.stringContaining('doctor --rebuild') });
    expect(await json(space, 'doctor', '--rebuild')).toMatchObject({ ok: true, rebuilt: true });
    expect(await json(space, 'token', 'list')).toEqual(tokens);
  });

  it('drop old snapshots only when told to, through a server or at the database', async () => {
    const api = await server({ db: await freshDb(engine) });
    const run = await api.run({ pipeline: 'p', stages: [{ name: 'make', outputs: [{ path: 'out.txt' }] }] });
    for (const text of ['a', 'b']) await run.plan([{ path: 'out.txt', size: 1, sha256: sha(text) }]);
    await run.post('/cancel', { reason: 'done' });
    const remote = workspace({}, { RELICT_URL: api.url });
    expect((await json(remote, 'retain', '--older-than', '30d')).snapshots).toBe(0);
    const foreseen = await json(remote, 'retain', '--older-than', '0s', '--dry-run');
    expect(foreseen.snapshots).toBeGreaterThan(0);
    expect(await json(workspace(), 'retain', '--older-than', '0s', '--db', api.db)).toEqual(foreseen);
    expect((await json(remote, 'doctor', '--db', api.db)).ok).toBe(true);
  });
});

describe('the maintenance commands', () => {
  it.each(['30', '3M', 'soon', '-1d'])('refuse the age %s', async (age) => {
    expect(await workspace().relict('retain', `--older-than=${age}`)).toMatchObject({ code: 2 });
  });

  it('leave a folder without a ledger as it is, and treat missing tools as warnings', async () => {
    const space = workspace({}, { PATH: '' });
    const { ok, checks } = await json(space, 'doctor');
    expect(ok).toBe(true);
    expect(checks).toContainEqual(expect.objectContaining({ name: 'ffprobe', status: 'warning' }));
    expect(await space.relict('backup', 'copy.db')).toMatchObject({ code: 1 });
    expect((await json(space, 'retain', '--older-than', '1d', '--dry-run')).snapshots).toBe(0);
    expect(space.exists('.relict') || space.exists('copy.db')).toBe(false);
  });
});
