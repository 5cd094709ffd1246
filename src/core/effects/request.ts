// What is asked of an effect, and what that does to its approval.
import type { EffectOptions, Stage } from '../../contract/manifest.js';
import { digestOf } from '../digest.js';
import { isObject } from '../formats/json.js';
import { type Ledger, sameJson } from '../ledger.js';
import type { ApprovalRecord, Basis, BoundRequest, EffectRecord } from '../records.js';

/** Drift names the fields that changed only in payloads of ordinary width. */
const FIELDS_MAX = 100;

export interface Ask {
  key: string;
  stage: string;
  run: { id: string; chain: string };
  options: EffectOptions;
  request: BoundRequest;
  basis?: Basis;
  /** Who asks. A snapshot asks for nobody. */
  requester?: string;
  /** It needs a person even if its options say otherwise. */
  exceptional?: boolean;
  /** Its payload is meant to follow its stage's inputs. */
  followsInputs?: boolean;
}

export function declaredOptions({ effect }: Stage): EffectOptions | undefined {
  if (!effect) return undefined;
  const { key: _key, ...options } = effect;
  return options;
}

export function bindRequest(
  payload: unknown,
  bound: Omit<BoundRequest, 'payload_digest'>,
  detailed: boolean,
): BoundRequest {
  const entries = detailed && isObject(payload) ? Object.entries(payload) : [];
  const fields =
    entries.length <= FIELDS_MAX ? entries.map(([name, value]) => [name, digestOf(value).slice(0, 16)]) : [];
  return {
    payload_digest: digestOf(payload),
    ...bound,
    fields: fields.length > 0 ? Object.fromEntries(fields) : undefined,
  };
}

/** The parts of what an approval binds that differ. */
export function driftBetween(was: BoundRequest, now: BoundRequest): string[] {
  const changed: string[] = [];
  if (was.payload_digest !== now.payload_digest) {
    const names = was.fields && now.fields ? new Set([...Object.keys(was.fields), ...Object.keys(now.fields)]) : [];
    const fields = [...names].filter((name) => was.fields?.[name] !== now.fields?.[name]);
    changed.push(...(fields.length > 0 ? fields.map((name) => `payload.${name}`) : ['payload']));
  }
  if (was.target !== now.target) changed.push('target');
  if (!sameJson(was.command, now.command)) changed.push('command');
  if (changed.length === 0 && was.work !== now.work) changed.push('inputs or code');
  return changed;
}

export const newEffect = (ledger: Ledger, { key, stage, run, options, request, basis }: Ask): EffectRecord => ({
  key,
  stage,
  run: run.id,
  chain: run.chain,
  rank: ledger.next,
  since: ledger.now,
  options,
  request,
  basis,
  approval: undefined,
  tries: [],
  evidence: [],
  news: ledger.next,
});

/** The record of an effect that may start, once `ask` is its request. Any drift voids its approval. */
export function asked(ledger: Ledger, before: EffectRecord | undefined, ask: Ask): EffectRecord {
  const effect = before ?? newEffect(ledger, ask);
  const tried = effect.tries.findLast(({ payload }) => payload !== undefined)?.payload;
  const replaced = tried !== undefined && tried !== ask.request.payload_digest && !ask.followsInputs;
  const needed = ask.options.approval || ask.exceptional || replaced;
  const drifted = driftBetween(effect.request, ask.request).length > 0;

  let approval: ApprovalRecord | undefined = effect.approval;
  if (!needed) approval = approval?.status === 'denied' && !drifted ? approval : undefined;
  else if (!approval || drifted) {
    const approved = approval?.status === 'approved';
    const was = approved || (replaced && !approval) ? effect.request : approval?.was;
    approval = {
      status: approved || approval?.status === 'voided' ? 'voided' : 'needed',
      requester: ask.requester,
      was,
    };
  } else if (approval.status !== 'approved' && approval.requester === undefined) {
    approval = { ...approval, requester: ask.requester };
  }
  const lineage =
    ask.basis?.lineage ?? (ask.basis?.inputs === effect.basis?.inputs ? effect.basis?.lineage : undefined);
  return {
    ...effect,
    stage: ask.stage,
    run: ask.run.id,
    chain: ask.run.chain,
    options: ask.options,
    request: ask.request,
    basis: ask.basis && { ...ask.basis, lineage },
    approval,
  };
}

/** The record of an effect that may have happened where this ledger could not see it. */
export const presumed = (
  ledger: Ledger,
  effect: EffectRecord,
  why: 'earlier_run' | 'restore',
  restore?: number,
): EffectRecord => ({
  ...effect,
  tries: [...effect.tries, { startedAt: ledger.now, outcome: 'unknown' }],
  presumed: why,
  restore,
});
