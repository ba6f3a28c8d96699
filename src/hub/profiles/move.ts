import type { Findings } from '../../domain/finding.ts';
import type { Author } from '../audit.ts';
import { compose } from '../clusters/compose.ts';
import { type Draft, draftRevision } from '../clusters/draft.ts';
import type { Subject } from '../clusters/subject.ts';
import type { Catalog } from './catalog.ts';

/** How many clusters are in memory at once, and the most that one step of a rollout moves. */
export const CLUSTERS_PER_BATCH = 100;

export interface Move {
  profile: string;
  revision: number;
  author: Author;
}

/** The revision that a cluster gets by following another revision of one profile. */
export function draftMove(subject: Subject, catalog: Catalog, { profile, revision, author }: Move): Draft | Findings {
  const pins = { ...subject.stored?.row.pins, [profile]: revision };
  const cause = revision === 0 ? `profile ${profile} withdrawn` : `profile ${profile} revision ${revision}`;
  return draftRevision(subject, compose(subject, catalog, pins), { author, cause });
}
