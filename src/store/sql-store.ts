// The port, once for both engines.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Engine } from './engine.js';
import { GroupCommit } from './group-commit.js';
import type { Store } from './port.js';
import { contentReads } from './reads/content.js';
import { historyReads } from './reads/history.js';
import { Selector } from './reads/select.js';
import { stateReads } from './reads/state.js';

/** Expired replies leave in transactions this small, so that a backlog never keeps a request waiting. */
const REPLIES_DROPPED_AT_ONCE = 1000;

export function sqlStore(engine: Engine): Store {
  const selector = new Selector(engine);
  const commits = new GroupCommit(engine);
  return {
    ...stateReads(engine, selector),
    ...historyReads(engine, selector),
    ...contentReads(engine, selector),
    append: (append) => commits.append(append),
    putBlobs: (pipeline, list) => engine.putBlobs(pipeline, list),

    async dropExpiredReplies() {
      while ((await engine.dropExpiredReplies(REPLIES_DROPPED_AT_ONCE)) === REPLIES_DROPPED_AT_ONCE) await nextTurn();
    },

    async close() {
      await commits.settled();
      await engine.close();
    },
  };
}
