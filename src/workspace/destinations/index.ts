import { join, resolve } from 'node:path';
import { isFolder, pathFault } from '../../core/paths.js';
import { Problem, quote } from '../../core/problem.js';
import { STATE_FOLDER } from '../state-folder.js';
import { DeliveryError, type Destination, reasonOf } from './destination.js';
import { openFolder } from './folder.js';
import { type Location, parseLocation } from './location.js';
import { remoteDestination } from './remote.js';
import { isStaged } from './staging.js';

export { type Bytes, DeliveryError, type Destination } from './destination.js';

const HINTS: Record<Location['kind'], string> = {
  folder: "Check the destination's folder, its permissions and the free space on its disk.",
  s3: 'Check the bucket, and the AWS settings: AWS_REGION, the credentials and any AWS_ENDPOINT_URL.',
  rclone: 'Check the remote with "rclone lsd REMOTE:", and its settings with "rclone config".',
};

/**
 * Opens a folder (relative to `root`, the workspace), `s3://bucket/prefix` or `rclone:remote:path`.
 * With `readOnly` nothing is written anywhere. A failed upload or copy always throws a `DeliveryError`.
 */
export async function openDestination(
  location: string,
  root: string,
  { readOnly = false }: { readOnly?: boolean } = {},
): Promise<Destination> {
  const parsed = parseLocation(location);
  const hint = HINTS[parsed.kind];
  // An rclone connection string can hold a password, and rclone repeats it in its errors.
  const [, settings] = /^rclone::?[^:,]*(,.*):/s.exec(location) ?? [];
  const hidden = (text: string) => (settings ? text.replaceAll(settings, '') : text);
  const name = quote(hidden(location));
  const refuse = (verb: string) => (error: unknown) => {
    if (error instanceof Problem) throw error;
    throw new Problem('destination_error', `The destination ${name} cannot be ${verb}: ${hidden(reasonOf(error))}`, {
      hint,
      cause: error,
    });
  };
  const inner = await open(parsed, root, readOnly).catch(refuse('opened'));

  async function deliver<T>(key: string, from: string | undefined, send: () => Promise<T>): Promise<T> {
    try {
      if (readOnly) throw new Error('the destination was opened only to be read');
      checkKeys(key, from);
      return await send();
    } catch (error) {
      const outcome = error instanceof DeliveryError ? error.outcome : 'failed';
      const result = outcome === 'failed' ? 'was not delivered' : 'may not have been delivered';
      const ownHint = error instanceof Problem && error.cause === undefined ? error.hint : hint;
      throw new DeliveryError(outcome, `${quote(key)} ${result} to ${name}: ${hidden(reasonOf(error))}`, {
        hint: ownHint,
        cause: error,
      });
    }
  }

  return {
    algorithms: inner.algorithms,
    list: (wanted) => inner.list(wanted).catch(refuse('listed')),
    upload: (file, key, bytes) => deliver(key, undefined, () => inner.upload(file, key, bytes)),
    copy: (from, key, bytes) => deliver(key, from, () => inner.copy(from, key, bytes)),
    close: () => inner.close(),
  };
}

async function open(location: Location, root: string, readOnly: boolean): Promise<Destination> {
  const cacheDir = join(root, STATE_FOLDER);
  if (location.kind === 'folder') return openFolder(resolve(root, location.path), cacheDir, readOnly);
  const store =
    location.kind === 's3'
      ? await (await import('./s3.js')).openS3(location.bucket, location.prefix)
      : await (await import('./rclone.js')).openRclone(location.remote, root, readOnly);
  return remoteDestination(store, cacheDir);
}

function checkKeys(key: string, from = key): void {
  for (const each of [key, from]) {
    const reserved = isStaged(each) || each.split('/').includes(STATE_FOLDER);
    const fault = reserved ? 'has a name that Relict keeps for itself' : pathFault(each);
    if (fault) throw new Error(`the key ${quote(each)} ${fault.replace('workspace', 'destination')}`);
  }
  if (isFolder(key) !== isFolder(from)) throw new Error('a file and a folder cannot be copies of each other');
}
