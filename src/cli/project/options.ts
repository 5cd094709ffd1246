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
export const lookOptions = (command: Command): Command => listingOption(rehashOption(manifestOptions(command)));

export const listingOption = (command: Command): Command =>
  command.option(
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
export function commandLine(options: ProjectOptions, ...words: string[]): string {
  const values = Object.entries(options.set ?? {}).flatMap(([name, value]) => ['--set', `${name}=${value}`]);
  const file = options.file === undefined ? [] : ['-f', options.file];
  return ['relict', ...words, ...file, ...values].map(shellWord).join(' ');
}

/** A SHA-256, or enough of its start to tell it from any other. */
export function digestPrefix(text: string): string {
  if (/^[0-9a-f]{8,64}$/i.test(text)) return text.toLowerCase();
  throw new InvalidArgumentError('Give 8 to 64 hexadecimal digits.');
}

export function amount(text: string): number {
  if (/^\d{1,15}(?:\.\d+)?$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a number, 0 or more, in plain digits.');
}

const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400 };

/** Such as `90s`, `30m`, `12h` or `7d`, in seconds. */
export function duration(text: string): number {
  const [, count, unit] = /^(\d{1,9}(?:\.\d+)?)([smhd])?$/i.exec(text) ?? [];
  const seconds = Number(count) * (UNIT_SECONDS[unit?.toLowerCase() ?? 's'] ?? 1);
  if (seconds > 0) return seconds;
  throw new InvalidArgumentError('Give a length of time, such as 90s, 30m, 12h or 7d.');
}
