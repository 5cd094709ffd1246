import type { Maintenance } from './contract/maintenance.js';
import { blobIsIntact } from './operations/blobs.js';
import { markRestored } from './operations/restore.js';
import { examine, rebuildState } from './store/maintenance/examine.js';
import { transfers } from './store/maintenance/transfer.js';

export const maintenance: Maintenance = {
  ...transfers({ blobIsIntact, markRestored }),
  examine: (db) => examine(db, blobIsIntact),
  rebuild: rebuildState,
};
