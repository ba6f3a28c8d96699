// What the agent says in its log and its reports when something goes wrong.
import { describeRef, type Ref, type Verb } from '../domain/cluster/refs.ts';
import { withoutUrlPasswords } from '../domain/findings/wording.ts';
import { StatusError } from './http.ts';

/** One JSON object a line. Callers pass names and paths, never tokens or the values of fields. */
export function log(level: 'info' | 'warn' | 'error', message: string): void {
  process.stderr.write(`${JSON.stringify({ time: new Date().toISOString(), level, message })}\n`);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Warns of a failure once, however often it repeats, until another failure or a success comes between. */
export class FailureLog {
  /** The message of the failure that still lasts. */
  current: string | undefined;

  warn(message: string): void {
    if (message !== this.current) log('warn', message);
    this.current = message;
  }

  clear(): void {
    this.current = undefined;
  }
}

/** Why the cluster is not as the hub wants it. */
export interface SyncProblem {
  reason: string;
  message: string;
  /** Trying again will not help until someone acts, so it is Degraded at once. */
  lasting: boolean;
}

const MAX_MESSAGE_LENGTH = 1000;

/** Makes another program's message fit for a log or a report. */
export function shorten(message: string, limit = MAX_MESSAGE_LENGTH): string {
  const text = withoutUrlPasswords(message);
  return (text.length > limit ? `${text.slice(0, limit - 1)}…` : text).toWellFormed();
}

/** Cuts a list of field paths or names down to what a report may hold. */
export const shortenAll = (texts: readonly string[], most: number): string[] =>
  texts.slice(0, most).map((text) => shorten(text, 200));

function missingPermission(denied: string): SyncProblem {
  const remedy = 'Generate the agent manifest again, for the document as it is now, and apply it.';
  return { reason: 'MissingPermission', message: `The agent has no permission to ${denied}. ${remedy}`, lasting: true };
}

/** Turns a failed call to the API server into a problem, with the reason that the report gives for it. */
export function problemOf(error: unknown, verb: Verb, ref: Ref): SyncProblem {
  const cause = shorten(messageOf(error));
  if (!(error instanceof StatusError) || [401, 502, 503, 504].includes(error.reply.status)) {
    return { reason: 'ClusterUnreachable', message: `The API server cannot be used: ${cause}`, lasting: false };
  }
  const { status } = error.reply;
  if (status === 403 && cause.includes('cannot create resource "namespaces"')) {
    const message = `Namespace ${ref.namespace} does not exist and the agent has no permission to create namespaces. Create it.`;
    return { reason: 'MissingPermission', message, lasting: true };
  }
  // Admission also answers 403. RBAC names the verb, except where an apply would create the object.
  const denied = /cannot (\w+) resource/.exec(cause)?.[1] ?? (cause.trimEnd().endsWith('is forbidden:') && 'create');
  if (status === 403 && denied) return missingPermission(`${denied} ${describeRef(ref)}`);
  // An apply that holds a field unknown to the cluster's schema is answered with 500.
  const lasting = [400, 403, 404, 413, 422].includes(status) || cause.includes('failed to create typed patch object');
  return {
    reason: lasting ? 'Rejected' : 'RequestFailed',
    message: `Could not ${verb} ${describeRef(ref)}: ${cause}`,
    lasting,
  };
}
