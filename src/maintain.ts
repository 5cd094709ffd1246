import type { Maintenance } from './contract/maintenance.js';

export const maintenance: Maintenance = {};
