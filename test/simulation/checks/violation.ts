/** `guarantee` is a number of docs/safety.md, or a word for what the other pages promise. */
export class Violation extends Error {
  constructor(guarantee, message) {
    super(message);
    this.guarantee = guarantee;
  }
}

export function demand(holds, guarantee, message) {
  if (!holds) throw new Violation(guarantee, message);
}

export const names = (clusters) => clusters.map(({ name }) => name).join(', ');
