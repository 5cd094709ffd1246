import type { Measured } from '../contract/evidence.js';
import type { Check } from '../contract/manifest.js';
import type { CheckResult } from '../contract/plan.js';
import { pathKey } from './paths.js';
import { quote } from './problem.js';

export interface Subject {
  size?: number;
  measured?: Measured;
  notes?: Record<string, string>;
}

export type Failure = Exclude<CheckResult['result'], 'passed' | 'unmeasured'>;
/** Finds the measurements of an input, for `sum_of`. */
type InputLookup = (key: string) => Subject | undefined;

function measurement({ size, measured }: Subject, property: string): Measured[string] {
  if (property === 'size' && size !== undefined) return size;
  return measured && Object.hasOwn(measured, property) ? measured[property] : undefined;
}

const heading = (text: string) => text.normalize('NFC').trim().replace(/\s+/g, ' ').toLowerCase();

/** Binary fractions put 100.1 - 100 a hair above 0.1, and a difference of exactly the tolerance must pass. */
const beyond = (value: number, bound: number, tolerance: number) =>
  value - bound >
  tolerance + (Number.isInteger(value - bound) ? 0 : 4 * Number.EPSILON * Math.max(Math.abs(value), Math.abs(bound)));

function runNumeric(check: Check, measured: number, inputs: InputLookup): CheckResult {
  const { property, min, tolerance } = check;
  if (min !== undefined && measured < min) return { property, result: 'short', measured, min };
  if (check.expected === undefined) return { property, result: 'passed', measured, min };

  let expected = typeof check.expected === 'number' ? check.expected : 0;
  for (const path of typeof check.expected === 'number' ? [] : check.expected.sum_of) {
    const term = measurement(inputs(pathKey(path)) ?? {}, property);
    // An input that cannot be measured says nothing against the output.
    if (typeof term !== 'number') {
      return { property, result: 'unmeasured', measured, note: `The input ${quote(path)} has no ${property}.` };
    }
    expected += term;
  }
  const over = check.overrun !== 'accept' && beyond(measured, expected, tolerance ?? 0);
  const result = beyond(expected, measured, tolerance ?? 0) ? 'short' : over ? 'overrun' : 'passed';
  return { property, result, measured, expected, tolerance, min };
}

function runCheck(check: Check, subject: Subject, inputs: InputLookup): CheckResult {
  const { property } = check;
  const measured = measurement(subject, property);
  if (measured === undefined) return { property, result: 'unmeasured' };
  if (measured === null || (property === 'duration_seconds' && measured === 0)) {
    const expected = typeof check.expected === 'number' ? check.expected : undefined;
    return { property, result: 'unmeasurable', measured, expected };
  }
  if (typeof measured === 'boolean') return { property, result: measured ? 'passed' : 'damaged', measured };
  if (typeof measured === 'number') return runNumeric(check, measured, inputs);
  const present = new Set(measured.map(heading));
  const missing = (check.required ?? []).filter((name) => !present.has(heading(name)));
  return missing.length > 0 ? { property, result: 'sections_missing', missing } : { property, result: 'passed' };
}

export function runChecks(checks: readonly Check[], subject: Subject, inputs: InputLookup): CheckResult[] {
  return checks.map((check) => {
    const result = runCheck(check, subject, inputs);
    const { notes } = subject;
    if (notes && Object.hasOwn(notes, check.property)) result.note ??= notes[check.property];
    return result;
  });
}

export const firstFailure = (results: readonly CheckResult[]): Failure | undefined =>
  results.find(({ result }) => result !== 'passed' && result !== 'unmeasured')?.result as Failure | undefined;

export const allPassed = (results: readonly CheckResult[]): boolean =>
  results.every(({ result }) => result === 'passed');

/**
 * Whether passing `checks` shows that nothing was cut off. A `min` never does. A document cut inside its last section
 * still has them all, so `sections` does not count for bytes whose writer is known to have been interrupted.
 */
export function provesWhole(checks: readonly Check[], subject: Subject, interrupted: boolean): boolean {
  const proves = ({ property, expected }: Check) =>
    expected !== undefined || property === 'intact' || (property === 'sections' && !interrupted);
  return subject.measured?.ends_in_newline !== false && checks.some(proves);
}
