import type { ClusterFinding, Deletion, ProblemCode } from '../../contract/index.ts';
import { fleetFinding } from '../../domain/findings/fleet-rules.ts';
import { TextError } from '../../domain/text/error.ts';
import { isLockTaken } from '../../store/fleet-lock.ts';
import { asStoreError } from '../../store/store.ts';

interface ProblemExtras {
  errors?: ClusterFinding[];
  warnings?: ClusterFinding[];
  deletion?: Deletion;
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

/** Turns a lookup's `not-found` into undefined. The resource may exist, but be hidden from the caller. */
export function unlessMissing<Found>(lookup: Promise<Found>): Promise<Found | undefined> {
  return lookup.catch((error) => {
    if (error instanceof HubError && error.code === 'not-found') return undefined;
    throw error;
  });
}

export function refused(subject: string, errors: ClusterFinding[], warnings: ClusterFinding[] = []): HubError {
  const [first] = errors;
  const more = errors.length > 1 ? ` (and ${errors.length - 1} more)` : '';
  const cause = [first?.path, first?.message].filter(Boolean).join(': ');
  return new HubError('refused', `${subject} was refused. ${cause}${more}`, { errors, warnings });
}

/** Refuses a request for what one of its fields holds. */
export function refusedField(path: string, message: string, subject = 'The request'): HubError {
  return refused(subject, [fleetFinding('request-field', path, message)]);
}

export const heldUp = (): HubError => new HubError('unavailable', 'A long change holds this one up. Try again');

const UNDEFINED_TABLE = '42P01';

/** Postgres says that a named statement is missing, or exists already, only if others use the connection's session. */
export function meetsUndeclaredPooler(error: unknown): boolean {
  return ['26000', '42P05'].includes(asStoreError(error)?.code ?? '');
}

export const UNDECLARED_POOLER =
  'The database is behind a pooler in transaction mode. Use its direct address, or add pgbouncer=true to the query ' +
  'of DATABASE_URL and have changes take up to 10 seconds to reach agents';

/** Turns any failure into one that a caller may be told of. */
export function asHubError(error: unknown): HubError {
  if (error instanceof HubError) return error;
  if (error instanceof TextError) return new HubError('bad-request', `The body cannot be read: ${error.message}`);
  const failure = asStoreError(error);
  if (failure?.code === UNDEFINED_TABLE) {
    return new HubError('unavailable', 'The database lacks its tables. Run `fleetconf migrate` on it');
  }
  if (meetsUndeclaredPooler(error)) return new HubError('unavailable', UNDECLARED_POOLER);
  if (isLockTaken(error)) return heldUp();
  if (failure?.isOutage) {
    return new HubError('unavailable', 'The database does not answer. Try again; a write may have been stored');
  }
  return new HubError('internal', "The hub failed. Its log has the cause under this request's id");
}

/** Describes a failure for the log. The message of an unforeseen error is left out, since it may quote a user's secret. */
export function describeFailure(error: unknown): object {
  const failure = asStoreError(error);
  if (meetsUndeclaredPooler(error)) return { database: failure?.code, cause: UNDECLARED_POOLER };
  if (failure?.isOutage) return { database: failure.code };
  const frames = error instanceof Error ? error.stack?.slice(String(error).length).trim() : undefined;
  return { database: failure?.code, error: error instanceof Error ? error.name : typeof error, frames };
}
