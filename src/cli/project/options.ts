import { statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { type Command, InvalidArgumentError } from 'commander';
import { Problem, quote } from '../../core/problem.js';
import { shellWord } from '../render/words.js';
import { repeatable } from '../values.js';

export interface ProjectOptions {
  file?: string;
  set?: Record<string, string>;
  listing?: string[];
  rehash?: boolean;
  json?: boolean;
}

/** `-f` and `--set`. */
export const manifestOptions = (command: Command): Command =>
  command
    .option('-f, --file <manifest>', 'the manifest (default: relict.yaml or relict.json in this folder)')
    .option('--set <name=value>', "give one of the manifest's parameters a value; repeatable", assignment);

export const rehashOption = (command: Command): Command =>
  command.option('--rehash', 'read every file again, whatever the cache says');

/** `-f`, `--set`, `--rehash` and `--listing`. */
export const lookOptions = (command: Command): Command => listingOption(rehashOption(manifestOptions(command)));

export const listingOption = (command: Command): Command =>
  command.option(
    '--listing <[destination=]file>',
    "use another tool's listing of the files, or of a destination, in place of looking; - is stdin; repeatable",
    repeatable,
  );

function assignment(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined || value === undefined) throw new InvalidArgumentError('Write it as NAME=VALUE.');
  if (Object.hasOwn(earlier, name) && earlier[name] !== value) {
    throw new InvalidArgumentError('That parameter already has another value.');
  }
  return { ...earlier, [name]: value };
}

/** A command to type next, with the options that select the same manifest. */
export function commandLine(options: ProjectOptions, ...words: string[]): string {
  const values = Object.entries(options.set ?? {}).flatMap(([name, value]) => ['--set', `${name}=${value}`]);
  const file = options.file === undefined ? [] : ['-f', options.file];
  return ['relict', ...words, ...file, ...values].map(shellWord).join(' ');
}

/** The workspace: the folder of the manifest that `-f` names, or else this one. */
export function rootOf({ file }: ProjectOptions): string {
  if (file === undefined) return process.cwd();
  if (statSync(file, { throwIfNoEntry: false })?.isFile()) return dirname(resolve(file));
  throw new Problem('workspace_error', `-f names ${quote(file)}, which is not a file.`, { hint: 'Name the manifest.' });
}
