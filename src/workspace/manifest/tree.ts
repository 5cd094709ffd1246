import { JSON_MAX_DEPTH } from '../../core/limits.js';
import { quote } from '../../core/problem.js';
import { keysOf } from './faults.js';
import { EXPANDED_MAX_CHARS, VALUE_COST_CHARS } from './limits.js';

export type Scalar = string | number | boolean | null;
export interface Entry<Node> {
  key: string;
  offset: number;
  node: Node;
}
export type Opened<Node> = { scalar: Scalar; spelling: string } | { items: Entry<Node>[] } | { fields: Entry<Node>[] };

/** A parsed file, as both the JSON and the YAML parser present it. */
export interface Tree<Node> {
  root: Node;
  open(node: Node): Opened<Node>;
}

/** A fault in the text itself, which has a position but no JSON Pointer. */
export class TextFault extends Error {
  readonly offset: number;

  constructor(offset: number, detail: string) {
    super(detail);
    this.offset = offset;
  }
}

export const tooDeep = (offset: number) =>
  new TextFault(offset, `Values are nested more than ${JSON_MAX_DEPTH} deep, or one contains itself.`);

/** A JSON Schema needs its numbers as numbers, however they are spelled. */
const isSummarySchema = (path: string[]) => path[0] === 'stages' && path[2] === 'summary' && path[3] === 'schema';

/**
 * The tree as plain data. A number or flag that would print differently from its spelling (`1.10`, `007`, an integer
 * past 2^53) stays text, so that two spellings never become one value. Fields that take a number convert it later.
 */
export function dataOf<Node>(tree: Tree<Node>): unknown {
  let budget = EXPANDED_MAX_CHARS;
  const path: string[] = [];

  function convert({ key, offset, node }: Entry<Node>): unknown {
    if (path.length > JSON_MAX_DEPTH) throw tooDeep(offset);
    const opened = tree.open(node);
    budget -= VALUE_COST_CHARS + key.length + ('scalar' in opened ? opened.spelling.length : 0);
    if (budget < 0) throw new TextFault(offset, 'The file holds too many values, counting each use of an alias.');
    if ('items' in opened) return opened.items.map(child);
    if ('fields' in opened)
      return Object.fromEntries(distinct(opened.fields).map((field) => [field.key, child(field)]));
    const { scalar, spelling } = opened;
    const exact = scalar === null || (String(scalar) === spelling && !isUnsafe(scalar));
    return exact || isSummarySchema(path) ? scalar : spelling;
  }

  function child(entry: Entry<Node>): unknown {
    path.push(entry.key);
    const value = convert(entry);
    path.pop();
    return value;
  }

  return convert({ key: '', offset: 0, node: tree.root });
}

const isUnsafe = (scalar: Scalar) => typeof scalar === 'number' && !(Math.abs(scalar) <= Number.MAX_SAFE_INTEGER);

export function distinct<Node>(fields: Entry<Node>[]): Entry<Node>[] {
  const seen = new Set<string>();
  for (const { key, offset } of fields) {
    if (seen.has(key)) throw new TextFault(offset, `The field ${quote(key)} appears twice. Keep one of them.`);
    seen.add(key);
  }
  return fields;
}

/** Where the value at `pointer` is written or, if it is absent, the nearest value around it. */
export function offsetOf<Node>(tree: Tree<Node>, pointer: string): number {
  let found = { offset: 0, node: tree.root };
  for (const key of keysOf(pointer)) {
    const opened = tree.open(found.node);
    const entries = 'items' in opened ? opened.items : 'fields' in opened ? opened.fields : [];
    const next = entries.find((entry) => entry.key === key);
    if (!next) break;
    found = next;
  }
  return found.offset;
}
