import { type Command, InvalidArgumentError } from 'commander';
import { LEASE_DEFAULT_SECONDS, LEASE_MAX_SECONDS } from '../../core/limits.js';
import { manifestOptions, type ProjectOptions, rehashOption } from '../project/options.js';

/** Long enough for a `tee` or an upload left in the background, and bearable once for a daemon. */
const LINGER_DEFAULT_SECONDS = 30;
/** The longest that a timer can wait: 24 days. */
const WAIT_MAX_SECONDS = 2_000_000;
const JOBS_MAX = 1024;

export interface Settings extends ProjectOptions {
  jobs?: number;
  lease?: number;
  timeout?: number;
  linger: number;
}

export const numberFrom =
  (min: number, max: number, pattern = /^\d+(?:\.\d+)?$/) =>
  (text: string): number => {
    const value = Number(text);
    if (pattern.test(text) && value >= min && value <= max) return value;
    throw new InvalidArgumentError(`Give a number from ${min} to ${max}.`);
  };

export const seconds = (min: number) => numberFrom(min, WAIT_MAX_SECONDS);

/** For every verb that runs commands. */
export const commandOptions = (command: Command): Command =>
  rehashOption(manifestOptions(command))
    .option('--timeout <seconds>', 'stop a command that takes longer', seconds(0.01))
    .option(
      '--linger <seconds>',
      'how long to wait for processes that a command leaves behind',
      seconds(0),
      LINGER_DEFAULT_SECONDS,
    );

export const attemptOptions = (command: Command): Command =>
  commandOptions(command).option(
    '--lease <seconds>',
    `how long a stage stays taken without a heartbeat (default: ${LEASE_DEFAULT_SECONDS})`,
    numberFrom(1, LEASE_MAX_SECONDS),
  );

export const runOptions = (command: Command): Command =>
  attemptOptions(command)
    .option('-j, --jobs <count>', 'how many stages may run at once (default: 1)', numberFrom(1, JOBS_MAX, /^\d+$/))
    .option('--dry-run', 'print the plan, and change nothing');
