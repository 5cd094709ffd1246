import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { isObject } from '../../../core/formats/json.js';
import { quote } from '../../../core/problem.js';
import { faultAt } from '../faults.js';
import { readSource } from '../source.js';
import { asPythonPrints } from './python.js';

/** What DVC's `${...}` can refer to. */
export type Values = Record<string, unknown>;

export const DEFAULT_PARAMS_FILE = 'params.yaml';

export const listOf = (value: unknown): unknown[] => (value === undefined || value === null ? [] : [value].flat());
export const isComposite = (value: unknown): value is object => typeof value === 'object' && value !== null;

/** Where DVC's files are, and where to say what is lost. */
export interface Project {
  root: string;
  note(text: string): void;
}

/** `base` with a folder's `params.yaml` and the entries of a `vars` list. `folder` is relative to the root. */
export async function withVars(base: Values, vars: unknown, folder: string, project: Project): Promise<Values> {
  const implied = existsSync(join(project.root, folder, DEFAULT_PARAMS_FILE)) ? [DEFAULT_PARAMS_FILE] : [];
  let values = base;
  for (const entry of [...implied, ...listOf(vars)]) {
    values = merged(values, isObject(entry) ? entry : await readVars(String(entry), folder, project));
  }
  return values;
}

/** `entry` is a file, or `file:key,key`. */
async function readVars(entry: string, folder: string, { root, note }: Project): Promise<Values> {
  const [name = '', keys] = entry.split(':');
  const path = posix.join(folder, name);
  if (/\.(?:toml|py)$/i.test(path)) {
    note(`The vars in ${quote(path)} are not read: only YAML and JSON are.`);
    return {};
  }
  const { data } = await readSource(join(root, path), path, asPythonPrints);
  const entries = isObject(data) ? Object.entries(data) : [];
  return Object.fromEntries(entries.filter(([key]) => !keys || keys.split(',').includes(key)));
}

function merged(base: Values, more: Values): Values {
  const entries = Object.entries(more).map(([key, value]) => {
    const before = base[key];
    return [key, isObject(before) && isObject(value) ? merged(before, value) : value];
  });
  return { ...base, ...Object.fromEntries(entries) };
}

/** `models[0].name` gives `models`, `0` and `name`. */
export const stepsOf = (expression: string): string[] =>
  expression
    .trim()
    .split(/[.[\]]+/)
    .filter(Boolean);

export function lookUp(values: Values, expression: string, pointer: string): unknown {
  let value: unknown = values;
  for (const step of stepsOf(expression)) {
    if (!isComposite(value) || !Object.hasOwn(value, step)) {
      const fix =
        'Define it in "vars", or in a YAML or JSON file that they name. Put a backslash before a shell variable.';
      throw faultAt(pointer, `${quote(`\${${expression}}`)} has no value. ${fix}`);
    }
    value = (value as Values)[step];
  }
  return value;
}

/** A value that is one whole `${...}` stands for the list or map that it names. */
export function dereferenced(value: unknown, values: Values, pointer: string): unknown {
  const [, expression] = (typeof value === 'string' && /^\$\{([^}]*)\}$/.exec(value)) || [];
  return expression === undefined ? value : lookUp(values, expression, pointer);
}

/** Text that means the same to a shell, quoted or not. */
export const isPlainWord = (text: string): boolean => /^[\w./:=@%+,-]+$/.test(text);

export const shellWord = (text: string): string => (isPlainWord(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`);

/** In a command, DVC writes a map as options: `--rate 0.1 --layers 64 32 --shuffle`. */
export function asOptions(map: Values, prefix = ''): string {
  const options = Object.entries(map).map(([key, value]) => {
    if (isObject(value)) return asOptions(value, `${prefix}${key}.`);
    if (value === true) return `--${prefix}${key}`;
    const words = value === false ? [] : [value ?? 'None'].flat().map((word) => shellWord(String(word)));
    return words.length === 0 ? '' : [`--${prefix}${key}`, ...words].join(' ');
  });
  return options.filter(Boolean).join(' ');
}
