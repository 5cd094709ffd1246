export type Maintenance = Record<string, never>;
