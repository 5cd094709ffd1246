import type { Attempt } from '../contract/attempts.js';
import type { BeginEffect, Beginning, Effect, Progress } from '../contract/effects.js';
import type { BodyOf } from '../contract/route.js';
import type { Routes } from '../contract/routes/index.js';
import { VALUE_MAX_BYTES } from '../core/limits.js';
import { Problem } from '../core/problem.js';
import type { RelictClient } from './client.js';
import { Hold } from './hold.js';

/** Enough of an error to recognise it by. */
const PROOF_MAX_CHARS = 500;
/** Past this a timer fires at once. */
const TIMEOUT_MAX_SECONDS = 2 ** 31 / 1000 - 1;
/** A reply that is lost this often in a row will be lost again. */
const BEGIN_TRIES = 3;

/** What the function that performs an effect is given. */
export interface EffectTry {
  /** The same for every try. Send it as the provider's idempotency key. */
  providerKey: string;
  /** Aborts at the timeout, when the lease is lost and when the run is cancelled. */
  signal: AbortSignal;
  /** An error to throw when the effect certainly did not happen, as after a refusal. Only this allows another try. */
  notDelivered(proof: string): Error;
  /** An error to throw when only a part happened. */
  partial(proof: string, progress?: Progress): Error;
}

/** What it returns is stored as JSON, and returned again in place of a repeat. */
export type Perform<Result> = (attempt: EffectTry) => Result | Promise<Result>;

interface Worker {
  client: RelictClient;
  attempt: Attempt;
}

export interface Performer extends Worker {
  signal: AbortSignal;
  timeoutSeconds?: number;
}

type Request = Omit<BeginEffect, 'attempt'>;
type Outcome = Pick<BodyOf<Routes['postEvidence']>, 'outcome' | 'proof' | 'result' | 'progress'>;

export const proofOf = (error: unknown): string => String(error).slice(0, PROOF_MAX_CHARS) || 'An empty error.';

/** Records the intent. The effect may be performed only after `proceed`. */
export async function requestEffect(worker: Worker, request: Request): Promise<Beginning> {
  const { client, attempt } = worker;
  const body = { ...request, attempt: attempt.id };
  for (let tries = 1; ; tries++) {
    const beginning = await client.call('beginEffect', { params: { run: attempt.run }, body });
    if (beginning.reason !== 'replayed') return beginning;
    // The reply that said "proceed" was lost, and is never said twice. This worker alone knows that it did nothing.
    await testify(worker, beginning.effect, { outcome: 'not_delivered', proof: 'The worker never heard "proceed".' });
    if (tries === BEGIN_TRIES) return beginning;
  }
}

/** The same, for a function. It throws a `Hold` if the effect must wait. */
export async function beginEffect(performer: Performer, request: Request): Promise<Effect> {
  const { attempt, signal, timeoutSeconds = 1 } = performer;
  if (!(timeoutSeconds > 0 && timeoutSeconds <= TIMEOUT_MAX_SECONDS)) {
    throw new Problem('invalid_request', 'timeoutSeconds must be above 0, and at most 24 days.');
  }
  signal.throwIfAborted();
  const { decision, reason, effect } = await requestEffect(performer, request);
  if (decision === 'hold') throw new Hold(attempt.stage, reason, effect.next, effect);
  return effect;
}

/** Performs a try that has begun, and reports how it ended. Any error but this try's own two leaves it unknown. */
export async function performEffect<Result>(performer: Performer, effect: Effect, perform: Perform<Result>) {
  // Kept by identity, so that an inner effect's "not delivered" never speaks for an outer one.
  const declared = new Map<unknown, Outcome>();
  const declare = (outcome: Outcome) => {
    const error = new Error(outcome.proof);
    declared.set(error, { ...outcome, proof: proofOf(outcome.proof) });
    return error;
  };
  const limit = timeLimit(performer);
  const performed = (async () =>
    perform({
      providerKey: effect.provider_key,
      signal: limit.signal,
      notDelivered: (proof) => declare({ outcome: 'not_delivered', proof }),
      partial: (proof, progress) => declare({ outcome: 'partial', proof, progress }),
    }))();
  // The stage is being run again only to remake an output.
  const report = async (outcome: Outcome) => effect.state === 'delivered' || testify(performer, effect, outcome);
  const delivered = (result: Result) =>
    report({ outcome: 'delivered', proof: 'The function returned.', result: storable(result) });

  let result: Result;
  try {
    result = await Promise.race([performed, limit.passed]);
  } catch (error) {
    // If the report fails, the try stays open and ends up ambiguous, which is safe. The caller needs its own error.
    await report(declared.get(error) ?? { outcome: 'unknown', proof: proofOf(error) }).catch(() => undefined);
    // An answer that arrives after the timeout still settles the effect.
    performed.then(delivered).catch(() => undefined);
    throw error;
  } finally {
    limit.clear();
  }
  await delivered(result);
  return result;
}

/** Gives the worker's own word on its try. */
export function testify({ client, attempt }: Worker, effect: Pick<Effect, 'key' | 'try'>, outcome: Outcome) {
  return client.call('postEvidence', {
    params: { run: attempt.run, key: effect.key },
    body: { ...outcome, source: 'worker', try: effect.try, attempt: attempt.id },
  });
}

function timeLimit({ signal, timeoutSeconds }: Performer) {
  const timeout = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const passed = new Promise<never>((_, reject) => {
    if (timeoutSeconds === undefined) return;
    timer = setTimeout(() => {
      const error = new DOMException(`The effect gave no answer in ${timeoutSeconds} s.`, 'TimeoutError');
      reject(error);
      timeout.abort(error);
    }, timeoutSeconds * 1000);
  });
  return { signal: AbortSignal.any([signal, timeout.signal]), passed, clear: () => clearTimeout(timer) };
}

/** That the effect was delivered matters more than its result, so one that the ledger would refuse is left out. */
function storable(result: unknown): unknown {
  try {
    if (Buffer.byteLength(JSON.stringify(result) ?? '') <= VALUE_MAX_BYTES) return result;
  } catch {
    // It is circular, or holds a BigInt.
  }
  process.emitWarning(`The result of an effect is not JSON of at most ${VALUE_MAX_BYTES} bytes, so it was not stored.`);
  return undefined;
}
