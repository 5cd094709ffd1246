export const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

/** Well above what one server can answer durably, so that only an operator's own choice slows a busy client. */
export const RATE_DEFAULT_PER_SECOND = 50_000;

export interface ServeSettings {
  host: string;
  /** 0 takes any free port. */
  port: number;
  db: string;
  /** Host names under which a proxy offers the service. */
  allowHosts: string[];
  /** An operator's secret that is accepted without being stored. */
  bootstrapToken?: string;
  sweepSeconds: number;
  idleSeconds: number;
  /** Requests a second for each principal. */
  rateLimit: number;
  logLevel: LogLevel;
  /** Called once requests are being accepted. */
  onListening(server: { url: string; tokens: boolean }): void;
}
