// What an attempt writes down in its scratch folder, for whoever finds it after a crash.
import type { Command } from '../../contract/manifest.js';
import { VALUE_MAX_BYTES } from '../../core/limits.js';
import { argumentsOf } from '../../workspace/process/command.js';
import type { Scratch } from '../../workspace/process/scratch.js';
import { orNothing } from '../../workspace/process/table.js';
import { lookAt } from '../../workspace/scan/locate.js';
import type { Try } from './effect.js';

/** Wraps a command so that its exit 0 is noted even if the runner has died by then. */
export const notingSuccess = (command: Command, scratch: Scratch): Command => [
  '/bin/sh',
  '-c',
  'note=$1; shift; "$@" || exit; echo 2>/dev/null >"$note"; exit 0',
  'relict',
  scratch.file('succeeded'),
  ...argumentsOf(command),
];

/** When the command exited 0, by the clock that stamps files. */
export function succeededAtNs(scratch: Scratch): bigint | undefined {
  const note = lookAt(scratch.file('succeeded'));
  return typeof note === 'object' ? note.ctimeNs : undefined;
}

export function noteTry(scratch: Scratch, effect: Try): void {
  scratch.write('try', JSON.stringify({ key: effect.key, try: effect.try }));
}

export const notedTry = (scratch: Scratch): Try | undefined =>
  orNothing(() => JSON.parse(scratch.read('try', VALUE_MAX_BYTES) ?? ''));
