import type { FileEntry } from '../../contract/evidence.js';
import type { Check } from '../../contract/manifest.js';
import type { Finding, Request } from '../measure/finding.js';
import type { Algorithm } from './digests.js';

const OPTIONS = ['header', 'skip_rows', 'command'] as const;

/** Everything that is asked of one path. */
export interface Wants {
  /** SHA-256 is always among them. */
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
    const alike = checks.filter((check) => check.property === property);
    const stated = OPTIONS.flatMap((option) =>
      alike.flatMap((check) => (check[option] === undefined ? [] : [[option, check[option]] as const])),
    );
    const request: Request = { property, ...Object.fromEntries(stated) };
    if (stated.every(([option, value]) => JSON.stringify(value) === JSON.stringify(request[option])))
      requests.push(request);
    else disputed.push(property);
  }
  return { algorithms: [...new Set<Algorithm>(['sha256', ...algorithms])], requests, disputed };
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
