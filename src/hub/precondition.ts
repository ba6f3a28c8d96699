import { HubError } from './error.ts';

/** The values of the two headers. */
export interface Precondition {
  ifMatch?: string;
  ifNoneMatch?: string;
}

function names(header: string, revision: number | undefined): boolean {
  const tags = header.split(',').map((tag) => tag.trim().replace(/^(?:W\/)?"(.*)"$/, '$1'));
  return revision !== undefined && (tags.includes('*') || tags.includes(String(revision)));
}

/** `revision` is undefined where the resource does not exist. */
export function checkPrecondition({ ifMatch, ifNoneMatch }: Precondition, revision: number | undefined): void {
  const failed =
    (ifMatch !== undefined && !names(ifMatch, revision) && 'If-Match') ||
    (ifNoneMatch !== undefined && names(ifNoneMatch, revision) && 'If-None-Match');
  if (!failed) return;
  const actual = revision === undefined ? 'it does not exist' : `it is at revision ${revision}`;
  throw new HubError('precondition-failed', `${failed} does not hold: ${actual}. Read it again and redo the change`);
}
