import { setImmediate } from 'node:timers/promises';

/**
 * Synchronous reads are several times cheaper than queued ones, but between them other threads must be handed their
 * work, and a running stage's heartbeats must go out.
 */
const TURN_MS = 8;

let turnBegan = Date.now();

export const turnIsOver = (): boolean => Math.abs(Date.now() - turnBegan) > TURN_MS;

export async function nextTurn(): Promise<void> {
  await setImmediate();
  turnBegan = Date.now();
}
