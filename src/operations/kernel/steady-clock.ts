/** Beyond what a busy process or a gently corrected clock would show. */
const JUMP_MS = 30_000;

/** Notices when the store's clock leaps ahead of the time that has really passed. */
export class SteadyClock {
  private offset?: number;
  private jumpedAt?: number;

  constructor(private readonly monotonicMs = () => performance.now()) {}

  observe(now: number): void {
    const offset = now - this.monotonicMs();
    if (this.offset !== undefined && offset - this.offset > JUMP_MS) this.jumpedAt = now;
    this.offset = offset;
  }

  /** How long the clock has run since it last jumped. A wait cannot be taken to have lasted longer. */
  steadyMs(now: number): number | undefined {
    this.observe(now);
    return this.jumpedAt === undefined ? undefined : now - this.jumpedAt;
  }
}
