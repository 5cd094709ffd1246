import type { Store } from '../store/port.js';
import type { Service, ServiceOptions } from './api.js';

export function createService(_store: Store, _options: ServiceOptions = {}): Service {
  throw new Error('The operations are not built yet.');
}
