// Keeps what is on screen current: one cheap poll of the ledger's head tells every reader when to ask again.
import { useEffect, useState } from 'preact/hooks';
import type { Problem } from '../core/problem.js';
import { address, asProblem, fetchJson, type GetArguments, type GetPath, type GetReply, get } from './api.js';
import { cell } from './cell.js';

const POLL_MS = 2000;
/** Leases and approvals expire without an event, so a quiet ledger is still read again this often. */
const QUIET_REFRESH_MS = 15_000;
/** A plan's head and a few pages around the one on screen. */
const KEPT_REPLIES = 16;

const refreshes = cell(0);
export const refresh = (): void => refreshes.set(refreshes.get() + 1);

/** Set while the service does not answer the poll. */
export const outage = cell<{ since: string; problem: Problem } | undefined>(undefined);

const kept = new Map<string, unknown>();

/** Polls until the returned function is called, which also forgets what was read. */
export function followLedger(): () => void {
  let head: string | undefined;
  let refreshedAt = Date.now();
  let polling = false;

  async function poll() {
    if (polling || document.hidden) return;
    polling = true;
    try {
      const newest = (await get('/v1/events', { order: 'newest', limit: 1 })).items[0]?.hash;
      if (newest !== head || outage.get() || Date.now() - refreshedAt > QUIET_REFRESH_MS) {
        head = newest;
        refreshedAt = Date.now();
        refresh();
      }
      outage.set(undefined);
    } catch (error) {
      outage.set({ since: outage.get()?.since ?? new Date().toISOString(), problem: asProblem(error) });
    }
    polling = false;
  }

  const timer = setInterval(poll, POLL_MS);
  document.addEventListener('visibilitychange', poll);
  return () => {
    clearInterval(timer);
    document.removeEventListener('visibilitychange', poll);
    kept.clear();
    outage.set(undefined);
  };
}

export interface Reading<T> {
  /** While `busy`, this may still be the answer to the question before. */
  data?: T;
  problem?: Problem;
  busy: boolean;
}

async function fetchOnce<Reply>(url: string): Promise<Reply> {
  const reply = kept.has(url) ? (kept.get(url) as Reply) : await fetchJson<Reply>(url);
  kept.delete(url);
  kept.set(url, reply);
  for (const oldest of [...kept.keys()].slice(0, -KEPT_REPLIES)) kept.delete(oldest);
  return reply;
}

function useReply<Reply>(url: string | undefined, immutable: boolean): Reading<Reply> {
  const [answer, setAnswer] = useState<{ url?: string; data?: Reply; problem?: Problem }>({});

  useEffect(() => {
    if (!url) return;
    let wanted = true;
    let data: Reply | undefined;
    let loading = false;
    const load = async () => {
      if (loading || (immutable && data)) return;
      loading = true;
      const refreshesBefore = refreshes.get();
      try {
        data = await (immutable ? fetchOnce<Reply>(url) : fetchJson<Reply>(url));
        if (wanted) setAnswer({ url, data });
      } catch (error) {
        if (wanted) setAnswer({ url, data, problem: asProblem(error) });
      }
      loading = false;
      if (wanted && refreshes.get() !== refreshesBefore) load();
    };
    load();
    const unwatch = refreshes.watch(load);
    return () => {
      wanted = false;
      unwatch();
    };
  }, [url, immutable]);

  if (!url) return { busy: false };
  return answer.url === url ? { ...answer, busy: false } : { data: answer.data, busy: true };
}

/** Reads a route, and again whenever the ledger moves. Without `values` it reads nothing. */
export const useLive = <Path extends GetPath>(path: Path, values: GetArguments<Path> | undefined) =>
  useReply<GetReply<Path>>(values && address(path, values), false);

/** Reads what never changes, such as a plan, once. */
export const useImmutable = <Path extends GetPath>(path: Path, values: GetArguments<Path> | undefined) =>
  useReply<GetReply<Path>>(values && address(path, values), true);
