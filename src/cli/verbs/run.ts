import type { Command } from 'commander';
import { runOptions } from '../runner/options.js';
import { type RunOptions, runPipeline } from '../runner/pipeline.js';
import type { Host } from '../verb.js';

export function define(command: Command, host: Host): void {
  runOptions(command)
    .option('--new', 'cancel any unfinished run and begin a new chain, which redoes the fresh stages')
    .action((options: RunOptions) => runPipeline(host, options));
}
