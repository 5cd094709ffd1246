import type { Attempt } from '../../contract/attempts.js';
import type { ExtractionHead } from '../../contract/extractions.js';
import { post } from '../api.js';
import { workerName } from '../format.js';
import { code } from '../ui/text.js';
import { EXTRACTION } from '../vocabulary.js';
import { type Decision, NEXT_LOOK } from './decision.js';

export function extractionDecisions({ id, run, stage, status, position }: ExtractionHead): Decision[] {
  if (status === 'verified' || status === 'accepted' || status === 'restarted') return [];
  const settle = (decision: 'accept' | 'restart'): Pick<Decision, 'facts' | 'asks' | 'role' | 'send'> => ({
    facts: { Stage: stage, Extraction: code(id), Status: EXTRACTION[status][1] },
    asks: 'Reason',
    role: 'operator',
    send: (reason, key) =>
      post(
        '/v1/runs/{run}/extractions/{extraction}/settle',
        { run, extraction: id },
        { decision, reason, as_of: position },
        key,
      ),
  });
  return [
    {
      ...settle('accept'),
      verb: 'Accept as it is',
      question: 'Accept what this stage left?',
      consequence: 'What persisted stands, with any changes made since, and no further summary is asked for.',
      done: `Accepted. ${NEXT_LOOK}`,
    },
    {
      ...settle('restart'),
      verb: 'Restart stage',
      question: 'Run this stage again from the start?',
      consequence: 'The agent does its work again, and may repeat commits, uploads or messages that it already made.',
      grave: true,
      done: `Restart authorised. ${NEXT_LOOK}`,
    },
  ];
}

export function attemptDecisions({ id, run, stage, worker, status, stopped }: Attempt): Decision[] {
  if (stopped || (status !== 'live' && status !== 'expired')) return [];
  return [
    {
      verb: 'Mark stopped',
      question: 'Is this worker gone for good?',
      consequence:
        'This stops nothing. It ends the lease, and lets a probe’s “not found” allow another try of an effect.',
      facts: { Stage: stage, Worker: workerName(worker), Attempt: code(id) },
      asks: 'Proof',
      role: 'pipeline',
      grave: true,
      done: 'The worker is recorded as stopped.',
      send: (proof, key) => post('/v1/runs/{run}/attempts/{attempt}/stopped', { run, attempt: id }, { proof }, key),
    },
  ];
}
