import { join } from 'node:path';
import type { Command, Stage } from '../../contract/manifest.js';
import { quote } from '../../core/problem.js';
import { type Ending, type Launch, runCommand } from '../../workspace/process/command.js';
import { Scratch } from '../../workspace/process/scratch.js';
import { newMark } from '../../workspace/process/worker.js';
import { some } from '../render/words.js';
import { environmentOf, type Telling } from './exchange.js';
import { say } from './journal.js';
import type { Work } from './runner.js';

/** A child that ends within this is not worth a message. */
const QUIET_LINGER_MS = 500;

/** All that is needed to run a command, with or without a run. */
export type Site = Omit<Work, 'run'>;
type Told = Omit<Telling, 'pipeline'>;

export const newScratch = ({ project, presence }: Site): Scratch =>
  new Scratch(project.root, newMark(presence.mark)).create();

/** Runs one of a stage's commands in the workspace. With --json its output joins standard error. */
export function launch(site: Site, command: Command, told: Told, more: Partial<Launch> = {}): Promise<Ending> {
  const { project, settings } = site;
  return runCommand({
    command,
    cwd: project.root,
    env: environmentOf({ ...told, pipeline: project.manifest.pipeline }),
    scratch: told.scratch,
    stdout: settings.json ? 2 : 1,
    signal: site.signal,
    hurry: site.hurry,
    timeoutSeconds: settings.timeout,
    ...more,
  });
}

interface Aftermath {
  /** Whether every process of the command has ended. */
  gone: boolean;
  /** Why the outputs cannot count as finished. */
  fault?: string;
}

/** Waits for what a command left in the background, which may still be writing or sending. */
export async function awaitChildren(
  site: Site,
  stage: Stage,
  { family }: Ending,
  signal = site.signal,
): Promise<Aftermath> {
  if (!family) return { gone: true };
  const lingerMs = site.settings.linger * 1000;
  let pids = await family.outlast(Math.min(QUIET_LINGER_MS, lingerMs), signal);
  const named = () => `pid ${some(pids.map(String))}`;
  if (pids.length > 0 && lingerMs > QUIET_LINGER_MS && !signal.aborted) {
    say(`${stage.name}: waiting up to ${site.settings.linger} s for processes that it left running (${named()})`);
    pids = await family.outlast(lingerMs - QUIET_LINGER_MS, signal);
  }
  if (pids.length === 0) return { gone: true };
  if (signal.aborted) {
    return { gone: (await family.stop(site.hurry)).length === 0, fault: 'Its background processes were stopped.' };
  }
  const open = stage.outputs?.find(({ path }) => family.holds(join(site.project.root, path).replace(/\/$/, '')));
  if (open) {
    return { gone: false, fault: `A process that it left running (${named()}) still has ${quote(open.path)} open.` };
  }
  say(`${stage.name}: going on while processes that it left are running (${named()})`);
  return { gone: false };
}
