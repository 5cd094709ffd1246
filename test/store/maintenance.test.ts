import { existsSync, readdirSync, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, it } from 'vitest';
import { examine, rebuildState } from '../../src/store/maintenance/examine.js';
import { transfers } from '../../src/store/maintenance/transfer.js';
import { openStore } from '../../src/store/open.js';
import { ENGINES, freshDb } from '../support/store.js';
import { sha } from '../support/workspace.js';
import { opened, reply, row, run, tamper, write } from './ledger.js';

const FAR_FUTURE = 2 ** 50;
const blobIsIntact = async (digest, bytes) => sha(bytes) === digest;
const markRestored = async (store) => void (await write(store, '.store', { rows: [row('restored')] }));
const { backup, restore, migrate } = transfers({ blobIsIntact, markRestored });
const newFile = () => freshDb('sqlite');

/** A closed ledger with something in every table, and one event large enough to be compressed. */
async function filled(engine) {
  const db = await freshDb(engine);
  const store = await openStore(db);
  const many = Array.from({ length: 500 }, (_, index) => row(`clips/é${index}`, { scope: 's', rank: index }));
  const ticks = [0.1, 0.2, 3].map((delta) => ({ name: 'kept', at: 7, delta }));
  await write(store, 'p', { runs: [run('z')], rows: many, ticks, run: 'z', once: 'once' });
  await write(store, 'q', { runs: [run('a', { dueAt: 4 })], rows: [row('open', { open: true, rank: 1 })], ticks });
  await write(store, 'p', { runs: [run('z', { status: 'failed' }), run('m')], replies: [reply('s', FAR_FUTURE)] });
  await store.putBlobs('p', [{ digest: sha('plan'), bytes: Buffer.from('plan') }]);
  await store.close();
  return db;
}

async function contentsOf(db) {
  const store = await openStore(db, { readOnly: true });
  const within = { pipelines: ['p', 'q'], limit: 1000 };
  const counters = await store.counters({ grain: 'day', from: 0, to: 1, byPipeline: true, byStart: true });
  const contents = {
    events: await store.events({ ...within, newestFirst: false }),
    runs: (await store.runs(within)).map(({ ordinal: _, ...rest }) => rest),
    rows: await store.allRows({ pipeline: 'p', kind: 'note', limit: 1000 }),
    open: await store.openRows({ pipeline: 'q', kind: 'note', limit: 1000 }),
    counters: counters.map((counter) => ({ ...counter, value: counter.value.toFixed(6) })),
    blob: await store.blob('p', sha('plan')),
    reply: await store.reply('s'),
  };
  await store.close();
  return contents;
}

async function failures(db) {
  const failed = (await examine(db, blobIsIntact)).filter(({ status }) => status === 'failed');
  return Object.fromEntries(failed.map(({ name, faults }) => [name, faults]));
}

const UNGUARD = {
  sqlite: 'drop trigger events_never_change; drop trigger events_never_leave;',
  postgres: 'alter table events disable trigger events_append_only;',
};

describe.each(ENGINES)('maintenance on %s', (engine) => {
  it('finds nothing wrong with a sound ledger, even while it is being written', async () => {
    const db = await filled(engine);
    const store = await opened(db);
    let examined = false;
    const writing = (async () => {
      for (let count = 0; !examined; count++) await write(store, 'busy', { rows: [row(`${count}`)] });
    })();
    const found = await failures(db).finally(() => (examined = true));
    await writing;
    expect(found).toEqual({});
  });

  it('names state that strays from the events, and rebuilds it', async () => {
    const db = await filled(engine);
    const before = await contentsOf(db);
    await tamper(
      db,
      `update state_rows set value = '0' where key = 'clips/é3'; delete from runs where id = 'z';
       update counters set value = 9 where grain = 0 and pipeline = 'q';
       insert into state_rows values ('p', 'note', 'stray', null, null, 0, '1')`,
    );
    expect((await failures(db)).state.sort()).toEqual([
      'In counters, "0" "q" "0" "kept" differs from its events.',
      'In runs, "z" is missing.',
      'In state_rows, "p" "note" "clips/é3" differs from its events.',
      'In state_rows, "p" "note" "stray" comes from no event.',
    ]);
    await rebuildState(db);
    expect(await failures(db)).toEqual({});
    expect(await contentsOf(db)).toEqual(before);
    const store = await opened(db);
    await write(store, 'p', { runs: [run('newest')] });
    expect((await store.runs({ limit: 1 }))[0].id).toBe('newest');
  });

  it.each([
    ["update events set data = '[]' where id = 1", 'Event 1 in the pipeline "p" does not match its hash.'],
    [
      'update events set changes = substr(changes, 1, 50) where id = 1',
      'Event 1 in the pipeline "p" does not match its hash.',
    ],
    ['delete from events where id = 1', 'Event 2 in the pipeline "p" follows event 0.'],
    ['delete from events where id = 3', 'The events in the pipeline "p" end at 1, not at 2.'],
  ])('notices "%s", and neither rebuilds from such events nor backs them up', async (damage, fault) => {
    const db = await filled(engine);
    await tamper(db, `${UNGUARD[engine]} ${damage}`);
    expect(await failures(db)).toEqual({ database: [expect.stringContaining('append-only')], 'hash chain': [fault] });
    await expect(rebuildState(db)).rejects.toThrow(fault);
    const file = await newFile();
    await expect(backup(db, file)).rejects.toThrow(fault);
    expect(readdirSync(dirname(file))).toEqual([]);
  });

  it('notices a blob that no longer matches its digest', async () => {
    const db = await filled(engine);
    await tamper(db, 'update blobs set bytes = substr(bytes, 1, 2)');
    expect(await failures(db)).toEqual({ blobs: [expect.stringContaining(sha('plan'))] });
  });

  it('backs up a ledger that is in use to one private file, and never over another', async () => {
    const db = await filled(engine);
    await opened(db);
    const file = await newFile();
    expect(await backup(db, file)).toEqual({ events: 3, runs: 3, blobs: 1, bytes: statSync(file).size });
    expect(statSync(file).mode & 0o777).toBe(0o600);
    expect(await contentsOf(file)).toEqual(await contentsOf(db));
    expect(readdirSync(dirname(file))).toEqual(['relict.db']);
    await expect(backup(db, file)).rejects.toThrow('already exists');
  });

  it('restores a backup with the mark of a restore, leaving the backup as it was', async () => {
    const [source, file, db] = [await filled('sqlite'), await newFile(), await freshDb(engine)];
    await backup(source, file);
    const bytes = readFileSync(file);
    expect(await restore(file, db)).toEqual({ events: 3, runs: 3, blobs: 1 });
    expect(await contentsOf(db)).toEqual(await contentsOf(source));
    expect((await (await opened(db)).rows('.store', 'note', ['restored'])).size).toBe(1);
    expect(readFileSync(file).equals(bytes)).toBe(true);
  });

  it('refuses to restore, rebuild or migrate while the ledger is in use', async () => {
    const [db, file] = [await filled(engine), await filled('sqlite')];
    const store = await opened(db);
    for (const act of [() => restore(file, db), () => rebuildState(db), async () => migrate(db, await newFile())]) {
      await expect(act()).rejects.toMatchObject({ code: 'store_busy', message: expect.stringContaining('in use') });
    }
    expect(await write(store, 'p')).toBe(true);
  });

  it('creates no ledger where it was asked to read one', async () => {
    const [db, file] = [await freshDb(engine), await newFile()];
    for (const act of [() => backup(db, file), () => migrate(db, file), () => rebuildState(db)]) {
      await expect(act()).rejects.toMatchObject({ code: 'not_found' });
    }
    expect(await examine(db, blobIsIntact)).toMatchObject([{ status: 'warning', detail: 'no ledger here yet' }]);
    expect(existsSync(file)).toBe(false);
  });

  it.each(ENGINES)('migrates to an empty ledger on %s, which carries on from the same ids', async (other) => {
    const [from, to] = [await filled(engine), await freshDb(other)];
    expect(await migrate(from, to)).toEqual({ events: 3, runs: 3, blobs: 1 });
    expect(await contentsOf(to)).toEqual(await contentsOf(from));
    await expect(migrate(from, to)).rejects.toThrow('already holds a ledger');
    const store = await opened(to);
    await write(store, 'p', { runs: [run('newest')] });
    expect((await store.events({ newestFirst: true, limit: 1 }))[0].id).toBe(4);
    expect((await store.runs({ limit: 9 })).map(({ id }) => id)).toEqual(['newest', 'm', 'a', 'z']);
  });

  it('leaves the destination empty when the copy fails verification', async () => {
    const [from, to] = [await filled('sqlite'), await freshDb(engine)];
    await tamper(from, 'delete from runs');
    await expect(migrate(from, to)).rejects.toMatchObject({ hint: expect.stringContaining('--rebuild') });
    expect((await contentsOf(to)).events).toEqual([]);
  });

  it('warns of a clock that is behind the ledger', async () => {
    const db = await freshDb(engine);
    await write(await opened(db), 'p', { at: FAR_FUTURE });
    expect(await examine(db, blobIsIntact)).toContainEqual(
      expect.objectContaining({ name: 'clock', status: 'warning' }),
    );
  });
});

it('refuses a destination in which a copy would not last, or that is its own source', async () => {
  const db = await filled('sqlite');
  for (const place of [':memory:', `${dirname(db)}/new/`]) {
    for (const act of [backup, restore, migrate]) {
      await expect(async () => act(db, place)).rejects.toThrow('does not name a file');
    }
  }
  await expect(migrate(db, `${dirname(db)}/./relict.db`)).rejects.toThrow('already holds a ledger');
  expect(readdirSync(dirname(db))).toEqual(['relict.db']);
});

describe('restoring over a SQLite ledger', () => {
  it('keeps the ledger that it replaces, whole', async () => {
    const [db, file] = [await filled('sqlite'), await newFile()];
    await backup(db, file);
    const store = await openStore(db);
    await write(store, 'p', { rows: [row('after the backup')] });
    await store.close();
    const latest = await contentsOf(db);
    const { replaced } = await restore(file, db);
    expect(await contentsOf(replaced)).toEqual(latest);
    expect(await contentsOf(db)).toEqual(await contentsOf(file));
    expect(readdirSync(dirname(db))).toHaveLength(2);
  });

  it('replaces one that is too damaged to open', async () => {
    const [db, file] = [await newFile(), await filled('sqlite')];
    writeFileSync(db, 'not a database'.repeat(100));
    const { replaced } = await restore(file, db);
    expect(readFileSync(replaced, 'utf8')).toBe('not a database'.repeat(100));
    expect(await failures(db)).toEqual({});
  });

  it.each([
    ['cut short', (file) => truncateSync(file, statSync(file).size - 4096), 'store_corrupt'],
    ['empty', (file) => truncateSync(file, 0), 'not_found'],
    ['not a database', (file) => writeFileSync(file, 'x'.repeat(4096)), 'store_corrupt'],
    ['from a newer version', (file) => tamper(file, 'pragma user_version = 999'), 'store_too_new'],
  ])('changes nothing when the backup is %s', async (_, damage, code) => {
    const [db, file] = [await filled('sqlite'), await filled('sqlite')];
    const bytes = readFileSync(db);
    await damage(file);
    await expect(restore(file, db)).rejects.toMatchObject({ code });
    expect(readFileSync(db).equals(bytes)).toBe(true);
    expect(readdirSync(dirname(db))).toEqual(['relict.db']);
  });

  it('changes nothing when the restore cannot be marked', async () => {
    const [db, file] = [await newFile(), await filled('sqlite')];
    const failing = transfers({ blobIsIntact, markRestored: () => Promise.reject(new Error('unmarked')) });
    await expect(failing.restore(file, db)).rejects.toThrow('unmarked');
    expect(readdirSync(dirname(db))).toEqual([]);
  });
});
