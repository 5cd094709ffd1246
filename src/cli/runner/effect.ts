import { testify } from '../../client/effect.js';
import { unless } from '../../client/unless.js';
import type { Attempt } from '../../contract/attempts.js';
import type { Effect } from '../../contract/effects.js';
import type { Ending } from '../../workspace/process/command.js';
import type { Scratch } from '../../workspace/process/scratch.js';
import type { Project } from '../project/project.js';
import { crashPoint } from './crash.js';
import { progressIn, resultIn } from './environment.js';

/** One try of an effect. */
export type Try = Pick<Effect, 'key' | 'try'>;

/** Only exit 0 proves delivery, and only a command that never started proves that there was none. */
export async function reportEffect(
  { client }: Project,
  attempt: Attempt,
  tried: Try,
  ending: Ending,
  scratch: Scratch,
): Promise<void> {
  const progress = ending.status === 0 ? undefined : progressIn(scratch);
  const doubt = progress ? 'partial' : 'unknown';
  const outcome = ending.status === 0 ? 'delivered' : ending.started ? doubt : 'not_delivered';
  const post = (more: object) =>
    testify({ client, attempt }, tried, { outcome, proof: `The command ${ending.detail}.`, ...more });
  // A result that the service refuses must not cost the evidence.
  const result = outcome === 'delivered' ? resultIn(scratch) : undefined;
  const taken = await post({ result, progress }).catch(unless('invalid_request', 'limit_exceeded'));
  if (!taken) await post({});
  crashPoint('effect-reported');
}
