import type { Effect, EffectRequest } from '../../contract/effects.js';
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

/** What an approval would bind, if the effect waits for one. */
export const awaitedRequest = ({ approval_state: approval }: Effect): EffectRequest | undefined =>
  approval?.status === 'approved' ? undefined : approval?.request;

const naming = (effect: Effect): FactList => ({
  Effect: code(effect.key),
  Stage: effect.stage,
  Kind: [effect.kind, effect.reversibility, effect.impact?.length && `${effect.impact.join(' and ')} impact`]
    .filter(Boolean)
    .join(', '),
});

const WORDS = {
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

function word(run: string, effect: Effect, outcome: keyof typeof WORDS): Decision {
  const body = { try: effect.doubted_try, outcome, source: 'operator', as_of: effect.position } as const;
  return {
    ...WORDS[outcome],
    facts: { ...naming(effect), Try: effect.try, ...requestFacts(effect), 'Provider key': code(effect.provider_key) },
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

function verdict(run: string, effect: Effect, decision: keyof typeof VERDICTS, request: EffectRequest): Decision {
  const body = { payload_digest: request.payload_digest, decision, as_of: effect.position };
  const { requested_by, drift } = effect.approval_state ?? {};
  return {
    ...VERDICTS[decision],
    facts: {
      ...naming(effect),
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
  const say = (...outcomes: (keyof typeof WORDS)[]) => outcomes.map((outcome) => word(run, effect, outcome));
  if (effect.contradicted) return say('delivered', 'not_delivered');
  if (effect.state === 'outcome_ambiguous') return say('delivered', 'not_delivered', 'partial');
  if (effect.state === 'partial_side_effect') return say('delivered', 'compensated');
  if (effect.state === 'in_flight') return [];

  const request = awaitedRequest(effect);
  const approvals = request ? [verdict(run, effect, 'approve', request)] : [];
  if (request && effect.approval_state?.status !== 'denied') approvals.push(verdict(run, effect, 'deny', request));
  if (effect.state === 'not_started' || effect.state === 'not_delivered') return [...approvals, ...say('delivered')];
  const rearm = verdict(run, effect, 'rearm', effect);
  return effect.state === 'delivered'
    ? [...approvals, ...say('not_delivered', 'compensated'), rearm]
    : [...approvals, rearm];
}
