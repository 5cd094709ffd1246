import { type Command, Option } from 'commander';
import type { Effect } from '../../contract/effects.js';
import { APPROVAL_MAX_SECONDS } from '../../core/limits.js';
import { Problem, quote } from '../../core/problem.js';
import { findEffect, noSuchEffect } from '../project/effects.js';
import {
  carryOn,
  reasonOption,
  type Scope,
  type ScopeOptions,
  scopedLine,
  scopeOptions,
  withScope,
} from '../project/scope.js';
import { driftText, requestText } from '../render/effect.js';
import { report } from '../render/report.js';
import { lines, paragraphs, shortDigest, spoken } from '../render/words.js';
import { digestPrefix, duration } from '../values.js';
import type { Host } from '../verb.js';

interface Options extends ScopeOptions {
  show?: boolean;
  deny?: boolean;
  rearm?: boolean;
  expires?: number;
  payloadDigest?: string;
}

const HEADINGS = {
  approve: 'Approved exactly this. Any change to the payload, target or command voids it.',
  deny: 'Denied this. It will not be performed unless an operator approves it.',
  rearm: 'Re-armed this. It may be performed once more.',
};

const HELP = `
An approval binds the effect's payload, target and command as the ledger holds them. To be sure that you approve what
you read, pass the digest that --show prints.

Examples:
  relict approve pay --show
  relict approve pay --payload-digest 5f2c81d09a3e --expires 2h
  relict approve deploy --rearm --reason 'rolled back; try again'`;

export function define(command: Command, host: Host): void {
  reasonOption(scopeOptions(command))
    .argument('<stage-or-key>', "an effect's key, or its stage")
    .addOption(new Option('--show', 'only show what would be authorised').conflicts(['deny', 'rearm', 'expires']))
    .addOption(new Option('--deny', 'refuse the request').conflicts(['rearm', 'expires']))
    .option('--rearm', 'allow one more try of an effect that was compensated or delivered')
    .option(
      '--expires <time>',
      'how long the approval holds, such as 30m, 12h or 7d (default: 1d)',
      duration(1, APPROVAL_MAX_SECONDS),
    )
    .option('--payload-digest <digest>', 'refuse unless this is the payload; the first 8 digits will do', digestPrefix)
    .addHelpText('after', HELP)
    .action((name: string, options: Options) => withScope(host, options, (scope) => approve(scope, name, options)));
}

async function approve(scope: Scope, name: string, options: Options): Promise<void> {
  const found = await findEffect(scope, name, { refresh: options.show });
  if (!found) throw await noSuchEffect(scope, name);
  const { run, effect: before } = found;
  const digest = before.approval_state?.request.payload_digest ?? before.payload_digest;
  const drift = driftText(before.approval_state?.drift);
  if (!digest.startsWith(options.payloadDigest ?? '')) {
    const detail = `The payload of ${quote(before.key)} is ${digest}, not ${options.payloadDigest}. Nothing was decided.`;
    throw new Problem('effect_conflict', detail, {
      hint: `Read it again with "${scopedLine(scope, 'approve', name, '--show')}".`,
    });
  }
  if (options.show) {
    report(options, { effect: before }, () =>
      paragraphs(requestText(standing(before), before, scope.project?.graph), drift, advice(scope, before, digest)),
    );
    return;
  }

  const decision = options.deny ? 'deny' : options.rearm ? 'rearm' : 'approve';
  const { effect } = await scope.client.call('decideEffect', {
    params: { run: run.id, key: before.key },
    body: {
      decision,
      payload_digest: digest,
      reason: options.reason?.trim() || undefined,
      expires_in_seconds: options.expires,
      as_of: before.position,
    },
  });
  const next = decision === 'deny' || effect.unsettled ? effect.next : carryOn(scope);
  report(options, { decision, effect, drift: before.approval_state?.drift }, () =>
    paragraphs(requestText(HEADINGS[decision], effect, scope.project?.graph), drift, lines(next)),
  );
}

const standing = ({ approval_state: approval, state }: Effect): string =>
  approval ? `Approval: ${approval.status}. The effect is ${spoken(state)}.` : `The effect is ${spoken(state)}.`;

function advice(scope: Scope, { key, approval_state: approval, next }: Effect, digest: string): string {
  if (!approval || approval.status === 'approved') return lines(next);
  return lines(`Next: ${scopedLine(scope, 'approve', key, '--payload-digest', shortDigest(digest))}`);
}
