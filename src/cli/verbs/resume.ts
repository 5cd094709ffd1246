import { type Command, Option } from 'commander';
import { runOptions } from '../runner/options.js';
import { type RunOptions, runPipeline } from '../runner/pipeline.js';
import type { Host } from '../verb.js';

export function define(command: Command, host: Host): void {
  const compensate = new Option(
    '--compensate <stage-or-key>',
    'as an operator, first undo this effect with its own command',
  );
  runOptions(command)
    .addOption(compensate.conflicts('dryRun'))
    .action((options: RunOptions) => runPipeline(host, { ...options, resume: true }));
}
