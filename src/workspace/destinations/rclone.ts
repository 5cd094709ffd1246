import type { Readable } from 'node:stream';
import { json, text } from 'node:stream/consumers';
import { digestOf } from '../../core/digest.js';
import { quote } from '../../core/problem.js';
import { type Algorithm, hasherFor } from '../scan/digests.js';
import { type Bytes, type Delivered, type Destination, publishing } from './destination.js';
import type { Stored } from './listing.js';
import { inParallel } from './parallel.js';
import { type Call, RcloneError, runRclone } from './rclone-process.js';
import type { ObjectStore } from './remote.js';
import { chunksOf, digestOfStream, verified, withFile } from './source.js';
import { isAbandoned, isStaged, stagingName } from './staging.js';

const PREFERRED: Algorithm[] = ['sha256', 'dropbox', 'md5'];
/** rclone's own default for transfers. */
const READS_AT_ONCE = 4;

/** One entry of `rclone lsjson`. */
interface Item {
  Path: string;
  Size: number;
  ModTime: string;
  IsDir: boolean;
  Hashes?: Record<string, string>;
}

interface Features {
  Hashes: string[] | null;
  Features: { SlowHash?: boolean };
}

/** `remote` is `name:path`, as rclone takes it. */
export async function openRclone(remote: string, root: string, readOnly: boolean): Promise<ObjectStore> {
  const features = (await runRclone({
    words: ['backend', 'features'],
    paths: [remote],
    cwd: root,
    read: json,
  })) as Features;
  const algorithm = PREFERRED.find((name) => features.Hashes?.includes(name));
  return new RcloneStore(remote, { root, readOnly, algorithm, slowHash: features.Features.SlowHash === true });
}

interface Settings {
  root: string;
  readOnly: boolean;
  /** The remote's own hash, if Relict can compute it too. Without one, objects are read back to be compared. */
  algorithm?: Algorithm;
  /** Whether the remote must read a file to tell its hash. */
  slowHash: boolean;
}

class RcloneStore implements ObjectStore {
  readonly algorithms: Destination['algorithms'];

  constructor(
    private readonly remote: string,
    private readonly settings: Settings,
  ) {
    const { algorithm } = settings;
    this.algorithms = algorithm && algorithm !== 'sha256' ? [algorithm] : [];
  }

  async list(folder: string): Promise<Stored[]> {
    const items = await this.items(folder, ['--recursive', ...(this.settings.slowHash ? [] : this.hashFlags())]);
    const leftovers = items.filter(({ Path, ModTime }) => isStaged(Path) && isAbandoned(Path, Date.parse(ModTime)));
    if (!this.settings.readOnly) for (const { Path } of leftovers) await this.discard(folder + Path);
    return items.filter(({ Path }) => !isStaged(Path)).map((item) => this.entryOf(folder + item.Path, item));
  }

  async digest(objects: Stored[]): Promise<Stored[]> {
    const { algorithm, slowHash } = this.settings;
    // The list of names has one a line.
    const names = slowHash && algorithm ? objects.map(({ key }) => key).filter((key) => !/[\r\n]/.test(key)) : [];
    const flags = ['--recursive', '--files-only', '--files-from-raw=-', ...this.hashFlags()];
    const items = names.length > 0 ? await this.items('', flags, [names.join('\n')]) : [];
    const hashed = new Map(items.map((item) => [item.Path, this.entryOf(item.Path, item)]));
    return inParallel(objects, READS_AT_ONCE, (object) => this.withDigest(hashed.get(object.key) ?? object));
  }

  read({ key }: Stored): Promise<string> {
    return this.run(['cat'], [key], digestOfStream);
  }

  put(file: string, key: string, bytes: Bytes): Promise<Delivered> {
    return this.staged(key, bytes, (staging) =>
      withFile(file, (handle) =>
        this.hashing(verified(chunksOf(handle, bytes.size), bytes), (input) =>
          this.run(['rcat', `--size=${bytes.size}`], [staging], text, input),
        ),
      ),
    );
  }

  copy(from: string, key: string, bytes: Bytes): Promise<Delivered> {
    return this.staged(key, bytes, async (staging) => {
      // To rclone a folder is as good a source as a file.
      if (!(await this.stat(from, []))) throw new Error(`${quote(from)} is gone, or is not a file`);
      await this.run(['copyto'], [from, staging], text);
      return undefined;
    });
  }

  async remove(key: string): Promise<void> {
    await this.run(['deletefile'], [key], text);
  }

  async keepEmpty(folder: string): Promise<void> {
    await this.run(['mkdir'], [folder], text);
    if (!(await this.list('')).some(({ key }) => key === folder))
      throw new Error('this remote cannot hold an empty folder');
  }

  close(): void {}

  /** `send` fills a staging key, and may return the remote's kind of hash of the verified bytes that it sent. */
  private async staged(key: string, bytes: Bytes, send: (staging: string) => Promise<string | undefined>) {
    const staging = stagingName();
    try {
      const sent = await send(staging);
      const landed = await this.stat(staging, this.hashFlags());
      if (!landed || !(await this.holds(landed, bytes, sent))) throw new Error('what arrived is not the planned bytes');
      return await publishing(async () => {
        // By default rclone leaves a target of the same size and time alone, and still deletes the source.
        await this.run(['moveto', '--ignore-times', '--ignore-existing=false', '--update=false'], [staging, key], text);
        const object = await this.stat(key, this.hashFlags());
        if (object?.size !== bytes.size || hashOf(object) !== (hashOf(landed) ?? hashOf(object)))
          throw new Error('the key does not show the bytes that were moved to it');
        return { generation: (await this.withDigest(object)).generation };
      });
    } catch (error) {
      await this.discard(staging);
      throw error;
    }
  }

  private async holds(object: Stored, bytes: Bytes, sent?: string): Promise<boolean> {
    if (object.size !== bytes.size) return false;
    if (sent && hashOf(object)) return hashOf(object) === sent;
    return (object.sha256 ?? (await this.read(object))) === bytes.sha256.toLowerCase();
  }

  private async hashing(chunks: AsyncIterable<Buffer>, use: (chunks: AsyncIterable<Buffer>) => Promise<unknown>) {
    const hasher = this.settings.algorithm && hasherFor(this.settings.algorithm);
    async function* passed() {
      for await (const chunk of chunks) {
        hasher?.update(chunk);
        yield chunk;
      }
    }
    await use(passed());
    return hasher?.digest('hex');
  }

  /** A size and a time prove nothing, so an object for which the remote has no hash is read. */
  private async withDigest(object: Stored): Promise<Stored> {
    if (hashOf(object)) return object;
    const sha256 = await this.read(object);
    return { ...object, sha256, generation: sha256 };
  }

  private entryOf(path: string, { Size, ModTime, IsDir, Hashes }: Item): Stored {
    const { algorithm = '' } = this.settings;
    const digest = Hashes?.[algorithm]?.toLowerCase();
    // A remote gives -1 for what has no size, such as an online document.
    const entry = { key: IsDir ? `${path}/` : path, size: Math.max(0, Size) };
    if (!digest) return { ...entry, generation: digestOf([Size, ModTime]) };
    return {
      ...entry,
      generation: digest,
      ...(algorithm === 'sha256' ? { sha256: digest } : { digests: { [algorithm]: digest } }),
    };
  }

  private async stat(key: string, flags: string[]): Promise<Stored | undefined> {
    const [item] = await this.items(key, ['--stat', ...flags]);
    return item && !item.IsDir ? this.entryOf(key, item) : undefined;
  }

  private async items(key: string, flags: string[], input?: string[]): Promise<Item[]> {
    try {
      const listed = await this.run(['lsjson', '--no-mimetype', ...flags], [key], json, input);
      return [listed ?? []].flat() as Item[];
    } catch (error) {
      if (error instanceof RcloneError && error.absent) return [];
      throw error;
    }
  }

  /** What cannot be deleted now is never listed, and a later listing tries again. */
  private discard(key: string): Promise<void> {
    return this.remove(key).catch(() => {});
  }

  private hashFlags(): string[] {
    return this.settings.algorithm ? [`--hash-type=${this.settings.algorithm}`] : [];
  }

  private run<T>(words: string[], keys: string[], read: (output: Readable) => Promise<T>, input?: Call<T>['input']) {
    const base = /[:/]$/.test(this.remote) ? this.remote : `${this.remote}/`;
    return runRclone({ words, paths: keys.map((key) => base + key), cwd: this.settings.root, input, read });
  }
}

const hashOf = (object: Stored): string | undefined => object.sha256 ?? Object.values(object.digests ?? {})[0];
