import { existsSync, readFileSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { isObject } from '../../../core/formats/json.js';
import { pathFault } from '../../../core/paths.js';
import { quote } from '../../../core/problem.js';
import { faultAt } from '../faults.js';
import type { FileStage } from '../schema.js';
import { withSlashes } from '../template.js';
import type { References } from './references.js';
import { DEFAULT_PARAMS_FILE, dereferenced, listOf, type Project, shellWord, type Values } from './values.js';

const CARRIED = [
  'cmd',
  'wdir',
  'deps',
  'params',
  'outs',
  'metrics',
  'plots',
  'vars',
  'matrix',
  'always_changed',
  'desc',
];
/** What binds more loosely than &&, or changes the shell for the commands after it. */
const NEEDS_OWN_SHELL =
  /;|\|\||(?<![&>])&(?!&)|(?:^|&&)\s*(?:(?:cd|export|set|source|exec|exit|\.) |\w+=\S*\s*(?:$|&&))/;
const URL = /^[a-z][\w+-]+:\/\//i;

export interface Setting extends Project {
  /** The folder of dvc.yaml, relative to the root. */
  folder: string;
  /** The paths that dvc.lock records as folders, by the name of the stage that they are relative to. */
  lockedFolders: Map<string, Set<string>>;
}

/** One DVC stage. `name` is DVC's own for it, with the label of its item. */
export function convertBody(
  body: Values,
  name: string,
  references: References,
  setting: Setting,
): Omit<FileStage, 'name'> {
  const note = (text: string) => setting.note(`${name.split('@')[0]}: ${text}`);
  const flag = (value: unknown) => dereferenced(value, references.values, references.pointer) === true;
  const wdir = posix.join(setting.folder, withSlashes(references.concrete(body.wdir ?? '.')));

  function pathOf(entry: unknown, role: 'input' | 'output'): string[] {
    const written = withSlashes(references.concrete(entry)).replace(/\/$/, '');
    const path = posix.join(wdir, written);
    if (URL.test(written) || pathFault(posix.isAbsolute(written) ? written : path)) {
      note(`the ${role} ${quote(written)} is left out, because it is not inside this folder.`);
      return [];
    }
    const found = statSync(join(setting.root, path), { throwIfNoEntry: false });
    const folder =
      found?.isDirectory() ?? (setting.lockedFolders.get(name)?.has(written) || isTrackedFolder(setting.root, path));
    if (!found && !folder && posix.extname(path) === '')
      note(`${quote(path)} is taken for a file. If it is a folder, end it with "/".`);
    return [posix.join(wdir, withSlashes(references.templated(entry, 'path')), folder ? '/' : '')];
  }

  function outputsOf(entry: unknown): string[] {
    if (!isObject(entry)) return pathOf(entry, 'output');
    return Object.entries(entry).flatMap(([path, options]) => {
      const { persist, ...others } = isObject(options) ? options : {};
      if (flag(persist)) note(`${quote(path)} does not persist. An output is set aside before it is redone.`);
      // Relict has no cache, so "cache: false" is already so.
      const lost = Object.keys(others).filter((option) => option !== 'cache');
      if (lost.length > 0) note(`${quote(path)} loses its options: ${lost.join(', ')}.`);
      return pathOf(path, 'output');
    });
  }

  function paramsFilesOf(entry: unknown): string[] {
    const files = Object.entries(isObject(entry) ? entry : { [DEFAULT_PARAMS_FILE]: entry });
    return files.flatMap(([file, keys]) => {
      if (keys !== null) note(`all of ${quote(file)} is an input, so a change to any key in it redoes the stage.`);
      return pathOf(file, 'input');
    });
  }

  for (const field of Object.keys(body).filter((each) => !CARRIED.includes(each))) {
    if (field !== 'frozen') note(`${quote(field)} is left out.`);
    else if (flag(body.frozen)) note('it is no longer frozen, and runs when its inputs change.');
  }
  const commands = listOf(body.cmd).map((command) => references.templated(command, 'command'));
  if (commands.length === 0) throw faultAt(references.pointer, 'This stage has no "cmd".');
  const inputs = [
    ...listOf(body.deps).flatMap((dep) => pathOf(dep, 'input')),
    ...listOf(body.params).flatMap(paramsFilesOf),
  ];
  const outputs = [body.outs, body.metrics, body.plots].flatMap(listOf).flatMap(outputsOf);
  // To DVC, a stage with no inputs and no outputs is always out of date.
  const bare = [body.deps, body.params, outputs].every((list) => listOf(list).length === 0);
  return {
    run: chained(wdir === '.' ? [] : [`cd ${shellWord(wdir)}`], commands),
    ...(inputs.length > 0 && { inputs: [...new Set(inputs)] }),
    ...((flag(body.always_changed) || bare) && { fresh: true }),
    ...(outputs.length > 0 && { outputs: outputs.map((path) => ({ path })) }),
  };
}

/** DVC gives each command a shell of its own, and stops at the first that fails. */
function chained(first: string[], commands: string[]): string {
  if (first.length === 0 && commands.length === 1) return commands.join('');
  const isolated = commands.map((command) => {
    if (/[#\n]/.test(command)) return `(\n${command}\n)`;
    return NEEDS_OWN_SHELL.test(command) ? `( ${command} )` : command;
  });
  return [...first, ...isolated].join(' && ');
}

/** Data that `dvc add` tracks may not be pulled yet. Its `.dvc` file says whether it is a folder. */
function isTrackedFolder(root: string, path: string): boolean {
  const pointer = join(root, `${path}.dvc`);
  return existsSync(pointer) && /\bmd5: \w+\.dir\b/.test(readFileSync(pointer, 'utf8'));
}
