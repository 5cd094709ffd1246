import { compareText, foldersAbove, pathKey } from '../../core/paths.js';
import type { Instance } from './stage.js';

/** An output that a stage declares, whether or not it exists yet. */
export interface Declared {
  path: string;
  owner: Instance;
}

/** A summary counts as an output here, since it too is a file that appears during a run. */
function declaredBy(owner: Instance): Declared[] {
  const { outputs = [], summary } = owner.stage;
  return [...outputs.map(({ path }) => path), summary?.path].flatMap((path) => (path ? { path, owner } : []));
}

/** Declared outputs, found by path or by folder without a pass over all of them. */
export class OutputIndex {
  readonly #byPath = new Map<string, Declared>();
  readonly #byFolder = new Map<string, Declared[]>();

  constructor(instances: Instance[]) {
    for (const output of instances.flatMap(declaredBy)) {
      const key = pathKey(output.path);
      this.#byPath.set(key, output);
      for (const folder of ['', ...foldersAbove(key)]) {
        const siblings = this.#byFolder.get(folder) ?? [];
        siblings.push(output);
        this.#byFolder.set(folder, siblings);
      }
    }
  }

  /** The output that is `path`, or a folder that contains it. */
  covering(path: string): Declared | undefined {
    const key = pathKey(path);
    return this.#byPath.get([key, ...foldersAbove(key)].find((each) => this.#byPath.has(each)) ?? key);
  }

  /** Everything below `folder`, which is empty for the whole workspace. */
  below(folder: string): Declared[] {
    return this.#byFolder.get(pathKey(folder)) ?? [];
  }
}

export const sortPaths = (paths: string[]): string[] => paths.sort((a, b) => compareText(pathKey(a), pathKey(b)));
