import { describe, expect, it } from 'vitest';
import { csv, file, publication, receipt, runOf, scenes, shipped, step, stored, transfer } from '../support/scene.js';
import { ENGINES } from '../support/store.js';

const a = csv('a');
const outcomes = ({ items }) => items.map(({ outcome, reason }) => `${outcome}:${reason}`);

describe.each(ENGINES)('reconciling and committing on %s', (engine) => {
  const { start, serve } = scenes(engine);

  it('rebuilds the publication receipt of an evidenced delivery', async () => {
    const run = await start([shipped('a')]);
    await run.record(receipt(a));
    await run.report(transfer(a));
    expect(outcomes(await run.reconcile([a]))).toEqual(['repaired:publication_rebuilt']);
    expect(outcomes(await run.reconcile([a]))).toEqual(['unchanged:records_agree']);
  });

  it('retires the old digest, measurements and publication together', async () => {
    const run = await start([shipped('a')]);
    const cut = csv('a', 'cut', 6, { generation: 'g' });
    await run.record(receipt(cut), publication(cut, { generation: 'v1' }));
    expect(outcomes(await run.reconcile([a], []))).toEqual(['repaired:receipt_replaced']);
    const plan = await run.look([{ ...a, measured: undefined }], [{ key: 'a.csv', size: 3, generation: 'v1' }]);
    expect(plan.evidence('a').measured).toEqual({ rows: 10 });
    expect(plan.artifact('a').deliveries[0].evidence.sha256).toBeUndefined();
  });

  it('counts replaced and unreadable bytes as lost, unless a destination has them', async () => {
    const run = await start([step('a'), step('b'), shipped('c')]);
    await run.record(receipt(a), receipt(csv('b')), receipt(csv('c')));
    const result = await run.reconcile(
      [csv('a', 'cut', 3), { path: 'b.csv', error: 'EIO' }],
      [stored('backup/c', 'c')],
    );
    expect(outcomes(result)).toEqual(['failed:short', 'failed:unreadable', 'skipped:missing']);
    expect(result.data_loss).toBe(2);
  });

  it('counts a second loss of remade bytes, and no loss of what was to be redone', async () => {
    const run = await start([step('a'), step('b')]);
    await run.record(receipt(a), receipt(csv('b')));
    await run.rule('redo', csv('b'));
    await run.reconcile([]);
    expect(await run.record(receipt(a))).toEqual([{ status: 'duplicate' }]);
    expect((await run.reconcile([])).data_loss).toBe(0);
    await run.reconcile([a]);
    await run.reconcile([]);
    expect((await run.service.ok('GET', '/summary')).data_loss).toBe(2);
  });

  describe('a file whose input is gone too', () => {
    const [source, b] = [file('in.txt'), csv('b')];
    async function made() {
      const run = await start([shipped('a', { inputs: ['in.txt'] }), step('b', { needs: ['a'] })]);
      await run.record(receipt(a, [source]), receipt(b, [a]));
      return run;
    }

    it('is lost, and counts once though its input comes back', async () => {
      const run = await made();
      const result = await run.reconcile([source], [stored('a.csv', 'a')]);
      expect([outcomes(result), result.data_loss]).toEqual([['skipped:missing', 'failed:missing'], 1]);
      expect((await run.reconcile([source, a])).data_loss).toBe(0);
    });

    it('is lost where it cannot even be made again', async () => {
      const result = await (await made()).reconcile([b]);
      expect([outcomes(result)[0], result.data_loss]).toEqual(['failed:input_missing', 1]);
    });

    it('is no loss if it was already out of date', async () => {
      const run = await made();
      await run.record(receipt(csv('a', 'newer'), [source]));
      expect(outcomes(await run.reconcile([source]))).toEqual(['failed:missing', 'skipped:missing']);
      const edited = await run.next([shipped('a', { inputs: ['in.txt'], recipe: 2 })]);
      expect((await edited.reconcile([])).counts.failed).toBe(0);
    });
  });

  it('leaves alone what is being worked on, or has news since the snapshot', async () => {
    const run = await start([step('a'), step('b')]);
    const { snapshot } = await run.look([a, csv('b')]);
    await run.attempt('a');
    await run.record(receipt(csv('b', 'newer')));
    expect(outcomes(await run.post('/reconciliations', { snapshot }))).toEqual([
      'skipped:in_progress',
      'skipped:look_needed',
    ]);
    expect((await run.look([csv('b', 'newer')])).made('b')).toBe('keep:receipt_match');
  });

  it('commits after its own reconciliation, counts that once, and answers a repeat alike', async () => {
    const run = await start([shipped('a')]);
    const { snapshot } = await run.look([a], [stored('a.csv', 'a')]);
    await run.post('/reconciliations', { snapshot });
    const committed = await run.post('/commit', { snapshot });
    expect(committed).toMatchObject({ status: 'committed', repairs: { repaired: 1, unchanged: 0 } });
    expect(committed.release.artifacts).toMatchObject([
      { path: 'a.csv', sha256: a.sha256, deliveries: [{ location: './public', key: 'a.csv' }] },
    ]);
    run.service.clock.advance(5);
    await run.reconcile([]);
    expect(await run.post('/commit', { snapshot })).toEqual(committed);
    expect(await run.get('/release')).toEqual(committed.release);
  });

  it.each([
    ['a receipt', (run) => run.record(receipt(csv('a', 'other')))],
    ['a delivery', (run) => run.report(transfer(a, { outcome: 'failed' }))],
    ['a ruling', (run) => run.rule('revoke', a)],
    ['an attempt', async (run) => (await run.attempt('check')).finish([], 'failed')],
    ['a look that found the file gone', (run) => run.look([])],
  ])('refuses to commit a snapshot that %s came after', async (_, meanwhile) => {
    const run = await start([step('a'), { name: 'check' }]);
    await (await run.attempt('check')).finish();
    const { snapshot, status } = await run.look([a]);
    await meanwhile(run);
    expect([status, await run.refusal('/commit', { snapshot })]).toEqual(['complete', 'snapshot_stale']);
    expect((await run.get('/reconciliations')).items).toEqual([]);
  });

  it('takes a release into an empty ledger without redoing or resending', async () => {
    const stages = [step('a', {}, { checks: [] }), { name: 'tell', needs: ['a'], effect: { kind: 'message' } }];
    const run = await start(stages);
    await run.record(receipt(a));
    const attempt = await run.attempt('tell', [a]);
    await attempt.begin({ key: undefined });
    await run.tell('tell:1', 'delivered');
    await attempt.finish();
    const { release } = await run.commit([a]);

    const elsewhere = await runOf(await serve(), stages);
    expect(await elsewhere.post('/imports', { release })).toEqual({ results: [{ status: 'recorded' }], effects: 1 });
    expect((await elsewhere.look([a])).status).toBe('complete');
  });
});
