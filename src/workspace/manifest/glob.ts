import picomatch from 'picomatch';
import { globSync } from 'tinyglobby';
import { foldersAbove, isFolder, pathFault, pathKey } from '../../core/paths.js';
import { quote } from '../../core/problem.js';
import { faultAt } from './faults.js';
import type { Declared, OutputIndex } from './outputs.js';

/** Each wildcard in one name multiplies the time to reject a long name that nearly matches. */
const SEGMENT_MAX_STARS = 4;

export interface Matches<Owner> {
  /** What is on disk and is no stage's output. */
  sources: string[];
  /** Outputs that match, made yet or not. */
  outputs: Declared<Owner>[];
  /** Folder outputs that may hold matches, which cannot be known before they are made. */
  folders: Declared<Owner>[];
}

/** Matches globs against a workspace, reading the disk once for each pattern. */
export class Globber {
  readonly #root: string;
  readonly #ignored: string[];
  readonly #found = new Map<string, string[]>();

  /** `ignored` are folders that hold copies of outputs. */
  constructor(root: string, ignored: string[]) {
    this.#root = root;
    this.#ignored = ignored;
  }

  match<Owner>(pattern: string, declared: OutputIndex<Owner>, pointer: string): Matches<Owner> {
    const fault = pathFault(pattern) ?? wildcardFault(pattern);
    if (fault) throw faultAt(pointer, `The glob ${quote(pattern)} ${fault}.`);
    const bare = pathKey(pattern).replace(/\/$/, '');
    const base = /^(?:[^*?[{/]*\/)*/.exec(bare)?.[0].replace(/\\(.)/g, '$1') ?? '';
    const isMatch = picomatch(bare, { posix: true });
    const mayReach = reaches(bare);
    const around = declared.covering(base);
    const matches: Matches<Owner> = { sources: [], outputs: [], folders: around ? [around] : [] };
    for (const output of around ? [] : declared.below(base)) {
      const key = pathKey(output.path).replace(/\/$/, '');
      if (isFolder(output.path) === isFolder(pattern) && isMatch(key)) matches.outputs.push(output);
      else if (isFolder(output.path) && mayReach(key)) matches.folders.push(output);
    }
    const onDisk = around ? [] : this.#onDisk(pattern, base);
    // A folder that a stage creates on the way to its outputs is there after a run, so it must match before one too.
    const implied = isFolder(pattern) && !around ? impliedFolders(declared.below(base), isMatch) : [];
    const sources = new Map([...onDisk, ...implied].map((path) => [pathKey(path), path]));
    matches.sources = [...sources.values()].filter((path) => !declared.covering(path));
    return matches;
  }

  #onDisk(pattern: string, base: string): string[] {
    const known = this.#found.get(pattern);
    if (known) return known;
    const options = { cwd: this.#root, expandDirectories: false, onlyDirectories: isFolder(pattern) };
    const ignored = this.#ignored.filter((folder) => !base.startsWith(folder));
    const found = globSync([...new Set([pattern.normalize('NFC'), pattern.normalize('NFD')])], options).filter(
      (path) => !ignored.some((folder) => path.startsWith(folder)),
    );
    this.#found.set(pattern, found);
    return found;
  }
}

function wildcardFault(pattern: string): string | undefined {
  const stars = (segment: string) => segment.match(/(?<!\\)\*+/g)?.length ?? 0;
  const segments = pattern.split('/');
  const most = Math.max(segments.filter((segment) => segment === '**').length, ...segments.map(stars));
  return most > SEGMENT_MAX_STARS ? `has more than ${SEGMENT_MAX_STARS} stars in one name, or as many **` : undefined;
}

/** Whether a path inside a folder could match the pattern. */
function reaches(pattern: string): (folder: string) => boolean {
  const segments = pattern.split('/');
  const globstar = segments.indexOf('**');
  const leading = segments.slice(0, globstar).map((segment) => picomatch(segment, { posix: true }));
  return (folder) => folder.split('/').every((name, depth) => leading[depth]?.(name) ?? globstar !== -1);
}

function impliedFolders<Owner>(outputs: Declared<Owner>[], isMatch: (path: string) => boolean): string[] {
  return outputs.flatMap(({ path }) => foldersAbove(path)).filter((folder) => isMatch(pathKey(folder).slice(0, -1)));
}
