import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { describe, expect, it } from 'vitest';
import { examine } from '../../src/store/maintenance/examine.js';
import { openStore } from '../../src/store/open.js';
import { sqlStore } from '../../src/store/sql-store.js';
import { connect } from '../../src/store/sqlite/connect.js';
import { SqliteEngine } from '../../src/store/sqlite/engine.js';
import { freshDb } from '../support/store.js';
import { appendAfter, NO_HEAD, opened, row, tamper, write } from './ledger.js';

const newFile = () => freshDb('sqlite');

describe('a SQLite ledger', () => {
  it('is made in a private folder, with a write-ahead log that is synced on every commit', async () => {
    const db = join(dirname(await newFile()), 'new', 'folder', 'relict.db');
    const connection = await connect(db);
    expect(connection.pragma('journal_mode', { simple: true })).toBe('wal');
    expect(connection.pragma('synchronous', { simple: true })).toBe(2);
    expect([dirname(db), db, `${db}-wal`].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600, 0o600]);
    connection.close();
  });

  it('is neither made nor given side files by a reader', async () => {
    const db = await newFile();
    await (await openStore(join(dirname(db), 'absent', 'relict.db'), { readOnly: true })).close();
    await (await openStore(db)).close();
    const bytes = readFileSync(db);
    await (await openStore(db, { readOnly: true })).close();
    expect(readdirSync(dirname(db))).toEqual(['relict.db']);
    expect(readFileSync(db).equals(bytes)).toBe(true);
  });

  it('commits the appends of one turn together', async () => {
    const statements = [];
    const db = await newFile();
    (await connect(db)).close();
    const store = sqlStore(new SqliteEngine(new Database(db, { verbose: (text) => statements.push(text) })));
    const appends = Array.from({ length: 50 }, (_, index) => store.append(appendAfter(NO_HEAD, `p${index}`)));
    expect(await Promise.all(appends)).not.toContain(false);
    expect(statements.filter((text) => text === 'COMMIT')).toHaveLength(1);
    await store.close();
  });

  it('stores large changes in a fraction of their size', async () => {
    const db = await newFile();
    const append = appendAfter(NO_HEAD, 'p', { rows: Array.from({ length: 2000 }, (_, index) => row(`${index}`)) });
    await (await opened(db)).append(append);
    const connection = new Database(db);
    const stored = connection.prepare('select length(changes) from events').pluck().get();
    connection.close();
    expect(stored).toBeLessThan(append.events[0].changes.length / 3);
  });

  it.each([
    ['some other file', (db) => writeFileSync(db, 'name,amount\n'.repeat(100)), 'store_corrupt', 'not a SQLite'],
    ["another program's database", (db) => tamper(db, 'create table orders (id)'), 'store_corrupt', 'another program'],
    [
      'a ledger from a newer version',
      async (db) => {
        await (await openStore(db)).close();
        await tamper(db, 'pragma user_version = 999');
      },
      'store_too_new',
      'version 999',
    ],
  ])('refuses %s, and leaves it as it was', async (_, make, code, words) => {
    const db = await newFile();
    await make(db);
    const bytes = readFileSync(db);
    for (const readOnly of [false, true]) {
      await expect(openStore(db, { readOnly })).rejects.toMatchObject({
        code,
        message: expect.stringContaining(words),
      });
    }
    expect(readFileSync(db).equals(bytes)).toBe(true);
    expect(readdirSync(dirname(db))).toEqual(['relict.db']);
  });

  it('refuses a place that cannot hold one', async () => {
    const db = await newFile();
    await expect(openStore(dirname(db))).rejects.toThrow('names a folder');
    writeFileSync(db, '');
    await expect(openStore(join(db, 'below'))).rejects.toMatchObject({ code: 'store_unavailable' });
    for (const place of ['', 'mysql://user:secret@localhost/db', 'postgres:secret']) {
      await expect(openStore(place)).rejects.toMatchObject({
        code: 'usage',
        message: expect.not.stringMatching(/secret/),
      });
    }
  });

  it('reports damaged pages when they are read, and to the doctor', async () => {
    const db = await newFile();
    const store = await openStore(db);
    const keys = Array.from({ length: 3000 }, (_, index) => `key ${index}`);
    await write(store, 'p', { rows: keys.map((key) => row(key)) });
    await store.close();
    const bytes = readFileSync(db);
    writeFileSync(db, bytes.fill(0xff, bytes.length - 8 * 4096));
    await expect((await opened(db)).rows('p', 'note', keys)).rejects.toMatchObject({ code: 'store_corrupt' });
    expect(await examine(db, async () => true)).toContainEqual(
      expect.objectContaining({ name: 'database', status: 'failed' }),
    );
  });

  it('refuses only the append that does not fit, and takes it once there is room', async () => {
    const connection = await connect(await newFile());
    const store = sqlStore(new SqliteEngine(connection));
    connection.pragma(`max_page_count = ${connection.pragma('page_count', { simple: true }) + 5}`);
    const large = appendAfter(NO_HEAD, 'large', { blobs: [{ digest: 'd', bytes: Buffer.alloc(1 << 20) }] });
    const appends = [appendAfter(NO_HEAD, 'before'), large, appendAfter(NO_HEAD, 'after')];
    expect(await Promise.allSettled(appends.map((append) => store.append(append)))).toMatchObject([
      { value: true },
      { reason: { code: 'store_full' } },
      { value: true },
    ]);
    connection.pragma('max_page_count = 100000');
    expect(await store.append(large)).toBe(true);
    await store.close();
  });

  it('acknowledges nothing once its file has been removed', async () => {
    const db = await newFile();
    const store = await opened(db);
    await write(store, 'p');
    rmSync(db);
    await expect(write(store, 'p')).rejects.toThrow('removed or replaced');
  });

  it('keeps answering reads while a write waits for a lock, and writes once it is free', async () => {
    const db = await newFile();
    const store = await opened(db);
    const rival = new Database(db).exec('begin immediate');
    const written = store.append(appendAfter(NO_HEAD, 'p'));
    await sleep(50);
    expect((await store.head('p')).position).toBe(0);
    rival.close();
    expect(await written).toBe(true);
  });
});
