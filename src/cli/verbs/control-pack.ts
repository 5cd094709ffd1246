import type { Command } from 'commander';
import { printable, printJson } from '../output.js';
import { runOf, type ScopeOptions, scopeOptions, withLedger } from '../project/scope.js';
import type { Host } from '../verb.js';

const HELP = `
Prints Markdown: each failed step with its duplicate risk, blast radius and strategy, then the ordered steps with who
may take each and whether its criterion is met. It reads only the ledger; "relict reconcile" brings that up to date.

Example:
  relict control-pack --pipeline billing > incident.md`;

export function define(command: Command, host: Host): void {
  scopeOptions(command)
    .addHelpText('after', HELP)
    .action((options: ScopeOptions) =>
      withLedger(host, { ...options, readOnly: true }, async (scope) => {
        const params = { run: (await runOf(scope)).id };
        if (options.json) return printJson(await scope.client.call('getControlPack', { params }));
        const markdown = await scope.client.call('getControlPack', { params, query: { format: 'markdown' } });
        process.stdout.write(markdown.split('\n').map(printable).join('\n'));
      }),
    );
}
