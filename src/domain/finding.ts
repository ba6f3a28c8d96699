export const LAYERS = ['schema', 'operator', 'change', 'hazard', 'fleet'] as const;
export type Layer = (typeof LAYERS)[number];

export interface Finding {
  layer: Layer;
  rule: string;
  path: string;
  message: string;
}

export interface Findings {
  errors: Finding[];
  warnings: Finding[];
}

export interface Rule {
  layer: Layer;
  reason: string;
  wayOut: string;
}

/** Binds findings to a table of rules, so that no finding can carry an id that the manual lacks. */
export function findingFactory<Id extends string>(
  rules: Record<Id, Rule>,
): (rule: Id, path: string, message: string) => Finding {
  return (rule, path, message) => ({ layer: rules[rule].layer, rule, path, message });
}
