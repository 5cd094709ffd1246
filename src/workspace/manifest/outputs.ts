import { compareText, foldersAbove, pathKey } from '../../core/paths.js';

/** An output that a stage declares, whether or not it exists yet. */
export interface Declared<Owner> {
  path: string;
  owner: Owner;
}

/** Declared outputs, found by path or by folder without a pass over all of them. */
export class OutputIndex<Owner> {
  readonly #byPath = new Map<string, Declared<Owner>>();
  readonly #byFolder = new Map<string, Declared<Owner>[]>();

  constructor(outputs: Iterable<Declared<Owner>>) {
    for (const output of outputs) {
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
  covering(path: string): Declared<Owner> | undefined {
    const key = pathKey(path);
    return this.#byPath.get([key, ...foldersAbove(key)].find((each) => this.#byPath.has(each)) ?? key);
  }

  /** Everything below `folder`, which is empty for the whole workspace. */
  below(folder: string): Declared<Owner>[] {
    return this.#byFolder.get(pathKey(folder)) ?? [];
  }
}

export const sortPaths = (paths: string[]): string[] => paths.sort((a, b) => compareText(pathKey(a), pathKey(b)));
