import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { Problem } from '../../core/problem.js';

/** Enough of its log to hold the last error. */
const LOG_KEPT_CHARS = 4096;
/** rclone's statuses for a folder and for a file that is not there. */
const ABSENT = [3, 4];
const EMPTY_LIST = '[\n]\n';
/** A password prompt would hang a run, and a dry run set in the environment would pass for a delivery. */
const FLAGS = ['--ask-password=false', '--dry-run=false', '--interactive=false', '--progress=false', '--retries=1'];

export class RcloneError extends Error {
  readonly absent: boolean;

  constructor(status: number | null, log: string, outputBytes: number) {
    const last = log.trim().split('\n').at(-1) ?? '';
    super(`rclone ${status === null ? 'was killed' : `said: ${last.replace(/^[\d/]+ [\d:]+ /, '')}`}`);
    // The same status after some entries means that a subfolder went, and that the listing is not whole.
    this.absent = status !== null && ABSENT.includes(status) && outputBytes <= EMPTY_LIST.length;
  }
}

export interface Call<T> {
  /** The verb and its flags. */
  words: string[];
  paths: string[];
  cwd: string;
  input?: Iterable<string> | AsyncIterable<Buffer>;
  read(output: Readable): Promise<T>;
}

/** Runs rclone with no shell. If `input` throws, rclone is killed before it can take the end of it for a whole file. */
export async function runRclone<T>({ words, paths, cwd, input = [], read }: Call<T>): Promise<T> {
  const child = spawn('rclone', [...words, ...FLAGS, '--', ...paths], { cwd });
  let log = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    log = (log + text).slice(-LOG_KEPT_CHARS);
  });
  let inputError: unknown;
  async function* guarded() {
    try {
      for await (const chunk of input) yield chunk;
    } catch (error) {
      inputError = error;
      child.kill('SIGKILL');
    }
  }
  const [closed, output, fed] = await Promise.allSettled([
    once(child, 'close'),
    read(child.stdout),
    pipeline(guarded, child.stdin),
  ]);
  if (closed.status === 'rejected') {
    throw new Problem('tool_missing', `rclone could not be started (${closed.reason.code}).`, {
      hint: 'Install it from https://rclone.org/install/ and put it on PATH.',
    });
  }
  if (inputError) throw inputError;
  if (closed.value[0] !== 0) throw new RcloneError(closed.value[0], log, (child.stdout as Socket).bytesRead);
  if (output.status === 'rejected') throw output.reason;
  if (fed.status === 'rejected' && !Array.isArray(input)) throw fed.reason;
  return output.value;
}
