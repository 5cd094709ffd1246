import type { FileEntry } from '../../contract/evidence.js';
import type { Check } from '../../contract/manifest.js';
import type { Finding, Request } from '../measure/finding.js';
import type { Algorithm } from './digests.js';

const OPTIONS = ['header', 'skip_rows', 'command'] as const;

/** Everything that is asked of one path. */
export interface Wants {
  /** Besides SHA-256. */
  algorithms: readonly Algorithm[];
  /** One for each property. */
  requests: readonly Request[];
  /** Properties that two checks would measure in different ways. */
  disputed: readonly string[];
}

/** A path has one value for each property, so an option that one check states holds for the others too. */
export function wantsOf(checks: readonly Check[] = [], algorithms: readonly Algorithm[] = []): Wants {
  const requests: Request[] = [];
  const disputed: string[] = [];
  for (const property of new Set(checks.map((check) => check.property))) {
    const stated = OPTIONS.map((option) => ({
      option,
      values: checks.flatMap((check) => (check.property === property && option in check ? [check[option]] : [])),
    })).map(({ option, values }) => ({ option, values: values.filter((value) => value !== undefined) }));
    if (stated.some(({ values }) => new Set(values.map((value) => JSON.stringify(value))).size > 1)) {
      disputed.push(property);
    } else {
      requests.push({ property, ...Object.fromEntries(stated.map(({ option, values }) => [option, values[0]])) });
    }
  }
  return { algorithms: [...new Set(algorithms)], requests, disputed };
}

/** An entry's `measured` and `notes`. */
export function report(
  findings: readonly (readonly [property: string, finding: Finding])[],
  disputed: readonly string[],
): Pick<FileEntry, 'measured' | 'notes'> {
  const note = 'The checks on this path disagree on header, skip_rows or command. Make them agree.';
  const all = [...findings, ...disputed.map((property): [string, Finding] => [property, { note }])];
  const values = all.flatMap(([property, { value }]) => (value === undefined ? [] : [[property, value]]));
  const notes = all.flatMap(([property, { note }]) => (note === undefined ? [] : [[property, note]]));
  const endings = all.flatMap(([, { endsInNewline }]) => endsInNewline ?? []);
  if (endings.length > 0) values.push(['ends_in_newline', endings.every(Boolean)]);
  return { measured: Object.fromEntries(values), ...(notes.length > 0 && { notes: Object.fromEntries(notes) }) };
}
