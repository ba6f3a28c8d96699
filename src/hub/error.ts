import type { ClusterFinding, ProblemCode } from '../domain/resources.ts';

export interface ProblemExtras {
  errors?: ClusterFinding[];
  warnings?: ClusterFinding[];
}

/** The one exception whose message may reach a caller. */
export class HubError extends Error {
  readonly code: ProblemCode;
  readonly extras: ProblemExtras;

  constructor(code: ProblemCode, detail: string, extras: ProblemExtras = {}) {
    super(detail);
    this.code = code;
    this.extras = extras;
  }
}

export function notFound(kind: string, name: string | number): HubError {
  return new HubError('not-found', `There is no ${kind} ${JSON.stringify(name)}`);
}

export function refused(subject: string, errors: ClusterFinding[], warnings: ClusterFinding[] = []): HubError {
  const [first] = errors;
  const more = errors.length > 1 ? ` (and ${errors.length - 1} more)` : '';
  const cause = [first?.path, first?.message].filter(Boolean).join(': ');
  return new HubError('refused', `${subject} was refused. ${cause}${more}`, { errors, warnings });
}
