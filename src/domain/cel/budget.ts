/** About what the API server allows one rule. A step is one node of an expression, or ten characters or entries read. */
const STEPS = 1_000_000;

/** An expression or pattern that fleetconf cannot compile or afford. That says nothing about the value under test. */
export class CannotRun extends Error {}

/** Limits the work that several rules take together. It counts steps and not time, so that all hubs agree. */
export class CelBudget {
  #left = STEPS;

  get isSpent(): boolean {
    return this.#left < 0;
  }

  abandon(): void {
    this.#left = -1;
  }

  spend(steps: number): void {
    this.#left -= steps;
    if (this.#left < 0) throw new CannotRun('it takes more work than the limit allows');
  }
}
