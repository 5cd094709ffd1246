import { join, resolve } from 'node:path';
import type { FileEntry } from '../../contract/evidence.js';
import { Cache } from './cache.js';
import type { Algorithm } from './digests.js';
import { type Job, type Reading, requestKey } from './examine.js';
import { lookAt, type Place, STATE_FOLDER } from './locate.js';
import { examineAll } from './pool.js';
import { isSettled, modifiedAt, type Stamp, stampOf } from './stamp.js';
import { nextTurn, turnIsOver } from './turns.js';
import { report, type Wants } from './wants.js';

/** A file that was just being finished settles by the next try. One that is still being written never does. */
const READ_TRIES = 3;
const NOTHING: Reading = { digests: {}, findings: {} };

export interface ScanOptions {
  root: string;
  /** Read every file, whatever the cache says. */
  rehash?: boolean;
  cache?: 'use' | 'read-only' | 'off';
  /** By default `.relict` in the root. */
  cacheDir?: string;
}

/** A file to look at. `entry` is filled in, unless the file is absent. */
export interface Item {
  place: Place;
  wants: Wants;
  entry?: FileEntry;
}

interface Stamped {
  item: Item;
  stamp: Stamp;
  settled: boolean;
  known: Reading;
}

/** Gives each item its entry, from the cache where it can and from the bytes where it must. */
export async function survey(items: readonly Item[], options: ScanOptions): Promise<void> {
  const root = resolve(options.root);
  const { cache: mode = 'use', cacheDir = join(root, STATE_FOLDER) } = options;
  const cache = mode === 'off' ? undefined : Cache.open(resolve(cacheDir));
  const recalled = options.rehash ? undefined : cache;
  const kept = mode === 'use' ? cache : undefined;

  let open = items;
  for (let tries = 0; tries < READ_TRIES && open.length > 0; tries++) {
    const unread = await recall(open, root, recalled);
    const changed: Item[] = [];
    for (const [job, outcome] of await examineAll([...unread.keys()])) {
      const stamped = unread.get(job) as Stamped;
      if (outcome === 'changed') changed.push(stamped.item);
      else if ('error' in outcome) refuse(stamped.item, outcome.error);
      else accept(stamped, outcome, kept);
    }
    open = changed;
  }
  for (const item of open) refuse(item, 'It kept changing while it was read. Scan it again when its writer is done.');
  kept?.save();
}

/** Answers the items that need no reading, and returns a job for each of the others. */
async function recall(items: readonly Item[], root: string, cache?: Cache): Promise<Map<Job, Stamped>> {
  const unread = new Map<Job, Stamped>();
  for (const item of items) {
    if (turnIsOver()) await nextTurn();
    const stamped = stampItem(item, cache);
    if (!stamped) continue;
    const { stamp, known } = stamped;
    const algorithms = ['sha256' as const, ...item.wants.algorithms].filter((name) => !known.digests[name]);
    const requests = item.wants.requests.filter((request) => !known.findings[requestKey(request)]);
    if (algorithms.length === 0 && requests.length === 0) item.entry = entryOf(stamped, known);
    else unread.set({ root, path: item.place.path, file: item.place.file, stamp, algorithms, requests }, stamped);
  }
  return unread;
}

function stampItem(item: Item, cache?: Cache): Stamped | undefined {
  const nowMs = Date.now();
  const stat = item.place.error ?? lookAt(item.place.file);
  if (stat === undefined) return undefined;
  if (typeof stat === 'string') return refuse(item, stat);
  if (!stat.isFile()) {
    const folder = 'It is a folder, not a file. End its path with "/" to name a folder.';
    return refuse(item, stat.isDirectory() ? folder : 'It is a pipe, socket or device, not a file.');
  }
  const stamp = stampOf(stat);
  return { item, stamp, settled: isSettled(stat, nowMs), known: cache?.get(item.place.file, stamp) ?? NOTHING };
}

function refuse(item: Item, error: string): undefined {
  item.entry = { path: item.place.path, error };
}

function accept(stamped: Stamped, fresh: Reading, cache?: Cache): void {
  const { item, stamp, settled, known } = stamped;
  const reading =
    known === NOTHING
      ? fresh
      : { digests: { ...known.digests, ...fresh.digests }, findings: { ...known.findings, ...fresh.findings } };
  item.entry = entryOf(stamped, reading);
  if (settled) cache?.set(item.place.file, stamp, reading);
}

function entryOf({ item, stamp, settled }: Stamped, { digests, findings }: Reading): FileEntry {
  const { algorithms, requests, disputed } = item.wants;
  const entry: FileEntry = { path: item.place.path, size: stamp.size, sha256: digests.sha256 };
  if (algorithms.length > 0) entry.digests = pick(digests, algorithms);
  if (settled) entry.generation = stamp.generation;
  entry.modified_at = modifiedAt(stamp);
  if (requests.length === 0 && disputed.length === 0) return entry;
  const found = requests.map((request) => [request.property, findings[requestKey(request)] ?? {}] as const);
  return { ...entry, ...report(found, disputed) };
}

const pick = (digests: Reading['digests'], algorithms: readonly Algorithm[]): Record<string, string> =>
  Object.fromEntries(Object.entries(digests).filter(([name]) => algorithms.includes(name as Algorithm)));
