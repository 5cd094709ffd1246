import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import type { Command } from '../../contract/manifest.js';
import { quote } from '../../core/problem.js';
import type { Family } from './family.js';
import type { Scratch } from './scratch.js';
import { ownFamily } from './worker.js';

/** Above those that scripts and make's job server use. */
const MARK_DESCRIPTOR = 19;

/** A file's path, one of this process's descriptors, or nothing. */
type Stream = string | number | undefined;

export interface Launch {
  command: Command;
  cwd: string;
  env: NodeJS.ProcessEnv;
  scratch: Scratch;
  stdin?: Stream;
  stdout?: Stream;
  /** Stops the command and everything that it started. */
  signal: AbortSignal;
  /** Kills them without the usual time to tidy up. */
  hurry?: AbortSignal;
  timeoutSeconds?: number;
}

export interface Ending {
  started: boolean;
  /** What the command started, some of which may live on. */
  family?: Family;
  /** Undefined unless it exited by itself, unasked. */
  status?: number;
  /** Completes "The command …". */
  detail: string;
}

export const argumentsOf = (command: Command): string[] =>
  typeof command === 'string' ? ['/bin/sh', '-c', command] : command;

/** Adds a mark to those of any enclosing runner, which must go on recognising these processes. */
export const withMark = (mark: string): string => `${process.env.RELICT_MARKS ?? ''} ${mark}`.trim();

/**
 * Node makes an output pipe non-blocking for everyone who shares it, and a command that then fills the pipe fails with
 * EAGAIN. There is no public way to undo that. A reader that has gone away must not end the work either.
 */
export function shareOutput(): void {
  for (const stream of [process.stdout, process.stderr]) {
    (stream as { _handle?: { setBlocking?(blocking: boolean): void } })._handle?.setBlocking?.(true);
    stream.on('error', () => undefined);
  }
}

/**
 * Runs a command until its first process ends. It stays in this process group, so that it keeps the terminal and
 * whoever kills the group kills it too. Its mark is in its environment, and in the name of a folder that it holds open
 * from the instant of the fork: a child that sheds one still has the other.
 */
export async function runCommand(launch: Launch): Promise<Ending> {
  const { signal, timeoutSeconds } = launch;
  if (signal.aborted) return { started: false, detail: 'was not started, as the work was being stopped' };
  let child: ReturnType<typeof spawn>;
  try {
    child = start(launch);
    await once(child, 'spawn');
  } catch (error) {
    return { started: false, detail: `could not be started: ${whyNot(error, launch.command)}` };
  }

  const family = ownFamily(launch.scratch.mark, child.pid);
  let stopping: Promise<Ending> | undefined;
  const stop = (detail: string) => {
    stopping ??= family.stop(launch.hurry).then(() => {
      child.kill('SIGKILL');
      return { started: true, family, detail };
    });
  };
  const onAbort = () => stop('was stopped');
  const timer = timeoutSeconds && setTimeout(stop, timeoutSeconds * 1000, `did not end within ${timeoutSeconds} s`);
  signal.addEventListener('abort', onAbort);
  if (signal.aborted) onAbort();
  const [status, killedBy] = (await once(child, 'exit')) as [number | null, string | null];
  signal.removeEventListener('abort', onAbort);
  clearTimeout(timer);

  // A command that is asked to stop may exit 0 with its work half done.
  if (stopping) return stopping;
  if (status === null) return { started: true, family, detail: `was killed by ${killedBy}` };
  return { started: true, family, status, detail: `exited with status ${status}` };
}

function start({ command, cwd, env, scratch, stdin, stdout }: Launch): ReturnType<typeof spawn> {
  const opened: number[] = [];
  const open = (stream: Stream, flags: string) => {
    if (typeof stream !== 'string') return stream ?? 'ignore';
    const descriptor = openSync(stream, flags);
    opened.push(descriptor);
    return descriptor;
  };
  try {
    const stdio = new Array<number | 'ignore'>(MARK_DESCRIPTOR).fill('ignore');
    stdio.splice(0, 3, open(stdin, 'r'), open(stdout, 'w'), 2);
    stdio.push(open(scratch.folder, 'r'));
    const [program = '', ...args] = argumentsOf(command);
    return spawn(program, args, { cwd, stdio, env: { ...env, RELICT_MARKS: withMark(scratch.mark) } });
  } finally {
    for (const descriptor of opened) closeSync(descriptor);
  }
}

function whyNot(error: unknown, command: Command): string {
  const program = quote(argumentsOf(command)[0] ?? '');
  const { code } = error as NodeJS.ErrnoException;
  if (code === 'ENOENT') return `${program}, or the interpreter that it names, was not found`;
  if (code === 'EACCES') return `${program} is not executable`;
  if (code === 'E2BIG') return 'its arguments and environment are too long';
  return `${program} failed with ${code}`;
}
