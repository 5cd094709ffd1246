import { hash } from 'node:crypto';

/** Seeded choices: the same seed always gives the same sequence. */
export class Dice {
  #state;

  constructor(seed) {
    this.#state = hash('sha256', String(seed), 'buffer').readUInt32BE() || 1;
  }

  /** A whole number below `bound`, by Marsaglia's xorshift. */
  below(bound) {
    this.#state ^= this.#state << 13;
    this.#state ^= this.#state >>> 17;
    this.#state ^= this.#state << 5;
    return Math.floor(((this.#state >>> 0) / 2 ** 32) * bound);
  }

  percent(chance) {
    return this.below(100) < chance;
  }

  pick(items) {
    return items[this.below(items.length)];
  }
}
