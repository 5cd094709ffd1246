import type { Approval, Effect, EffectRequest } from '../../contract/effects.js';
import { post } from '../api.js';
import { plain } from '../format.js';
import { code, type FactList } from '../ui/text.js';
import { type Decision, NEXT_LOOK } from './decision.js';

export const requestFacts = ({ summary, target, command, payload_digest }: EffectRequest): FactList => ({
  Summary: summary,
  Target: code(target),
  Command: command && code(plain(command)),
  'Payload digest': code(payload_digest),
});

const hasNextTry = ({ state, retry_safe }: Effect) =>
  state === 'not_started' || state === 'not_delivered' || (state === 'outcome_ambiguous' && retry_safe);

/** The approval that stands between an effect and its next try. One that expires after the last try asks for nothing. */
export function awaitedApproval(effect: Effect): Approval | undefined {
  const approval = effect.approval_state;
  return hasNextTry(effect) && approval?.status !== 'approved' ? approval : undefined;
}

const effectFacts = (effect: Effect): FactList => ({
  Effect: code(effect.key),
  Stage: effect.stage,
  Kind: [effect.kind, effect.reversibility, effect.impact?.length && `${effect.impact.join(' and ')} impact`]
    .filter(Boolean)
    .join(', '),
});

const OUTCOMES = {
  delivered: {
    verb: 'Mark delivered',
    question: 'Did this effect happen?',
    consequence: 'It will count as delivered and will not be sent. If it did not happen, nobody will notice.',
  },
  not_delivered: {
    verb: 'Mark not delivered',
    question: 'Are you sure that this effect did not happen?',
    consequence: 'The pipeline may then send it again. If this try did land, or still can, it will happen twice.',
    grave: true,
  },
  partial: {
    verb: 'Mark partly done',
    question: 'Did only part of this effect happen?',
    consequence: 'Its stage stays held until the effect is completed or compensated.',
  },
  compensated: {
    verb: 'Mark compensated',
    question: 'Has this effect been undone?',
    consequence: 'This records that you undid it, and runs nothing. It is not tried again until it is re-armed.',
  },
};

const DISPUTE =
  'This contradicts its recorded delivery. The effect is then held until an operator says which is right.';

function markAs(run: string, effect: Effect, outcome: keyof typeof OUTCOMES): Decision {
  // With no try open, it was done outside Relict. Naming one would reopen a try that re-arming has closed.
  const nth = effect.state === 'not_started' ? undefined : effect.doubted_try;
  const body = { try: nth, outcome, source: 'operator', as_of: effect.position } as const;
  return {
    ...OUTCOMES[outcome],
    ...(outcome === 'not_delivered' && effect.state === 'delivered' && { consequence: DISPUTE }),
    facts: {
      ...effectFacts(effect),
      Try: nth === undefined ? 'one made outside Relict' : `${nth} of ${effect.try}`,
      ...requestFacts(effect),
      'Provider key': code(effect.provider_key),
    },
    asks: 'Proof',
    role: 'operator',
    done: `Your word is recorded. ${NEXT_LOOK}`,
    send: (proof, key) =>
      post('/v1/runs/{run}/effects/{key}/evidence', { run, key: effect.key }, { ...body, proof }, key),
  };
}

const VERDICTS = {
  approve: {
    verb: 'Approve',
    question: 'Approve this exact request?',
    consequence: 'The pipeline may perform it within a day. Any change to its payload, target or command voids this.',
    done: `Approved. ${NEXT_LOOK}`,
  },
  deny: {
    verb: 'Deny',
    question: 'Deny this request?',
    consequence: 'It will not be performed, and its stage stays held.',
    done: 'Denied.',
  },
  rearm: {
    verb: 'Re-arm',
    question: 'Let this effect happen again?',
    consequence: 'The pipeline may perform it once more, although it has been performed before.',
    grave: true,
    done: `Re-armed. ${NEXT_LOOK}`,
  },
};

function verdict(run: string, effect: Effect, decision: keyof typeof VERDICTS): Decision {
  const { request = effect, requested_by, drift } = effect.approval_state ?? {};
  const body = { payload_digest: request.payload_digest, decision, as_of: effect.position };
  return {
    ...VERDICTS[decision],
    facts: {
      ...effectFacts(effect),
      ...requestFacts(request),
      'Requested by': requested_by,
      'Changed since': drift?.changed.join(', '),
    },
    asks: 'Reason',
    role: 'operator',
    send: (reason, key) =>
      post('/v1/runs/{run}/effects/{key}/approvals', { run, key: effect.key }, { ...body, reason }, key),
  };
}

export function effectDecisions(run: string, effect: Effect): Decision[] {
  const marks = (...outcomes: (keyof typeof OUTCOMES)[]) => outcomes.map((outcome) => markAs(run, effect, outcome));
  if (effect.contradicted) return marks('delivered', 'not_delivered');

  const approval = awaitedApproval(effect);
  const approvals = approval ? [verdict(run, effect, 'approve')] : [];
  if (approval && approval.status !== 'denied') approvals.push(verdict(run, effect, 'deny'));
  switch (effect.state) {
    case 'not_started':
    case 'not_delivered':
      return [...approvals, ...marks('delivered')];
    case 'in_flight':
      return [];
    case 'outcome_ambiguous':
      return [...marks('delivered', 'not_delivered', 'partial'), ...approvals];
    case 'partial_side_effect':
      return marks('delivered', 'compensated');
    case 'delivered':
      return [...marks('not_delivered', 'compensated'), verdict(run, effect, 'rearm')];
    case 'compensated':
      return [verdict(run, effect, 'rearm')];
  }
}
