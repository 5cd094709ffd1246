import { describe, expect, it } from 'vitest';
import { csv, file, reading, receipt, scenes, shipped, step, stored } from '../support/scene.js';
import { ENGINES } from '../support/store.js';

describe.each(ENGINES)('snapshots on %s', (engine) => {
  const { start } = scenes(engine);

  it('gives a listing one digest and one plan, whole or in parts, in any order', async () => {
    const run = await start([shipped('a'), step('b')]);
    const web = [stored('a.csv', 'a')];
    const whole = await run.post('/snapshots', { files: [csv('a'), csv('b')], destinations: { web } });
    const { id } = await run.post('/snapshots', { files: [csv('b')], commit: false });
    const at = `/snapshots/${id}`;
    expect((await run.service.get(`${run.base}${at}/plan`)).body.code).toBe('snapshot_open');
    await run.post(`${at}/parts`, { destinations: { web } });
    for (const _ of [1, 2])
      await run.post(`${at}/parts`, { files: [{ ...csv('a'), sha256: csv('a').sha256.toUpperCase() }] });
    expect((await run.post(`${at}/commit`, {})).digest).toBe(whole.digest);
    expect((await run.get(`${at}/plan`)).artifacts).toEqual((await run.get(`/snapshots/${whole.id}/plan`)).artifacts);
    expect(await run.refusal(`${at}/parts`, { files: [] })).toBe('snapshot_committed');
  });

  it.each([
    [{ files: [file('../x')] }, /leaves the workspace/],
    [{ files: [csv('a'), csv('a', 'other')] }, /listed twice/],
    [{ files: [], destinations: { wbe: [] } }, /"wbe" is not among/],
    [{ files: [{ path: 'a.csv', size: null }] }, /size must be a whole number, not null/],
    [{ files: [{ path: 'a.csv', size: '7' }] }, /not text/],
    [{ files: [{ path: 'a.csv', sha265: 'x' }] }, /Did you mean "sha256"/],
    [{ files: [], as_of: 99 }, /only reached position 1/],
  ])('refuses %j by cause, and stores nothing', async (body, cause) => {
    const run = await start([step('a')]);
    const reply = await run.ask('/snapshots', body);
    expect([reply.status, reply.body.detail]).toEqual([400, expect.stringMatching(cause)]);
    expect((await run.get()).position).toBe(run.position);
  });

  it('plans, pages, filters and reconciles more artifacts than one page or event holds', async () => {
    const paths = Array.from({ length: 12_001 }, (_, index) => `out/${index}.bin`);
    const run = await start([
      { name: 'all', outputs: paths.map((path) => ({ path, checks: [{ property: 'size', expected: 1 }] })) },
    ]);
    const files = paths.map((path, index) => file(path, index % 4000 === 0 ? '' : 'x'));
    const { snapshot, artifacts, totals } = await run.look(files);
    expect(artifacts.map(({ path }) => path)).toEqual(paths);
    expect(totals.production).toMatchObject({ keep: 11_997, produce: 4 });

    const page = (query) => run.get(`/snapshots/${snapshot}/plan?${query}`);
    const first = await page('action=produce&limit=3');
    const rest = await page(`action=produce&limit=3&cursor=${first.next_cursor}`);
    expect([...first.artifacts, ...rest.artifacts].map(({ path }) => path)).toEqual(
      [0, 4000, 8000, 12_000].map((index) => paths[index]),
    );
    expect(rest.next_cursor).toBeNull();
    expect((await page('q=OUT/11999')).artifacts).toHaveLength(1);

    expect((await run.post('/reconciliations', { snapshot })).counts).toEqual({
      repaired: 11_997,
      skipped: 4,
      failed: 0,
      unchanged: 0,
    });
    expect(reading(await page('path=out/7.bin')).made('out/7.bin')).toBe('keep:checks_passed');
    expect((await run.look(files)).made('out/11999.bin')).toBe('keep:receipt_match');
  });

  it('never writes what it saw over a receipt that arrived while it was planning', async () => {
    const paths = Array.from({ length: 6000 }, (_, index) => `${index}`);
    const run = await start([{ name: 'all', outputs: paths.map((path) => ({ path })) }]);
    const files = paths.map((path) => file(path));
    const late = files.filter((_, index) => index % 500 === 0);
    const receipting = (async () => {
      for (const each of late) await run.record(receipt(each));
    })();
    await Promise.all([run.look(files), receipting]);
    expect((await run.look(files)).totals.production.keep).toBe(late.length);
  });

  it('stores nothing new for an unchanged listing and plan', async () => {
    const run = await start([step('a')]);
    await run.look([csv('a')]);
    const blobs = await run.service.store.blobSizes('orders');
    await run.look([csv('a')]);
    expect(await run.service.store.blobSizes('orders')).toEqual(blobs);
  });

  it('lists what differs between two snapshots', async () => {
    const run = await start([step('a')]);
    const before = await run.look([csv('a'), csv('b'), csv('same')], []);
    const after = await run.look([csv('a', 'new'), csv('same')], [stored('k', 'v')]);
    const { items } = await run.get(`/snapshots/${after.snapshot}/diff?from=${before.snapshot}`);
    expect(items.map(({ path, change }) => `${change} ${path}`)).toEqual(['changed a.csv', 'removed b.csv', 'added k']);
  });

  it('drops only the old snapshots of closed runs, and keeps what reuse needs', async () => {
    const done = await start([step('a')]);
    const { service } = done;
    const { release, reconciliation } = await done.commit([csv('a'), file('only-here')]);
    const open = await done.next(undefined, {});
    const { snapshot } = await open.look([csv('a')]);
    service.clock.advance(10);
    const before = new Date(service.clock.now()).toISOString();

    const planned = await service.ok('POST', '/retention', { before, dry_run: true });
    expect(planned).toEqual({ snapshots: 1, bytes: expect.any(Number) });
    expect(await service.ok('POST', '/retention', { before })).toEqual(planned);
    expect((await service.get(`${done.base}/snapshots/${reconciliation.snapshot}/plan`)).status).toBe(410);
    expect(await done.get('/release')).toEqual(release);
    expect(reading(await open.get(`/snapshots/${snapshot}/plan`)).made('a')).toBe('keep:receipt_match');
    expect(await service.ok('POST', '/retention', { before })).toEqual({ snapshots: 0, bytes: 0 });
  });
});
