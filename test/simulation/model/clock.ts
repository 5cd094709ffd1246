// The time that really passes, and what the service's clock makes of it.
const START = Date.parse('2030-01-31T09:00:00Z');
/** Any two are further apart than the 30 s that a server takes for drift, and closer than a stored reply lasts. */
const ERRORS_SECONDS = [-172_800, -3600, -60, 0, 60, 3600, 172_800];

export class Clock {
  now = START;
  jumps = 0;
  /** When it was last set back. */
  setBackAt = 0;
  #errorSeconds = 0;

  /** What the service reads. */
  get shown() {
    return this.now + this.#errorSeconds * 1000;
  }

  /** Gives the seconds by which it moved. */
  jump(dice) {
    const seconds = dice.pick(ERRORS_SECONDS.filter((each) => each !== this.#errorSeconds)) - this.#errorSeconds;
    this.#errorSeconds += seconds;
    this.jumps++;
    if (seconds < 0) this.setBackAt = this.now;
    return seconds;
  }
}
