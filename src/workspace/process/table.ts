// The machine's processes, read from /proc where there is one and from `ps` elsewhere.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { Problem } from '../../core/problem.js';

/** A process can fork and exit while the list is read, so it is read again until nothing new appears. */
const LISTING_ROUNDS = 20;
/** `ps` prints every process's environment. */
const PS_MAX_BYTES = 256 * 1024 * 1024;
const PS_ROW = /^\s*(\d+)\s+(\d+)\s+(\S+)\s+(\w+\s+\w+\s+\d+\s+[\d:]+\s+\d+)\s(.*)$/;

/** A living process. A zombie runs nothing, and is never listed. */
export interface Process {
  pid: number;
  parent: number;
  /** When it started, in the table's own unit. With `pid`, it tells a process from a later one of the same number. */
  start: number;
  /** Whether `mark` is in its environment, or in the name of a file that it holds open. */
  carries(mark: string): boolean;
}

export interface ProcessTable {
  find(pid: number): Process | undefined;
  list(): Process[];
}

/** What cannot be read belongs to another user, or to a process that has just ended. */
export function orNothing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

export function holdsOpen(pid: number, matches: (file: string) => boolean): boolean {
  const descriptors = orNothing(() => readdirSync(`/proc/${pid}/fd`)) ?? [];
  return descriptors.some((fd) => matches(orNothing(() => readlinkSync(`/proc/${pid}/fd/${fd}`)) ?? ''));
}

export const procTable: ProcessTable = {
  find(pid) {
    const stat = orNothing(() => readFileSync(`/proc/${pid}/stat`, 'utf8'));
    if (!stat) return undefined;
    // The program's name comes before these fields, and may hold spaces and brackets.
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    const [state, parent, threads, start] = [fields[0], Number(fields[1]), Number(fields[17]), Number(fields[19])];
    // A process whose first thread has ended shows as a zombie while its others run on.
    if ((state === 'Z' || state === 'X') && threads <= 1) return undefined;
    const carries = (mark: string) =>
      orNothing(() => readFileSync(`/proc/${pid}/environ`))?.includes(mark) ||
      holdsOpen(pid, (file) => file.includes(mark));
    return { pid, parent, start, carries };
  },

  list() {
    const seen = new Map<number, Process | undefined>();
    for (let round = 0; round < LISTING_ROUNDS; round++) {
      const pids = readdirSync('/proc').map(Number);
      const unseen = pids.filter((pid) => pid > 0 && !seen.has(pid));
      if (unseen.length === 0) break;
      for (const pid of unseen) seen.set(pid, procTable.find(pid));
    }
    return [...seen.values()].filter((each) => each !== undefined);
  },
};

export const psTable: ProcessTable = {
  find: (pid) => psTable.list().find((each) => each.pid === pid),

  list() {
    const columns = ['pid=', 'ppid=', 'stat=', 'lstart=', 'command='].flatMap((column) => ['-o', column]);
    const env = { PATH: process.env.PATH, LC_ALL: 'C', TZ: 'UTC' };
    const text = orNothing(() =>
      execFileSync('ps', ['axeww', ...columns], { env, encoding: 'utf8', maxBuffer: PS_MAX_BYTES }),
    );
    if (!text) throw new Problem('tool_missing', 'Processes cannot be listed: there is no /proc, and "ps" failed.');
    return text.split('\n').flatMap((line) => {
      const [, pid, parent, state, started, rest] = PS_ROW.exec(line) ?? [];
      if (rest === undefined || state?.startsWith('Z')) return [];
      const start = Date.parse(`${started} UTC`);
      return { pid: Number(pid), parent: Number(parent), start, carries: (mark: string) => rest.includes(mark) };
    });
  },
};

export const processes: ProcessTable = existsSync('/proc/self/stat') ? procTable : psTable;
