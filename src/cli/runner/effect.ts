import type { Attempt } from '../../contract/attempts.js';
import type { Beginning, Effect } from '../../contract/effects.js';
import type { Stage } from '../../contract/manifest.js';
import type { PlannedStage } from '../../contract/plan.js';
import type { Ending } from '../../workspace/process/command.js';
import type { Scratch } from '../../workspace/process/scratch.js';
import type { Project } from '../project/project.js';
import { crashPoint } from './crash.js';
import { progressIn, resultIn } from './exchange.js';
import { unless } from './runner.js';

/** One try of an effect. */
export type Try = Pick<Effect, 'key' | 'try'>;

/** Records the intent. The command may start only after `proceed`. */
export async function beginEffect(
  { client }: Project,
  attempt: Attempt,
  options: NonNullable<Stage['effect']>,
  { key, payload }: NonNullable<PlannedStage['effect']>,
): Promise<Beginning> {
  const { run } = attempt;
  const ask = () =>
    client.call('beginEffect', { params: { run }, body: { ...options, key, payload, attempt: attempt.id } });
  const first = await ask();
  const { state, tries, try: tried } = first.effect;
  if (first.decision !== 'hold' || state !== 'in_flight' || tries.at(-1)?.attempt !== attempt.id) return first;
  // The reply that said proceed was lost, and is never said twice. This worker alone knows that it did nothing.
  const proof = 'The reply to the request was lost, so the command was never started.';
  await client.call('postEvidence', {
    params: { run, key },
    body: { try: tried, attempt: attempt.id, source: 'worker', outcome: 'not_delivered', proof },
  });
  return ask();
}

/** Only exit 0 proves delivery, and only a command that never started proves that there was none. */
export async function reportEffect(
  { client }: Project,
  attempt: Attempt,
  { key, try: tried }: Try,
  ending: Ending,
  scratch: Scratch,
): Promise<void> {
  const progress = ending.status === 0 ? undefined : progressIn(scratch);
  const doubt = progress ? 'partial' : 'unknown';
  const outcome = ending.status === 0 ? 'delivered' : ending.started ? doubt : 'not_delivered';
  const post = (more: object) =>
    client.call('postEvidence', {
      params: { run: attempt.run, key },
      body: {
        try: tried,
        attempt: attempt.id,
        source: 'worker',
        outcome,
        proof: `The command ${ending.detail}.`,
        ...more,
      },
    });
  // A result that the service refuses must not cost the evidence.
  const result = outcome === 'delivered' ? resultIn(scratch) : undefined;
  const taken = await post({ result, progress }).catch(unless('invalid_request', 'limit_exceeded'));
  if (!taken) await post({});
  crashPoint('effect-reported');
}
