// Backing up, restoring and migrating are one verified copy, between different places.
import { existsSync, lstatSync, realpathSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Maintenance } from '../../contract/maintenance.js';
import { Problem, quote } from '../../core/problem.js';
import { engineOf, openStore } from '../open.js';
import type { Store } from '../port.js';
import { publish, replace, withStaging } from '../sqlite/files.js';
import type { Access } from './archive.js';
import type { BlobCheck } from './audit.js';
import { copyLedger } from './copy.js';
import { assertLedger, withArchive } from './open.js';

/** What only the operations know. */
export interface Rules {
  blobIsIntact: BlobCheck;
  markRestored(store: Store): Promise<void>;
}

function assertFile(place: string): void {
  if (engineOf(place) === 'sqlite') return;
  throw new Problem('usage', 'A backup is a file, not a database URL.', {
    hint: 'To copy between databases, use "relict migrate-store".',
  });
}

export function transfers(rules: Rules): Pick<Maintenance, 'backup' | 'restore' | 'migrate'> {
  const copy = (source: { db: string; what: string }, to: string, access: Access = 'read') =>
    withArchive(source, access, (from) =>
      withArchive({ db: to, what: 'destination' }, 'alone', (into) => copyLedger(from, into, rules.blobIsIntact)),
    );

  async function stageRestored(file: string, staged: string) {
    const copied = await copy({ db: file, what: 'backup' }, staged).catch((error: unknown) => {
      if (!(error instanceof Problem) || error.code !== 'store_corrupt') throw error;
      const hint = 'Nothing was changed. Restore another backup.';
      throw new Problem('store_corrupt', `The backup cannot be used. ${error.message}`, { hint });
    });
    const store = await openStore(staged);
    try {
      await rules.markRestored(store);
    } finally {
      await store.close();
    }
    return copied;
  }

  return {
    backup(db, file) {
      assertFile(file);
      return withStaging(file, async (staged) => {
        if (lstatSync(file, { throwIfNoEntry: false })) {
          throw new Problem('usage', `${quote(file)} already exists.`, { hint: 'Give the backup a new name.' });
        }
        const copied = await copy({ db, what: 'ledger' }, staged);
        publish(staged, file);
        return { ...copied, bytes: statSync(file).size };
      });
    },

    restore(file, db) {
      assertFile(file);
      if (engineOf(db) === 'postgres') {
        return withStaging(join(tmpdir(), 'relict-restore'), async (staged) => {
          const copied = await stageRestored(file, staged);
          await copy({ db: staged, what: 'backup' }, db);
          return copied;
        });
      }
      // SQLite follows a link, and keeps its log beside the real file.
      const path = existsSync(db) ? realpathSync(db) : resolve(db);
      return withStaging(path, async (staged) => {
        const copied = await stageRestored(file, staged);
        const kept = `${path}.replaced-${new Date().toISOString().replaceAll(/[-:.]/g, '')}`;
        return replace(path, staged, kept) ? { ...copied, replaced: kept } : copied;
      });
    },

    async migrate(from, to) {
      const source = { db: from, what: 'source ledger' };
      await assertLedger(source);
      if (from === to) throw new Problem('usage', '--from and --to name the same ledger.');
      // A write that came after the copy would be lost, and its effect could then happen twice.
      return copy(source, to, 'alone');
    },
  };
}
