import { join } from 'node:path';
import { folderOf } from '../../core/folder.js';
import { isFolder } from '../../core/paths.js';
import { quote } from '../../core/problem.js';
import { assertBytes, type Bytes, type Delivered, type Destination, publishing } from './destination.js';
import { completeListing, type Digester, folderObject, type Stored } from './listing.js';
import { inParallel } from './parallel.js';
import { type LocalMember, membersOf } from './source.js';

/** Hides a network's latency without starving the other deliveries of a run. */
const MEMBERS_AT_ONCE = 4;

/** A store of single objects, which knows nothing of folder artifacts. */
export interface ObjectStore {
  algorithms: Destination['algorithms'];
  /** The objects below a folder key, or all of them for `''`. */
  list(folder: string): Promise<Stored[]>;
  digest: Digester;
  /** The SHA-256 of an object for which the store gave none, found by reading it. */
  read(object: Stored): Promise<string>;
  put(file: string, key: string, bytes: Bytes): Promise<Delivered>;
  copy(from: string, key: string, bytes: Bytes): Promise<Delivered>;
  remove(key: string): Promise<void>;
  /** Makes a folder with no members show in listings. */
  keepEmpty(folder: string): Promise<void>;
  close(): void;
}

/** Gives a store folder keys. Each member lands whole, and the folder's digest is right only once all have. */
export function remoteDestination(store: ObjectStore, cacheDir: string): Destination {
  const filesIn = async (folder: string) => (await store.list(folder)).filter(({ key }) => !isFolder(key));

  async function replace(key: string, members: LocalMember[], send: (member: LocalMember) => Promise<Delivered>) {
    const present = new Map((await store.digest(await filesIn(key))).map((object) => [object.key, object]));
    const names = new Set(members.map(({ path }) => key + path));
    const stale = [...present.keys()].filter((name) => !names.has(name));
    return publishing(async () => {
      // Stale members go first: to a store that ignores letter case, one of them may be a new member's own name.
      await inParallel(stale, MEMBERS_AT_ONCE, (name) => store.remove(name));
      if (members.length === 0) await store.keepEmpty(key);
      const landed = await inParallel(members, MEMBERS_AT_ONCE, async (member) => {
        const found = present.get(key + member.path);
        const { generation } = found && holds(found, member) ? found : await send(member);
        return { path: member.path, generation };
      });
      return { generation: folderOf(landed).generation };
    });
  }

  async function copyFolder(from: string, key: string, bytes: Bytes): Promise<Delivered> {
    if (from.startsWith(key) || key.startsWith(from)) throw new Error(`it overlaps its source ${quote(from)}`);
    const sources = await inParallel(await store.digest(await filesIn(from)), MEMBERS_AT_ONCE, async (object) => ({
      ...object,
      path: object.key.slice(from.length),
      sha256: object.sha256 ?? (await store.read(object)),
    }));
    assertBytes(folderObject(from, sources), bytes, from);
    return replace(key, sources, (member) => store.copy(from + member.path, key + member.path, member));
  }

  return {
    algorithms: store.algorithms,
    list: async (wanted) => completeListing(await store.list(''), wanted, (objects) => store.digest(objects)),
    async upload(file, key, bytes) {
      if (!isFolder(key)) return store.put(file, key, bytes);
      const members = await membersOf(file, bytes, { cacheDir, algorithms: store.algorithms });
      return replace(key, members, (member) => store.put(join(file, member.path), key + member.path, member));
    },
    copy: (from, key, bytes) => (isFolder(key) ? copyFolder(from, key, bytes) : store.copy(from, key, bytes)),
    close: async () => store.close(),
  };
}

function holds(object: Stored, member: LocalMember): boolean {
  if (object.size !== member.size) return false;
  if (object.sha256) return object.sha256 === member.sha256;
  return Object.entries(object.digests ?? {}).some(([algorithm, digest]) => member.digests?.[algorithm] === digest);
}
