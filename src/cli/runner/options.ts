import type { Command } from 'commander';
import { LEASE_DEFAULT_SECONDS, LEASE_MAX_SECONDS } from '../../core/limits.js';
import { manifestOptions, type ProjectOptions, rehashOption } from '../project/options.js';
import { duration, whole } from '../values.js';

/** Long enough for a `tee` or an upload left in the background, and bearable once for a daemon. */
const LINGER_DEFAULT_SECONDS = 30;
const JOBS_MAX = 1024;

export interface Settings extends ProjectOptions {
  jobs?: number;
  lease?: number;
  timeout?: number;
  linger: number;
}

/** For every verb that runs commands. */
export const commandOptions = (command: Command): Command =>
  rehashOption(manifestOptions(command))
    .option('--timeout <time>', 'stop a command that takes longer, such as 90s or 2h', duration(0.01))
    .option(
      '--linger <time>',
      'how many seconds to wait for processes that a command leaves behind',
      duration(0),
      LINGER_DEFAULT_SECONDS,
    );

export const attemptOptions = (command: Command): Command =>
  commandOptions(command).option(
    '--lease <time>',
    `how long a stage stays taken without a heartbeat (default: ${LEASE_DEFAULT_SECONDS}s)`,
    duration(1, LEASE_MAX_SECONDS),
  );

export const runOptions = (command: Command): Command =>
  attemptOptions(command)
    .option('-j, --jobs <count>', 'how many stages may run at once (default: 1)', whole(1, JOBS_MAX))
    .option('--dry-run', 'print the plan, and change nothing');
