import type { Command } from 'commander';
import { isUnfinished } from '../../client/runs.js';
import { Problem, quote } from '../../core/problem.js';
import {
  reasonOf,
  reasonOption,
  runOf,
  type Scope,
  type ScopeOptions,
  scopeOptions,
  withLedger,
} from '../project/scope.js';
import { reportLines } from '../render/report.js';
import type { Host } from '../verb.js';

const HELP = `
Cancels the unfinished run, or the one that --run names. Its workers stop at their next heartbeat, and no new effect
begins. Finished work is kept for the next run, and an effect whose outcome is unknown must still be settled.

Example:
  relict cancel --pipeline nightly --reason 'the source data is wrong'`;

export function define(command: Command, host: Host): void {
  reasonOption(scopeOptions(command))
    .addHelpText('after', HELP)
    .action((options: ScopeOptions) => withLedger(host, options, cancel));
}

async function cancel(scope: Scope): Promise<void> {
  const { client, options } = scope;
  const found = await runOf(scope);
  const already = found.status === 'cancelled';
  if (!isUnfinished(found) && !already && options.run === undefined) {
    const detail = `The latest run of ${quote(found.pipeline)} is ${found.status}: nothing was cancelled.`;
    throw new Problem('not_found', detail, {
      hint: 'Name an earlier one with --run ID, or stop future runs with "relict freeze".',
    });
  }
  const run = await client.call('cancelRun', { params: { run: found.id }, body: { reason: reasonOf(options) } });
  reportLines(
    options,
    run,
    `Run ${run.id} of ${run.pipeline} ${already ? 'was already' : 'is'} cancelled.`,
    'Its workers stop at their next heartbeat. A new run will keep what this one finished.',
  );
}
