import { setMaxListeners } from 'node:events';
import type { Effect } from '../../contract/effects.js';
import { Problem } from '../../core/problem.js';
import { shareOutput, withMark } from '../../workspace/process/command.js';
import { enter, type Presence, type Rival } from '../../workspace/process/presence.js';
import { ownFamily } from '../../workspace/process/worker.js';
import { say } from '../output.js';
import type { Project } from '../project/project.js';
import { some } from '../render/words.js';
import { Journal } from './journal.js';
import type { Settings } from './options.js';
import { putBackOriginals } from './originals.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** A process that has the workspace, or its part of it, to itself. */
interface Occupant {
  presence: Presence;
  /** Aborts when all work must stop. */
  signal: AbortSignal;
  /** Aborts at a second Ctrl-C. */
  hurry: AbortSignal;
  halt(reason: unknown): void;
  journal: Journal;
}

/** All that is needed to run a project's commands. */
export interface Runner extends Occupant {
  project: Project;
  settings: Settings;
  /** Set for a guard, which works on one stage, perhaps with a command of its own. */
  guard?: { stage: string; command?: string[] };
  /** Set while compensating: the effect that the command is to undo. */
  undoing?: Effect;
}

/** A runner at work in a run. */
export interface Work extends Runner {
  run: string;
}

interface Place {
  root: string;
  scope?: string;
  part?: string;
}

/**
 * Runs `use` while no other runner can be in the same place. A signal stops the work, and once that is recorded the
 * process dies of the same signal, so that a calling shell or make stops too.
 */
export async function occupy<T>(place: Place, use: (occupant: Occupant) => Promise<T>): Promise<T> {
  const presence = await enter(place.root, place.scope, place.part);
  if ('state' in presence) throw busy('Another runner is at work here', presence);
  process.env.RELICT_MARKS = withMark(presence.mark);
  shareOutput();

  const [halting, hurrying] = [new AbortController(), new AbortController()];
  // Every command and upload under way listens for it.
  setMaxListeners(0, halting.signal);
  let received: NodeJS.Signals | undefined;
  const stopListening = () => {
    for (const name of SIGNALS) process.off(name, onSignal);
  };
  function onSignal(name: NodeJS.Signals): void {
    if (received) {
      hurrying.abort();
      stopListening();
      return;
    }
    received = name;
    say(`stopping on ${name}. A second one kills the commands at once.`);
    halting.abort(new Problem('plan_incomplete', `Stopped by ${name}.`));
  }
  for (const name of SIGNALS) process.on(name, onSignal);

  try {
    for (const scratch of presence.leftovers) await putBackOriginals(place.root, scratch);
    const halt = (reason: unknown) => halting.abort(reason);
    return await use({ presence, signal: halting.signal, hurry: hurrying.signal, halt, journal: new Journal() });
  } finally {
    if (received) await ownFamily(presence.mark).stop(hurrying.signal);
    presence.leave();
    stopListening();
    if (received) {
      say('stopped. Finished work is kept, and the same command or "relict resume" carries on.');
      process.kill(process.pid, received);
    }
  }
}

export function livingText(rival: Rival): string {
  if (rival.state === 'unknown') return `it cannot be proved stopped, because ${rival.why}`;
  const pids = some(rival.pids.map(String));
  return rival.orphaned ? `processes that it started still run (pid ${pids})` : `it is alive (pid ${pids})`;
}

export function busy(who: string, rival: Rival): Problem {
  const hint =
    rival.state === 'alive'
      ? 'Wait for that to end, or stop it. Then run this again: there is no lock to remove.'
      : 'Run this again later. If it has died, its claim lapses with its lease.';
  return new Problem('lease_held', `${who}: ${livingText(rival)}.`, { hint });
}
