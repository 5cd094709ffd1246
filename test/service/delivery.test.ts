import { describe, expect, it } from 'vitest';
import { csv, publication, receipt, scenes, shipped, stored, transfer } from '../support/scene.js';
import { ENGINES } from '../support/store.js';

const a = csv('a');
const opaque = (key, generation) => ({ key, size: a.size, generation });

describe.each(ENGINES)('delivery on %s', (engine) => {
  const { start } = scenes(engine);

  it('sends nothing that is not kept', async () => {
    const run = await start([shipped('a')]);
    expect((await run.look([csv('a', 'cut', 6)], [])).sent('a')).toBe('wait:production_pending');
  });

  it('believes a delivery until a listing contradicts it', async () => {
    const run = await start([shipped('a')]);
    await run.report(transfer(a, { generation: 'v1' }));
    const sent = async (web) => (await run.look([a], web)).sent('a');
    expect(await sent([opaque('a.csv', 'v1')])).toBe('none:already_there');
    expect(await sent([opaque('a.csv', undefined)])).toBe('none:delivery_evidenced');
    expect(await sent([opaque('a.csv', 'v2')])).toBe('upload:not_comparable');
    expect(await sent([stored('a.csv', 'b')])).toBe('upload:different_bytes');
  });

  it('does not go back to believing a delivery that a listing has disproved', async () => {
    const run = await start([shipped('a')]);
    await run.report(transfer(a));
    await run.look([a], []);
    expect((await run.look([a])).sent('a')).toBe('inspect:listing_needed');
    await run.report(transfer(a));
    expect((await run.look([a])).sent('a')).toBe('none:delivery_evidenced');
  });

  it('asks for a listing when only a receipt says that it was sent', async () => {
    const run = await start([shipped('a')]);
    await run.record(publication(a));
    expect((await run.look([a])).sent('a')).toBe('inspect:listing_needed');
  });

  it('does not take a key that a partial listing omits for absent', async () => {
    const run = await start([shipped('a')]);
    await run.report(transfer(a));
    expect((await run.look([a], [], { partial: true })).sent('a')).toBe('none:delivery_evidenced');
  });

  it('forgets evidence when the destination points elsewhere', async () => {
    const run = await start([shipped('a')]);
    await run.report(transfer(a));
    const moved = await run.next(undefined, undefined, { destinations: { web: 's3://other' } });
    expect((await moved.look([a])).sent('a')).toBe('upload:not_delivered');
  });

  it('never copies from a key that this plan is about to replace', async () => {
    const run = await start([shipped('a'), shipped('b')]);
    const plan = await run.look([a, csv('b')], [stored('a.csv', 'b'), stored('b.csv', 'a')]);
    expect([plan.sent('a'), plan.sent('b')]).toEqual(['upload:different_bytes', 'upload:different_bytes']);
  });

  describe('a batch with an output from below an effect', () => {
    const announce = { name: 'announce', needs: ['a'], effect: { kind: 'message' } };
    const stages = [shipped('a'), announce, shipped('c', { needs: ['announce'] }), shipped('b')];
    const b = csv('b');
    const isReady = async (files, web) => (await (await start(stages)).look(files, web)).batches[0].ready;

    it('is ready without that output if the effect waits for one of its copies', async () => {
      expect(await isReady([a, b], [stored('old/a.csv', 'a')])).toBe(true);
    });

    it('still waits for every other output', async () => {
      expect(await isReady([a], [stored('old/a.csv', 'a')])).toBe(false);
    });

    it('waits for that output if the effect waits only for an upload', async () => {
      expect(await isReady([a, b], [stored('old/b.csv', 'b')])).toBe(false);
    });
  });

  it("lends a digest to a copy's source only once its run is committed", async () => {
    const first = await start([shipped('a', {}, 'v1/a.csv')]);
    await first.record(receipt(a), publication(a, { generation: 'g' }));
    const second = await first.next([shipped('a', {}, 'v2/a.csv')], {});
    const web = [opaque('v1/a.csv', 'g')];
    expect((await second.look([a], web)).sent('a')).toBe('upload:not_delivered');
    await first.commit([a], web);
    expect((await second.look([a], web)).artifact('a').deliveries).toMatchObject([
      { action: 'copy', from: 'v1/a.csv' },
    ]);
  });

  it('fills in the address, and refuses a delivery that leaves such a key to be guessed', async () => {
    const run = await start([shipped('a', {}, 'v/{address}/a.csv')]);
    const plan = await run.look([a], []);
    expect(plan.artifact('a').deliveries[0].key).toBe(`v/${plan.stageOf('a').address}/a.csv`);
    expect((await run.ask('/deliveries', { deliveries: [transfer(a)] })).body.errors[0].pointer).toBe(
      '/deliveries/0/key',
    );
  });

  it('stores none of a batch of deliveries that has a bad one', async () => {
    const run = await start([shipped('a')]);
    const { body } = await run.ask('/deliveries', { deliveries: [transfer(a), transfer(a, { destination: 'wbe' })] });
    expect(body.detail).toContain('"wbe"');
    expect((await run.look([a])).sent('a')).toBe('upload:not_delivered');
  });

  it("reads a destination's listing from a tool's text, and a truncated one as partial", async () => {
    const run = await start([shipped('a'), shipped('b')], { destinations: { web: 's3://bucket/site' } });
    await run.report(transfer(csv('b')));
    const listing = JSON.stringify({ IsTruncated: true, Contents: [{ Key: 'site/a.csv', Size: 7, ETag: '"x"' }] });
    const plan = await run.look([a, csv('b')], listing);
    expect([plan.sent('a'), plan.sent('b')]).toEqual(['upload:different_bytes', 'none:delivery_evidenced']);
  });
});
