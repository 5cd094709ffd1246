import { inspect } from 'node:util';
import { describe, expect, it } from 'vitest';
import { openStore } from '../../src/store/open.js';
import { connect } from '../../src/store/postgres/connect.js';
import { privatePostgres } from '../support/postgres.js';
import { ENGINES, freshDb, postgresQuery } from '../support/store.js';
import { opened, reply, row, run, tamper, write } from './ledger.js';

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));

describe('a PostgreSQL URL', () => {
  it.each(['hunter2', '12/hunter2', 'Zq#ter2', 'Zq?ter2', 'hunter2%zz'])(
    'never shows the password %s',
    async (password) => {
      // Nothing listens in a folder that does not exist.
      const url = `postgres://me:${password}@/relict?host=/nonexistent/relict-test`;
      const failure = await openStore(url).catch((error) => error);
      expect(failure.name).toBe('Problem');
      expect(inspect(failure, { depth: 9 })).not.toMatch(/Zq|ter2/);
    },
  );
});

describe.runIf(ENGINES.includes('postgres'))('a PostgreSQL ledger', () => {
  it('is migrated once by servers that start together', async () => {
    const db = await freshDb('postgres');
    const stores = await times(6, () => opened(db));
    expect(await times(6, (index) => write(stores[index], `p${index}`))).not.toContain(false);
  });

  it('feeds every event to a reader, in order, while servers contend without deadlock', async () => {
    const db = await freshDb('postgres');
    const [reader, ...writers] = await times(4, () => opened(db));
    const [seen, each] = [[], 25];
    const writing = times(9, async (worker) => {
      const blobs = ['a', 'b', 'c'].map((digest) => ({ digest, bytes: Buffer.of(1) }));
      for (let count = 0; count < each; ) {
        const [store, pipeline] = [writers[worker % 3], `p${(worker + count) % 4}`];
        await store.putBlobs(pipeline, blobs.toReversed());
        const what = { rows: [row('shared')], runs: [run(pipeline)], replies: [reply(`${worker} ${count}`, 1)] };
        if (await write(store, pipeline, { ...what, ...(count % 2 ? { blobs } : { dropBlobs: ['a', 'b'] }) })) count++;
        await store.dropExpiredReplies();
      }
    });
    let written = false;
    const done = writing.finally(() => (written = true));
    for (let last = false; !last; ) {
      last = written;
      seen.push(...(await reader.events({ newestFirst: false, from: seen.at(-1)?.id, limit: 1000 })));
    }
    await done;
    expect(seen).toHaveLength(9 * each);
    expect(seen).toEqual(await reader.events({ newestFirst: false, limit: 1000 }));
  });

  it('commits synchronously even when the URL asks otherwise', async () => {
    const url = new URL(await freshDb('postgres'));
    url.searchParams.set('options', `${url.searchParams.get('options')} -csynchronous_commit=off`);
    expect(await postgresQuery(url.href, 'show synchronous_commit')).toEqual([{ synchronous_commit: 'off' }]);
    const pool = await connect(url.href);
    expect((await pool.query('show synchronous_commit')).rows).toEqual([{ synchronous_commit: 'on' }]);
    await pool.end();
  });

  it("refuses another program's tables and a newer version's", async () => {
    const [foreign, newer] = await times(2, () => freshDb('postgres'));
    await tamper(foreign, 'create table orders (id int)');
    await expect(openStore(foreign)).rejects.toThrow("another program's tables");
    await (await openStore(newer)).close();
    await tamper(newer, 'insert into relict_migrations values (999)');
    await expect(openStore(newer)).rejects.toMatchObject({ code: 'store_too_new' });
  });

  it('names a wrong password as the cause without showing it', async () => {
    const url = Object.assign(new URL(await freshDb('postgres')), { password: 'hunter2' });
    const failure = await openStore(url.href).catch((error) => error);
    expect(failure.message).toContain('password authentication failed');
    expect(inspect(failure, { depth: 9 })).not.toContain('hunter2');
  });

  it('refuses while its server is down, and carries on with nothing lost when it is back', async () => {
    const server = await privatePostgres();
    const store = await opened(server.url);
    await write(store, 'p', { rows: [row('before')] });
    await server.crash();
    await expect(write(store, 'p')).rejects.toMatchObject({ code: 'store_unavailable' });
    await server.start();
    expect(await write(store, 'p')).toBe(true);
    expect((await store.head('p')).position).toBe(2);
  });
});
