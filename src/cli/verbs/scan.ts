import { type Command, InvalidArgumentError } from 'commander';
import type { FileEntry } from '../../contract/evidence.js';
import { EXIT } from '../../core/problem.js';
import { type ScanTarget, scanNamed } from '../../workspace/scan/index.js';
import { printable, printJson, table } from '../output.js';

const PROPERTIES = ['size', 'rows', 'lines', 'duration_seconds', 'files', 'sections', 'intact'];
const ALGORITHMS = ['md5', 'dropbox'];
/** Enough to tell files apart by eye. `--json` has the whole digest. */
const SHOWN_DIGEST_CHARS = 16;

interface Options {
  measure?: string[];
  digest?: ScanTarget['algorithms'];
  header: boolean;
  skipRows?: number;
  rehash?: boolean;
  json?: boolean;
}

export function define(command: Command): void {
  command
    .argument('<path...>', 'files, or folders to list; a trailing / adds the digest of the folder itself')
    .option('--measure <properties>', `any of ${PROPERTIES.join(',')}`, listOf(PROPERTIES))
    .option('--digest <algorithms>', `besides SHA-256, any of ${ALGORITHMS.join(',')}`, listOf(ALGORITHMS))
    .option('--no-header', 'for rows: the tables have no header row')
    .option('--skip-rows <count>', 'for rows: lines above each table', count)
    .option('--rehash', 'read every file again, whatever the cache says')
    .action(async (paths: string[], options: Options) => {
      const { measure = [], digest = [], rehash } = options;
      const layout = { header: options.header ? undefined : false, skip_rows: options.skipRows };
      const checks = measure.map((property) => ({ property, ...(property === 'rows' && layout) }));
      const files = await scanNamed(paths, { checks, algorithms: digest }, { root: process.cwd(), rehash });
      if (options.json) printJson({ files });
      else printTable(files, measure, digest);
      if (files.some((file) => file.error)) process.exitCode = EXIT.error;
    });
}

function listOf(allowed: readonly string[]) {
  return (text: string, earlier: string[] = []): string[] => {
    const names = text.split(',').map((name) => name.trim().toLowerCase());
    if (names.every((name) => allowed.includes(name))) return [...new Set([...earlier, ...names])];
    throw new InvalidArgumentError(`Choose from ${allowed.join(', ')}.`);
  };
}

function count(text: string): number {
  if (/^\d{1,9}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number, 0 or more.');
}

function shown(value: NonNullable<FileEntry['measured']>[string]): string {
  if (value === undefined) return '-';
  if (value === null) return 'unreadable';
  if (typeof value === 'boolean') return value ? 'yes' : 'no';
  return Array.isArray(value) ? value.join(', ') || 'none' : String(value);
}

function remarks({ path, error, notes = {}, measured }: FileEntry): string[] {
  const said = Object.entries(notes).map(([property, note]) => `${property}: ${note}`);
  if (error) said.push(error);
  if (measured?.ends_in_newline === false) said.push('Its last line has no line end, so it may be cut.');
  return said.map((remark) => printable(`${path}: ${remark}`));
}

function printTable(files: readonly FileEntry[], measure: readonly string[], algorithms: readonly string[]): void {
  const properties = measure.filter((property) => property !== 'size');
  const heading = ['path', 'size', 'sha256', ...algorithms, ...properties].map((name) => name.toUpperCase());
  const rows = files.map(({ path, size, sha256, digests, measured }) => [
    path,
    shown(size),
    ...[sha256, ...algorithms.map((name) => digests?.[name])].map((hex) => hex?.slice(0, SHOWN_DIGEST_CHARS) ?? '-'),
    ...properties.map((property) => shown(measured?.[property])),
  ]);
  const blocks = [table([heading, ...rows]), files.flatMap(remarks).join('\n')];
  process.stdout.write(`${blocks.filter(Boolean).join('\n\n')}\n`);
}
