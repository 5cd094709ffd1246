// What a look teaches the ledger about an output: above all, which work key new bytes were made under.
import type { WorkKey } from './digest.js';
import { type Ledger, type Reading, sameJson, want } from './ledger.js';
import type { Found, StageLook } from './look.js';
import { misstates, names } from './receipts.js';
import type { Origin, PathRecord, Sighting } from './records.js';
import { isComplete, keepWork, type Work, workOf } from './work.js';

interface Occasion {
  ledger: Ledger;
  work: Work;
  /** Every input was really looked at, so `work` is the key of this moment. */
  certain: boolean;
  /** When the newest input was modified, where the listing says. */
  inputsModifiedAt: () => number;
  /** An earlier key, with each input that was absent then given the bytes seen now. */
  filled(key: WorkKey): WorkKey;
  /** The attempt that may still be writing. */
  writer?: string;
  byAttempt?: boolean;
}

/** Records this look at each output of a stage. `writer` is the attempt that has not been shown to have stopped. */
export function* recordSightings(
  ledger: Ledger,
  { stage, work, inputs, outputs }: StageLook,
  { writer, byAttempt }: Pick<Occasion, 'writer' | 'byAttempt'>,
): Reading<void> {
  const fills = fillsFor(ledger, stage.outputs, work);
  if (fills.size > 0)
    yield want(
      'work',
      [...fills.values()].map(({ key }) => key),
    );
  let newest: number | undefined;
  const occasion: Occasion = {
    ledger,
    work,
    writer,
    byAttempt,
    certain: inputs.every(({ state }) => state === 'present' || state === 'absent'),
    inputsModifiedAt: () => (newest ??= inputs.reduce((time, found) => Math.max(time, modifiedAt(found) || 0), 0)),
    filled(key) {
      const fill = fills.get(key);
      return fill ? keepWork(ledger, fill) : key;
    },
  };
  for (const [index, { key }] of stage.outputs.entries()) {
    const record = ledger.get('path', key);
    const seen = dated(ledger, sighting(occasion, record ?? {}, outputs[index] as Found), record?.seen);
    if (!sameJson(seen, record?.seen)) {
      keepWork(ledger, work);
      ledger.put('path', key, { ...record, seen });
    }
    if (index % 1000 === 999) yield;
  }
}

/** Notes when the bytes or their work key last changed, so that a late listing or decision can be told from a fresh one. */
function dated(ledger: Ledger, seen: Sighting | undefined, before: Sighting | undefined): Sighting | undefined {
  if (!seen || seen === before) return seen;
  const same = before?.under === seen.under && before.found?.sha256 === seen.found?.sha256;
  return { ...seen, since: same ? before.since : ledger.next - 1 };
}

const modifiedAt = ({ file }: Found) => (file?.modified_at === undefined ? Number.NaN : Date.parse(file.modified_at));

function fillsFor(ledger: Ledger, outputs: readonly { key: string }[], current: Work): Map<WorkKey, Work> {
  const fills = new Map<WorkKey, Work>();
  const tried = new Set<WorkKey | undefined>([current.key, undefined]);
  for (const output of outputs) {
    const seen = ledger.get('path', output.key)?.seen;
    if (!seen) continue;
    for (const key of [seen.under, seen.during?.work, seen.found?.origin.work]) {
      if (!key || tried.has(key)) continue;
      tried.add(key);
      const old = ledger.get('work', key);
      if (!old || isComplete(old)) continue;
      const now = new Map(current.inputs);
      const nextSeen = (path: string) => now.has(path) && (ledger.get('path', path)?.seen?.first ?? now.get(path));
      fills.set(
        key,
        workOf(
          old,
          old.inputs.map(([path, bytes]) => [path, bytes ?? (nextSeen(path) || null)]),
        ),
      );
    }
  }
  return fills;
}

function sighting(occasion: Occasion, record: PathRecord, found: Found): Sighting | undefined {
  const { work, certain, writer } = occasion;
  const { seen, receipt } = record;
  if (found.state === 'unlisted') return seen;
  if (found.state === 'unreadable' || found.state === 'undigested') {
    return seen ?? (receipt ? undefined : { under: work.key, unidentified: true });
  }
  // The receipt already says all that this look would.
  if (!seen && receipt?.work === work.key && names(receipt, found.bytes)) return undefined;

  const under = certain ? work.key : (seen?.under ?? receipt?.work ?? work.key);
  const during = seen?.during?.attempt === writer ? seen?.during : undefined;
  const first = seen?.first ?? (seen?.found?.sha256 === found.bytes?.sha256 ? undefined : seen?.found?.sha256);
  // Only a snapshot looks at the stages below as well, which then start afresh from its absence.
  if (!found.bytes) return { under, during, first: occasion.byAttempt ? first : undefined };
  const { sha256, size } = found.bytes;
  const measured = found.bytes.measured ?? (seen?.found?.sha256 === sha256 ? seen.found.measured : undefined);
  const origin = originOf(occasion, record, found);
  // Time can raise a doubt, and never settles one: touching the file later does not clear this.
  const doubted = origin.presumed !== undefined && occasion.inputsModifiedAt() > modifiedAt(found);
  return { under, during, first, found: { sha256, size, measured, origin: doubted ? { ...origin, doubted } : origin } };
}

function originOf({ ledger, work, filled }: Occasion, { seen, receipt }: PathRecord, { bytes }: Found): Origin {
  if (seen?.found && seen.found.sha256 === bytes?.sha256)
    return { ...seen.found.origin, work: filled(seen.found.origin.work) };
  if (seen?.during) return { ...seen.during, work: filled(seen.during.work) };
  if (seen) return { work: filled(seen.under), presumed: seen.unidentified && ledger.next };
  if (receipt && !misstates(receipt, bytes)) return { work: receipt.work };
  return { work: work.key, presumed: ledger.next };
}
