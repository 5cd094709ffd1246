import { describe, expect, it } from 'vitest';
import { ENGINES, freshDb } from '../support/store.js';
import { appendAfter, NO_HEAD, opened, reply, row, run, tamper, write } from './ledger.js';

const HOUR = 3_600_000;
const pluck = (items, field) => items.map((item) => item[field]);

describe.each(ENGINES)('the store on %s', (engine) => {
  const fresh = async (options?) => opened(await freshDb(engine), options);

  it('starts empty, tells the time, and keeps what it acknowledged across a reopening', async () => {
    const db = await freshDb(engine);
    const store = await opened(db);
    const empty = await store.head('p');
    expect(empty).toMatchObject({ position: 0, hash: '', at: 0 });
    expect(Math.abs(empty.now - Date.now())).toBeLessThan(HOUR);
    const append = appendAfter(NO_HEAD, 'p', { rows: [row('a')], run: 'r', once: 'first' });
    expect(await store.append(append)).toBe(true);
    await store.close();

    const again = await opened(db, { now: () => 42 });
    const { changes: _, ...event } = append.events[0];
    expect(await again.head('p')).toEqual({ position: 1, hash: event.hash, at: event.at, now: 42 });
    expect(await again.events({ newestFirst: false, limit: 9 })).toEqual([{ ...event, id: 1, pipeline: 'p' }]);
    expect(await again.rows('p', 'note', ['a'])).toEqual(new Map([['a', '{"key":"a"}']]));
  });

  it('lets one of several appends from the same head win, and writes nothing of the others', async () => {
    const store = await fresh();
    const rivals = ['a', 'b', 'c'].map((key) =>
      appendAfter(NO_HEAD, 'p', { rows: [row(key)], blobs: [{ digest: key, bytes: Buffer.from(key) }] }),
    );
    const written = await Promise.all([...rivals, appendAfter(NO_HEAD, 'q')].map((append) => store.append(append)));
    expect(written).toEqual([true, false, false, true]);
    expect([...(await store.rows('p', 'note', ['a', 'b', 'c'])).keys()]).toEqual(['a']);
    expect([...(await store.blobSizes('p')).keys()]).toEqual(['a']);
    expect(await store.append(appendAfter({ position: 5, hash: '' }, 'p'))).toBe(false);
  });

  it('takes appends that continue each other within one turn', async () => {
    const store = await fresh();
    const first = appendAfter(NO_HEAD, 'p', { rows: [row('a', { value: '1' })] });
    const second = appendAfter(first.events[0], 'p', { rows: [row('a', { value: '2' })] });
    expect(await Promise.all([store.append(first), store.append(second)])).toEqual([true, true]);
    expect((await store.rows('p', 'note', ['a'])).get('a')).toBe('2');
  });

  it('refuses a second event of what may happen once, without spoiling its neighbours', async () => {
    const store = await fresh();
    await write(store, 'p', { once: 'pay:1' });
    const repeat = appendAfter(await store.head('p'), 'p', { once: 'pay:1', rows: [row('a')] });
    const appends = [appendAfter(NO_HEAD, 'q', { once: 'pay:1' }), repeat, appendAfter(NO_HEAD, 'r')];
    const results = await Promise.allSettled(appends.map((append) => store.append(append)));
    expect(results).toMatchObject([{ value: true }, { reason: { code: 'store_corrupt' } }, { value: true }]);
    expect((await store.head('p')).position).toBe(1);
    expect((await store.rows('p', 'note', ['a'])).size).toBe(0);
  });

  it('guards the events in the database itself', async () => {
    const db = await freshDb(engine);
    const store = await opened(db);
    await write(store, 'p');
    await expect(tamper(db, "update events set data = '[]'")).rejects.toThrow('append-only');
    await expect(tamper(db, 'delete from events')).rejects.toThrow('append-only');
    await tamper(db, 'delete from heads');
    await expect(write(store, 'p')).rejects.toMatchObject({ code: 'store_corrupt' });
  });

  it('keeps a run id to one pipeline, even within one turn', async () => {
    const store = await fresh();
    const claims = ['p', 'q'].map((pipeline) => store.append(appendAfter(NO_HEAD, pipeline, { runs: [run('r')] })));
    expect(await Promise.all(claims)).toEqual([true, false]);
    expect(await write(store, 'p', { runs: [run('r', { status: 'failed', dueAt: 5 })] })).toBe(true);
    expect(await store.run('r')).toEqual({ id: 'r', pipeline: 'p', status: 'failed', dueAt: 5, value: '{}' });
    expect(await store.run('other')).toBeUndefined();
    expect(await store.run('nul\0')).toBeUndefined();
  });

  it('finds thousands of rows by key, whatever characters the keys hold', async () => {
    const store = await fresh();
    const long = Array.from({ length: 4096 }, (_, n) => String.fromCodePoint(0x4e00 + ((n * n * 7919) % 20_000))).join(
      '',
    );
    const odd = ['', 'NULL', 'a"b', "a'b", 'a\\b', '{a,b}', ' é\t😀\n', '1', '01', long, `${long}x`];
    const keys = [...odd, ...Array.from({ length: 2000 }, (_, index) => `clips/${index}.mp4`)];
    await write(store, 'p', { rows: keys.map((key) => row(key)) });
    expect(await store.rows('p', 'note', [...keys, 'absent'])).toEqual(
      new Map(keys.map((key) => [key, row(key).value])),
    );
    for (const key of odd) expect([...(await store.rows('p', 'note', [key])).keys()]).toEqual([key]);
    expect((await store.rows('q', 'note', keys)).size).toBe(0);
    expect((await store.rows('p', 'other', keys)).size).toBe(0);
    expect((await store.rows('p', 'note', [])).size).toBe(0);
  });

  it('lists rows by scope and by openness, and a row that is put again leaves those lists', async () => {
    const store = await fresh();
    const ranked = (key, rank) => row(key, { scope: 's', rank, open: true });
    await write(store, 'p', { rows: [ranked('a', 1), ranked('b', 3), ranked('c', 5), row('plain')] });
    await write(store, 'q', { rows: [ranked('d', 4)] });
    await write(store, 'r', { rows: [ranked('e', 2)] });
    const inScope = (more?) => store.rowsInScope({ pipeline: 'p', kind: 'note', scope: 's', limit: 2, ...more });
    const open = async (more?) =>
      pluck(await store.openRows({ pipeline: 'p', kind: 'note', limit: 2, ...more }), 'key').join('');
    expect(await inScope()).toEqual([ranked('c', 5), ranked('b', 3)]);
    expect(await inScope({ before: 3 })).toEqual([ranked('a', 1)]);
    expect([await open(), await open({ before: 3 })]).toEqual(['cb', 'a']);
    expect(await store.pipelinesWithOpen('note')).toEqual(['p', 'q', 'r']);
    await write(store, 'p', { rows: [row('c')] });
    await write(store, 'q', { rows: [row('d')] });
    expect(await open()).toBe('ba');
    expect(await store.pipelinesWithOpen('note')).toEqual(['p', 'r']);
    expect(pluck(await inScope(), 'key')).toEqual(['b', 'a']);
  });

  it('orders names by their bytes', async () => {
    const store = await fresh();
    const names = ['.store', 'B', 'Z', '_', 'a', 'é'];
    for (const name of names.toReversed()) await write(store, name, { rows: names.map((key) => row(key)) });
    expect(pluck(await store.heads({ limit: 9 }), 'pipeline')).toEqual(names);
    expect(pluck(await store.heads({ after: 'B', limit: 2 }), 'pipeline')).toEqual(['Z', '_']);
    expect(pluck(await store.heads({ pipelines: ['a', 'Z', 'none'], limit: 9 }), 'pipeline')).toEqual(['Z', 'a']);
    const keys = async (after?) => pluck(await store.allRows({ pipeline: 'a', kind: 'note', after, limit: 4 }), 'key');
    expect([...(await keys()), ...(await keys('_'))]).toEqual(names);
  });

  it('lists runs in the order of their first insertion, by status, text and due time', async () => {
    const store = await fresh();
    await write(store, 'Nightly', { runs: [run('one', { dueAt: 30 }), run('Élan_2', { dueAt: 10 })] });
    await write(store, 'other', { runs: [run('three', { dueAt: 31 })] });
    await write(store, 'Nightly', { runs: [run('one', { status: 'failed', dueAt: 30 })] });
    const ids = async (query?) => pluck(await store.runs({ limit: 9, ...query }), 'id');
    expect(await ids()).toEqual(['three', 'Élan_2', 'one']);
    const [newest] = await store.runs({ limit: 1 });
    expect(await ids({ before: newest.ordinal })).toEqual(['Élan_2', 'one']);
    expect(await ids({ status: 'running', pipelines: ['Nightly', 'other'] })).toEqual(['three', 'Élan_2']);
    expect(await ids({ text: 'NIGHT' })).toEqual(['Élan_2', 'one']);
    for (const text of ['éLAN', '_']) expect(await ids({ text })).toEqual(['Élan_2']);
    for (const text of ['%', '!', '\\']) expect(await ids({ text })).toEqual([]);
    expect(pluck(await store.dueRuns(30, 9), 'id')).toEqual(['Élan_2', 'one']);
  });

  it('pages through events in both directions, by pipeline and by run', async () => {
    const store = await fresh();
    for (const pipeline of 'pqprp') await write(store, pipeline, { run: `${pipeline}-run` });
    const ids = async (query) => pluck(await store.events({ newestFirst: false, limit: 9, ...query }), 'id');
    expect(await ids({ from: 2, limit: 2 })).toEqual([3, 4]);
    expect(await ids({ newestFirst: true, from: 4 })).toEqual([3, 2, 1]);
    expect(await ids({ newestFirst: true, pipelines: ['p', 'q'], limit: 3 })).toEqual([5, 3, 2]);
    expect(await ids({ run: 'p-run', pipelines: ['p'], from: 1 })).toEqual([3, 5]);
    const strangers = Array.from({ length: 600 }, (_, index) => `x${index}`);
    expect(await ids({ pipelines: ['p', 'p', ...strangers] })).toEqual(await ids({ pipelines: ['p'] }));
    expect(await ids({ pipelines: [] })).toEqual([]);
    expect(await ids({ run: 'p-run', pipelines: ['q', 'r'] })).toEqual([]);
  });

  it('sums counters at every grain', async () => {
    const store = await fresh();
    const tick = (at, delta) => ({ name: 'kept', at, delta });
    await write(store, 'p', { ticks: [tick(5, 1), tick(5, 2), tick(HOUR, 4), tick(25 * HOUR, -1)] });
    await write(store, 'q', { ticks: [tick(6, 0.5)] });
    const sums = (grain, more?) =>
      store.counters({ grain, from: 0, to: Number.POSITIVE_INFINITY, byPipeline: false, byStart: false, ...more });
    expect(await sums('total')).toEqual([{ name: 'kept', value: 6.5 }]);
    expect(await sums('instant', { from: 5, to: 6 })).toEqual([{ name: 'kept', value: 3 }]);
    expect(await sums('hour', { to: 2 * HOUR, byStart: true, pipelines: ['p'] })).toEqual([
      { name: 'kept', start: 0, value: 3 },
      { name: 'kept', start: HOUR, value: 4 },
    ]);
    expect(await sums('day', { to: 24 * HOUR, byPipeline: true })).toEqual([
      { name: 'kept', pipeline: 'p', value: 7 },
      { name: 'kept', pipeline: 'q', value: 0.5 },
    ]);
  });

  it('keeps blobs as first stored, per pipeline, until they are dropped', async () => {
    const store = await fresh();
    const blob = (digest, ...bytes) => ({ digest, bytes: new Uint8Array([9, ...bytes]).subarray(1) });
    await store.putBlobs('p', [blob('a', 0, 255), blob('a', 0, 255), blob('empty')]);
    await store.putBlobs('q', [blob('a', 7)]);
    await write(store, 'p', { blobs: [blob('a', 1), blob('b', 1, 2, 3)] });
    expect([...(await store.blob('p', 'a'))]).toEqual([0, 255]);
    expect(Object.fromEntries(await store.blobSizes('p', ['b', 'empty', 'absent']))).toEqual({ b: 3, empty: 0 });
    await write(store, 'p', { dropBlobs: ['a', 'b', 'empty'], blobs: [blob('b', 1, 2, 3)] });
    expect([...(await store.blobSizes('p')).keys()]).toEqual(['b']);
    expect(await store.blob('p', 'a')).toBeUndefined();
    expect([...(await store.blob('q', 'a'))]).toEqual([7]);
  });

  it('holds a reply and its scope until it expires', async () => {
    let now = 0;
    const store = await fresh({ now: () => now });
    const keep = (pipeline, ...replies) => store.append({ ...appendAfter(NO_HEAD, pipeline), events: [], replies });
    expect(await Promise.all([keep('p', reply('s', 10)), keep('q', reply('s', 10, '[]'))])).toEqual([true, false]);
    expect(await store.reply('s')).toEqual(reply('s', 10));
    expect(await store.heads({ limit: 9 })).toEqual([]);
    await keep('p', ...Array.from({ length: 1500 }, (_, index) => reply(`old${index}`, 10)));
    now = 10;
    expect(await store.reply('s')).toBeUndefined();
    expect(await keep('q', reply('s', 20, '[]'))).toBe(true);
    await store.dropExpiredReplies();
    now = 0;
    expect(await store.reply('s')).toEqual(reply('s', 20, '[]'));
    for (const scope of ['old0', 'old999', 'old1499']) expect(await store.reply(scope)).toBeUndefined();
  });

  it('finishes the appends that it was given before it closes, and refuses later ones', async () => {
    const store = await fresh();
    const written = store.append(appendAfter(NO_HEAD, 'p'));
    await store.close();
    expect(await written).toBe(true);
    await expect(store.append(appendAfter(NO_HEAD, 'q'))).rejects.toMatchObject({ code: 'store_unavailable' });
  });

  it('opened for reading, acts as empty before the ledger exists and never writes', async () => {
    const db = await freshDb(engine);
    const early = await opened(db, { readOnly: true });
    expect(await early.heads({ limit: 9 })).toEqual([]);
    await expect(write(early, 'p')).rejects.toMatchObject({ code: 'store_read_only' });
    await write(await opened(db), 'p');
    const reader = await opened(db, { readOnly: true });
    expect((await reader.head('p')).position).toBe(1);
    await expect(write(reader, 'p')).rejects.toMatchObject({ code: 'store_read_only' });
  });
});
