import Database from 'better-sqlite3';
import { describe, expect, it } from 'vitest';
import { api } from '../support/api.js';
import { csv, manifestOf, receipt, runOf, scenes, step } from '../support/scene.js';
import { ENGINES } from '../support/store.js';
import { workspace } from '../support/workspace.js';

describe.each(ENGINES)('runs on %s', (engine) => {
  const { start, serve } = scenes(engine);

  it('pins a manifest by its content, whatever the order of its fields, and an id across pipelines', async () => {
    const service = await serve();
    const post = (manifest) => service.post('/runs', { id: 'night/1', manifest });
    const first = await post({ pipeline: 'p', stages: [{ name: 'a', recipe: { x: 1, y: 2 } }] });
    const again = await post({ stages: [{ recipe: { y: 2, x: 1 }, name: 'a' }], pipeline: 'p' });
    expect([first.status, again.status, again.body]).toEqual([201, 200, first.body]);
    expect((await post({ pipeline: 'q', stages: [{ name: 'a' }] })).body.code).toBe('manifest_conflict');
  });

  it('lets only one run continue another', async () => {
    const run = await start([step('a')]);
    const body = { manifest: manifestOf([step('a')]), continues: run.id };
    const replies = await Promise.all([1, 2, 3].map(() => run.service.post('/runs', body)));
    expect(replies.map((reply) => reply.body.code ?? reply.body.chain).sort()).toEqual(
      [run.id, 'run_superseded', 'run_superseded'].sort(),
    );
    expect(await run.status()).toBe('superseded');
  });

  it('replays a commit and a reconciliation under their idempotency keys', async () => {
    const run = await start([step('a')]);
    const { snapshot } = await run.look([csv('a')]);
    for (const path of ['/reconciliations', '/commit']) {
      const post = () => run.ask(path, { snapshot }).set('idempotency-key', 'same');
      const [first, again] = [await post(), await post()];
      expect([again.status, again.body, again.headers['idempotent-replayed']]).toEqual([
        first.status,
        first.body,
        'true',
      ]);
    }
  });

  it('forgets an idempotency key after seven days, and never keeps a refusal', async () => {
    const service = await serve();
    const post = (stages) => service.post('/runs', { manifest: manifestOf(stages) }).set('idempotency-key', 'k');
    expect((await post([step('a'), step('a')])).status).toBe(400);
    const first = await post([step('a')]);
    service.clock.advance(7 * 86_400 - 1);
    expect((await post([step('a')])).body.id).toBe(first.body.id);
    service.clock.advance(2);
    expect((await post([step('b')])).status).toBe(201);
  });

  it('sums any period exactly, by pipeline and by bucket', async () => {
    const service = await serve();
    const times = [];
    for (const [pipeline, seconds] of [
      ['p', 0.5],
      ['q', 1800],
      ['p', 3600],
      ['p', 2 * 86_400],
    ]) {
      service.clock.advance(seconds);
      times.push(new Date(service.clock.now()).toISOString());
      await (await runOf(service, [step('a')], { pipeline })).reconcile([csv('a', `${seconds}`, 3)]);
    }
    const summary = (query) => service.ok('GET', `/summary?${query}`);
    for (const [from, since] of times.entries()) {
      expect((await summary(`since=${since}`)).repairs.skipped).toBe(4 - from);
      for (const [to, until] of [...times.entries()].slice(from))
        expect((await summary(`since=${since}&until=${until}`)).runs.running).toBe(to - from);
    }
    const groups = async (query) =>
      (await summary(query)).groups.map(({ pipeline, start, repairs }) => `${pipeline ?? start} ${repairs.skipped}`);
    expect(await groups('group_by=pipeline')).toEqual(['p 3', 'q 1']);
    expect(await groups('bucket=day')).toEqual(['2030-01-31T00:00:00.000Z 3', '2030-02-02T00:00:00.000Z 1']);
  });

  it('feeds every event once to a reader that polls with its cursor', async () => {
    const run = await start([step('a')]);
    const poll = (cursor) => run.service.ok('GET', `/events?limit=2&cursor=${cursor}`);
    const first = await poll(0);
    expect((await poll(first.next_cursor)).next_cursor).toBe(first.next_cursor);
    await run.record(receipt(csv('a')));
    await run.post('/cancel', { reason: 'no' });
    expect([...first.items, ...(await poll(first.next_cursor)).items].map(({ type }) => type)).toEqual([
      'run.created',
      'receipts.recorded',
      'run.cancelled',
    ]);
  });

  it("takes a reader's empty filter for none, but no empty value in a write", async () => {
    const run = await start([step('a')]);
    expect((await run.service.ok('GET', '/summary?pipeline=&since=&until=')).runs.running).toBe(1);
    expect(await run.refusal('/snapshots?as_of=', { files: [] })).toBe('invalid_request');
  });

  it('lists what needs a person, loss first, until it is answered', async () => {
    const run = await start([step('a'), step('b')]);
    await run.record(receipt(csv('a')), receipt(csv('b')));
    await run.look([csv('a', 'swapped')]);
    const concerns = async () =>
      (await run.service.ok('GET', '/attention')).items.map(({ kind, subject }) => `${kind} ${subject}`);
    expect(await concerns()).toEqual(['data_loss b.csv', 'artifact a.csv']);
    await run.rule('accept', csv('a', 'swapped'));
    expect(await concerns()).toEqual(['data_loss b.csv']);
    await run.commit([csv('a', 'swapped'), csv('b')]);
    expect(await concerns()).toEqual([]);
  });

  it('does not let a crowd of effects in flight hide one that needs a person', async () => {
    const run = await start([{ name: 'bill' }, { name: 'mail' }]);
    const billing = await run.attempt('bill');
    await billing.begin();
    await billing.stop();
    const mailing = await run.attempt('mail');
    for (let batch = 0; batch < 21; batch++) {
      await Promise.all(Array.from({ length: 50 }, (_, n) => mailing.begin({ key: `mail-${batch}-${n}` })));
    }
    expect((await run.service.ok('GET', '/attention')).items).toContainEqual(
      expect.objectContaining({ kind: 'effect', subject: 'pay-1' }),
    );
  });
});

describe('a damaged ledger', () => {
  const damage = ({ db }, sql) => {
    const database = new Database(db);
    database.exec(sql);
    database.close();
  };

  it('blocks a resume whose stored manifest is gone', async () => {
    const run = await runOf(await api(), [step('a')]);
    damage(run.service, 'delete from blobs');
    await expect(run.next()).rejects.toThrow(/state_corrupt.*manifest/);
    expect(await run.status()).toBe('running');
    const { code, out } = await workspace().relict('doctor', '--db', run.service.db);
    expect([code, out]).toEqual([1, expect.stringContaining(`${run.manifest_digest} is missing`)]);
  });

  it.each(["update state_rows set value = '{' where kind = 'effect'", "delete from state_rows where kind = 'effect'"])(
    'never says proceed again after: %s',
    async (sql) => {
      const run = await runOf(await api(), [step('a')]);
      const attempt = await run.attempt('a');
      await attempt.begin();
      damage(run.service, sql);
      await expect(attempt.begin()).rejects.toThrow(/(state|store)_corrupt/);
    },
  );
});
