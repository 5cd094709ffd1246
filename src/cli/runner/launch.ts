import { join } from 'node:path';
import type { Command, Stage } from '../../contract/manifest.js';
import { quote } from '../../core/problem.js';
import { type Ending, type Launch, runCommand } from '../../workspace/process/command.js';
import { Scratch } from '../../workspace/process/scratch.js';
import { newMark } from '../../workspace/process/worker.js';
import { say } from '../output.js';
import { some } from '../render/words.js';
import { type Briefing, environmentOf } from './environment.js';
import type { Runner } from './runner.js';

/** A child that ends within this is not worth a message. */
const QUIET_LINGER_MS = 500;

export const newScratch = ({ project, presence }: Runner): Scratch =>
  new Scratch(project.root, newMark(presence.mark)).create();

/** Runs one of a stage's commands in the workspace. With --json its output joins standard error. */
export function launch(
  runner: Runner,
  command: Command,
  briefing: Briefing,
  more: Partial<Launch> = {},
): Promise<Ending> {
  const { project, settings } = runner;
  return runCommand({
    command,
    cwd: project.root,
    env: environmentOf(runner, briefing),
    scratch: briefing.scratch,
    stdout: settings.json ? 2 : 1,
    signal: runner.signal,
    hurry: runner.hurry,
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
  runner: Runner,
  stage: Stage,
  { family }: Ending,
  signal = runner.signal,
): Promise<Aftermath> {
  if (!family) return { gone: true };
  const lingerMs = runner.settings.linger * 1000;
  let pids = await family.outlast(Math.min(QUIET_LINGER_MS, lingerMs), signal);
  const named = () => `pid ${some(pids.map(String))}`;
  if (pids.length > 0 && lingerMs > QUIET_LINGER_MS && !signal.aborted) {
    say(`${stage.name}: waiting up to ${runner.settings.linger} s for processes that it left running (${named()})`);
    pids = await family.outlast(lingerMs - QUIET_LINGER_MS, signal);
  }
  if (pids.length === 0) return { gone: true };
  if (signal.aborted) {
    return { gone: (await family.stop(runner.hurry)).length === 0, fault: 'Its background processes were stopped.' };
  }
  const open = stage.outputs?.find(({ path }) => family.holds(join(runner.project.root, path).replace(/\/$/, '')));
  if (open) {
    return { gone: false, fault: `A process that it left running (${named()}) still has ${quote(open.path)} open.` };
  }
  say(`${stage.name}: going on while processes that it left are running (${named()})`);
  return { gone: false };
}
