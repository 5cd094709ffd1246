// Small builders shared by the store's tests.
import Database from 'better-sqlite3';
import { onTestFinished } from 'vitest';
import { encodeChanges, eventHash } from '../../src/store/chain.js';
import { openStore } from '../../src/store/open.js';
import { postgresQuery } from '../support/store.js';

export async function opened(db, options?) {
  const store = await openStore(db, options);
  onTestFinished(() => store.close());
  return store;
}

/** An append of one well-chained event after `head`. */
export function appendAfter(head, pipeline, { rows = [], runs = [], ticks = [], run, once, at, ...rest } = {}) {
  const changes = { rows, runs, ticks };
  const position = head.position + 1;
  const event = { position, run, once, type: 'noted', principal: 'test', at: at ?? 1000 + position, data: '{}' };
  const unhashed = { ...event, changes: encodeChanges(changes) };
  const events = [{ ...unhashed, hash: eventHash(head.hash, pipeline, unhashed) }];
  return { pipeline, expected: head.position, events, changes, blobs: [], dropBlobs: [], replies: [], ...rest };
}

export const NO_HEAD = { position: 0, hash: '' };

export const write = async (store, pipeline, what?) =>
  store.append(appendAfter(await store.head(pipeline), pipeline, what));

export const row = (key, more = {}) => ({ kind: 'note', key, value: JSON.stringify({ key }), ...more });
export const run = (id, more = {}) => ({ id, status: 'running', value: '{}', ...more });
export const reply = (scope, expiresAt, body = '{}') => ({ scope, requestDigest: 'd', status: 201, body, expiresAt });

/** Runs SQL behind the store's back. */
export async function tamper(db, script) {
  if (db.startsWith('postgres')) return void (await postgresQuery(db, script));
  const connection = new Database(db);
  try {
    connection.exec(script);
  } finally {
    connection.close();
  }
}
