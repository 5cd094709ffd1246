import type { ServeSettings } from './contract/settings.js';

export async function serve(_settings: ServeSettings): Promise<void> {
  throw new Error('The server is not built yet.');
}
