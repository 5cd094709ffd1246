import type { Attempt } from '../../contract/attempts.js';
import type { FileEntry } from '../../contract/evidence.js';
import type { Stage } from '../../contract/manifest.js';
import { pathKey } from '../../core/paths.js';
import { Aside, makeRoomFor } from '../../workspace/aside.js';
import type { Journal } from './journal.js';

export const digestsOf = (files: readonly FileEntry[]): Map<string, string | undefined> =>
  new Map(files.map(({ path, sha256 }) => [pathKey(path), sha256]));

/** Keeps a stage's existing outputs safe from its command. */
export class Shelter {
  readonly #root: string;
  readonly #journal: Journal;
  readonly #aside: Aside;
  readonly #copied: string[] = [];

  constructor(root: string, journal: Journal) {
    this.#root = root;
    this.#journal = journal;
    this.#aside = new Aside(root);
  }

  /**
   * Moves the outputs that will be redone, unless the attempt has a cursor, which points into them.
   * Those that stay are copied, as a command may write them all regardless.
   */
  async prepare({ outputs = [], summary }: Stage, needed: readonly string[], { cursor }: Attempt): Promise<void> {
    const summaryPath = summary?.path ? [summary.path] : [];
    const moving = new Set([...(cursor === undefined ? needed : []), ...summaryPath]);
    for (const path of moving) {
      if (await this.#aside.move(path)) this.#journal.noteAside(path, this.#aside.placeOf(path));
    }
    for (const path of [...needed, ...summaryPath]) makeRoomFor(this.#root, path);
    for (const { path } of outputs) {
      if (!moving.has(path) && (await this.#aside.copy(path))) this.#copied.push(path);
    }
  }

  /** Drops each copy whose bytes are still in place, and names the others. */
  release(before: readonly FileEntry[], after: readonly FileEntry[]): void {
    const [was, is] = [digestsOf(before), digestsOf(after)];
    for (const path of this.#copied) {
      const digest = was.get(pathKey(path));
      if (digest !== undefined && digest === is.get(pathKey(path))) this.#aside.drop(path);
      else this.#journal.noteAside(path, this.#aside.placeOf(path));
    }
  }
}
