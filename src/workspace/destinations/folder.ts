import { lstatSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { SNAPSHOT_MAX_ENTRIES } from '../../core/limits.js';
import { isFolder } from '../../core/paths.js';
import { quote } from '../../core/problem.js';
import { scan } from '../scan/index.js';
import { generationOf } from '../scan/stamp.js';
import { nextTurn, turnIsOver } from '../scan/turns.js';
import { STATE_FOLDER } from '../state-folder.js';
import { type Bytes, type Delivered, type Destination, publishing, reasonOf } from './destination.js';
import { nearestFolder, putFile, putFolder } from './folder-write.js';
import { completeListing, folderObject, type Stored } from './listing.js';
import { membersOf } from './source.js';
import { isAbandoned, isStaged, stagingName } from './staging.js';

/** It stands at the top of a mounted disk, and only root can read it. */
const RECOVERY_FOLDER = 'lost+found';

/** A folder on a local or mounted disk. `cacheDir` holds the workspace's scan cache. */
export function openFolder(base: string, cacheDir: string, readOnly: boolean): Destination {
  async function digest(objects: Stored[]): Promise<Stored[]> {
    const targets = objects.map(({ key }) => ({ path: key }));
    const scanned = await scan(targets, { root: base, cacheDir, cache: readOnly ? 'read-only' : 'use' });
    const byKey = new Map(scanned.map((entry) => [entry.path, entry]));
    return objects.flatMap((object) => {
      const entry = byKey.get(object.key);
      if (!entry) return [];
      const { size = object.size, generation = object.generation, sha256 } = entry;
      return { key: object.key, size, generation, ...(sha256 && { sha256 }) };
    });
  }

  async function put(source: string, key: string, bytes: Bytes, from?: string): Promise<Delivered> {
    if (!isFolder(key)) return { generation: await putFile(source, base, key, bytes, from) };
    await putFolder(source, base, key, await membersOf(source, bytes, { cacheDir, from }));
    const stored = await publishing(() => walk(base, key));
    return {
      generation: folderObject(
        key,
        stored.filter((object) => !isFolder(object.key)),
      ).generation,
    };
  }

  return {
    algorithms: [],
    async list(wanted) {
      const exists = lstatSync(base, { throwIfNoEntry: false });
      // The link may lead to a disk that is not mounted, which is not the same as an empty one.
      if (exists && !statSync(base, { throwIfNoEntry: false })) throw new Error('it is a link to nothing');
      return exists ? completeListing(await walk(base, '', readOnly ? undefined : sweep), wanted, digest) : [];
    },
    upload: (file, key, bytes) => put(file, key, bytes),
    async copy(from, key, bytes) {
      nearestFolder(base, from);
      if (lstatSync(resolve(base, from)).isSymbolicLink()) throw new Error(`${quote(from)} is a link`);
      return put(join(base, from), key, bytes, from);
    },
    async close() {},
  };
}

/** The files and folders below `start`. Links are not followed, so nothing outside the destination is listed. */
async function walk(base: string, start: string, onStaged?: (file: string) => void): Promise<Stored[]> {
  const stored: Stored[] = [];
  const folders = [start];
  for (let folder = folders.pop(); folder !== undefined; folder = folders.pop()) {
    for (const name of namesIn(base, folder)) {
      if (turnIsOver()) await nextTurn();
      if (name === STATE_FOLDER || folder + name === RECOVERY_FOLDER) continue;
      const file = join(base, folder, name);
      if (isStaged(name)) {
        onStaged?.(file);
        continue;
      }
      const stat = lstatSync(file, { bigint: true, throwIfNoEntry: false });
      if (!stat?.isFile() && !stat?.isDirectory()) continue;
      const key = stat.isFile() ? folder + name : `${folder}${name}/`;
      if (stat.isDirectory()) folders.push(key);
      const count = stored.push({ key, size: Number(stat.size), generation: generationOf(stat) });
      if (count > SNAPSHOT_MAX_ENTRIES) throw new Error(`it has more than ${SNAPSHOT_MAX_ENTRIES} entries`);
    }
  }
  return stored;
}

function namesIn(base: string, folder: string): string[] {
  try {
    return readdirSync(join(base, folder));
  } catch (error) {
    if (folder === '') throw error;
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return [];
    throw new Error(`in ${quote(folder)}, ${reasonOf(error)}`, { cause: error });
  }
}

/** Deletes what a killed upload left. */
function sweep(file: string): void {
  try {
    if (!isAbandoned(file, lstatSync(file).mtimeMs)) return;
    // Renamed first: an upload that was alive after all then fails, instead of publishing half a folder.
    const claimed = join(dirname(file), stagingName());
    renameSync(file, claimed);
    rmSync(claimed, { recursive: true });
  } catch {
    // Another process got there first, or it is not ours to delete. It is never listed either way.
  }
}
