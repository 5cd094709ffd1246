import { type Command, InvalidArgumentError } from 'commander';
import { shellWord } from '../render/words.js';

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
export const lookOptions = (command: Command): Command =>
  rehashOption(manifestOptions(command)).option(
    '--listing <[destination=]file>',
    "use another tool's listing of the files, or of a destination, in place of looking; - is stdin; repeatable",
    (value: string, earlier: string[] = []) => [...earlier, value],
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
export function commandLine({ file, set = {} }: ProjectOptions, ...words: string[]): string {
  const values = Object.entries(set).flatMap(([name, value]) => ['--set', `${name}=${value}`]);
  return ['relict', ...words, ...(file === undefined ? [] : ['-f', file]), ...values].map(shellWord).join(' ');
}
