const PROMISES = {
  bytes: 'Bytes decide',
  whole: 'Nothing incomplete ships',
  kept: 'Finished work is kept',
  once: 'An effect never repeats on a guess',
  preserved: 'No artifact is destroyed',
  pure: 'A plan is a pure function of a committed snapshot',
  honest: 'Loss is never reported as success, and every step is safe to repeat',
  durable: 'Acknowledged means on disk',
  recovers: 'The run commits once faults stop',
};

export class Broken extends Error {
  constructor(promise, detail) {
    super(`${PROMISES[promise]}: ${detail}`);
    this.promise = promise;
  }
}

export function demand(holds, promise, detail) {
  if (!holds) throw new Broken(promise, detail);
}
