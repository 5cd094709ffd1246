import type { Transport } from './contract/transport.js';

export async function embed(_db: string, _options?: { readOnly?: boolean }): Promise<Transport> {
  throw new Error('The embedded service is not built yet.');
}
