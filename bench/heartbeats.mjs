// A worker thread that beats until it is told to stop, so that the pauses of the benchmark's own thread are not counted.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { parentPort, workerData as url } from 'node:worker_threads';
import { timeOf } from './support.mjs';

async function beat() {
  const reply = await fetch(url, { method: 'POST' });
  assert.ok(reply.ok, await reply.text());
}

let [slowest, going] = [0, true];
parentPort.once('message', () => {
  going = false;
});
await beat();
parentPort.postMessage('ready');
while (going) {
  slowest = Math.max(slowest, await timeOf(beat));
  await sleep(10);
}
parentPort.postMessage(slowest);
