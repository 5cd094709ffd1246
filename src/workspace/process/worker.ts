// An attempt's `worker` text, and the proof that the worker it names has stopped.
import { randomBytes } from 'node:crypto';
import { readFileSync, readlinkSync } from 'node:fs';
import { hostname, uptime } from 'node:os';
import { sha256 } from '../../core/digest.js';
import { Family } from './family.js';
import { orNothing, processes } from './table.js';

const PREFIX = 'relict ';
const FIELDS = ['host', 'machine', 'boot', 'pidns', 'uid', 'pid', 'start', 'at', 'mark'] as const;
type Worker = Record<(typeof FIELDS)[number], string>;
const MARK_BYTES = 8;
/** A mark also names a folder, so one that comes from the ledger must be nothing else. */
const MARK = /^[0-9a-f]{16,64}$/;

export type Fate =
  | { state: 'gone'; proof: string; rebooted?: boolean }
  | { state: 'alive'; pids: number[]; orphaned: boolean }
  | { state: 'unknown'; why: string };

const textOf = (file: string) => orNothing(() => readFileSync(file, 'utf8').trim()) ?? '';

function identify(): Omit<Worker, 'mark'> {
  const machineId = textOf('/etc/machine-id');
  return {
    host: hostname(),
    // The id itself is meant to stay on its machine.
    machine: machineId && sha256(`relict ${machineId}`).slice(0, 16),
    boot: textOf('/proc/sys/kernel/random/boot_id'),
    pidns: orNothing(() => readlinkSync('/proc/self/ns/pid').replace(/\D/g, '')) ?? '',
    uid: String(process.getuid?.() ?? ''),
    pid: String(process.pid),
    start: String(processes.find(process.pid)?.start ?? 0),
    at: String(Date.now()),
  };
}

let identity: Omit<Worker, 'mark'> | undefined;
function self(): Omit<Worker, 'mark'> {
  identity ??= identify();
  return identity;
}

/** A mark that starts with `parent`, so that whoever looks for the parent finds these processes too. */
export const newMark = (parent = ''): string => parent + randomBytes(MARK_BYTES).toString('hex');

/** The processes that this one starts under `mark`. Naming the `first` of them spares a look at all older ones. */
export function ownFamily(mark: string, first?: number): Family {
  const eldest = first === undefined ? undefined : processes.find(first);
  return new Family(mark, eldest?.start ?? Number(self().start));
}

/** Names this process and whatever it will start under `mark`. It is recorded before anything is started. */
export const workerText = (mark: string): string => PREFIX + new URLSearchParams({ ...self(), mark });

function parse(text: string): Worker | undefined {
  const fields = new URLSearchParams(text.slice(PREFIX.length));
  const whole = text.startsWith(PREFIX) && FIELDS.every((name) => fields.has(name));
  return whole && MARK.test(fields.get('mark') ?? '') ? (Object.fromEntries(fields) as Worker) : undefined;
}

/** Undefined when another kind of client wrote the text. */
export const markOf = (text: string): string | undefined => parse(text)?.mark;

/** For people. Another kind of client's text is left as it is. */
export function workerName(text: string): string {
  const worker = parse(text);
  return worker ? `process ${worker.pid} on ${worker.host}` : text;
}

/** Whether a worker and all its children are gone. Once its attempt has `finished`, only the children matter. */
export function fateOf(text: string, { finished = false } = {}): Fate {
  const worker = parse(text);
  if (!worker) return { state: 'unknown', why: 'another kind of client started it' };
  const here = self();
  const sameMachine = worker.host === here.host && worker.machine === here.machine;
  if (worker.boot !== here.boot || !sameMachine) {
    // Without a machine id, an equal host name could be another machine's.
    const rebooted = sameMachine && here.machine !== '' && Number(worker.at) < Date.now() - uptime() * 1000;
    if (rebooted) return { state: 'gone', rebooted, proof: `${worker.host} has restarted since the worker began.` };
    return { state: 'unknown', why: `it is on another host or in another container (${worker.host})` };
  }
  if (worker.pidns !== here.pidns) return { state: 'unknown', why: 'it is in another container' };

  const [pid, start] = [Number(worker.pid), Number(worker.start)];
  if (!finished && processes.find(pid)?.start === start) return { state: 'alive', pids: [pid], orphaned: false };
  if (worker.uid !== here.uid) return { state: 'unknown', why: 'another user started it' };
  const pids = new Family(worker.mark, start).members();
  if (pids.length > 0) return { state: 'alive', pids, orphaned: true };
  const runner = finished ? 'has finished the attempt' : 'is gone';
  return { state: 'gone', proof: `Process ${pid} on ${worker.host} ${runner}, and nothing that it started lives.` };
}
