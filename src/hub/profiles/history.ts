import type { Page, ProfileRevision, ProfileRevisionSummary } from '../../contract/index.ts';
import { redactDocument } from '../../domain/evaluation/redact.ts';
import { findProfileRevision, listProfileRevisions, type ProfileRevisionRow } from '../../store/profiles.ts';
import type { Db } from '../../store/store.ts';
import { authorise } from '../access/actions.ts';
import { type Caller, coversSelectors, maySeeSecrets } from '../access/caller.ts';
import { diffSpecs } from '../changes/profiles.ts';
import { type HubError, notFound } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { readPage } from '../core/page.ts';

/** Newest first. A limited token sees no revision whose selector reaches beyond its own, and none if the newest does. */
export async function findVisibleRevisions(db: Db, caller: Caller, name: string): Promise<ProfileRevisionRow[]> {
  const rows = await listProfileRevisions(db, name);
  const visible = rows.filter(({ selector }) => selector === null || coversSelectors(caller, [selector]));
  const newest = rows.find(({ selector }) => selector !== null);
  return newest && visible.includes(newest) ? visible : [];
}

export async function visibleRevisions(hub: Hub, caller: Caller, name: string): Promise<ProfileRevisionRow[]> {
  const visible = await findVisibleRevisions(hub.store.db, caller, name);
  if (visible.length === 0) throw notFound('profile', name);
  return visible;
}

function summaryOf({ selector, replaces, ...summary }: ProfileRevisionRow): ProfileRevisionSummary {
  return summary;
}

export const noRevision = (name: string, revision: number): HubError =>
  notFound(`stored revision of profile ${name} numbered`, revision);

export async function getProfileRevisions(
  hub: Hub,
  caller: Caller,
  name: string,
  { limit, cursor = Number.POSITIVE_INFINITY }: { limit: number; cursor?: number },
): Promise<Page<ProfileRevisionSummary>> {
  authorise(caller, 'listProfileRevisions');
  const rows = (await visibleRevisions(hub, caller, name)).filter(({ revision }) => revision < cursor);
  return readPage(
    limit,
    async () => rows.map(summaryOf),
    ({ revision }) => revision,
  );
}

export async function getProfileRevision(
  hub: Hub,
  caller: Caller,
  name: string,
  revision: number,
): Promise<ProfileRevision> {
  authorise(caller, 'getProfileRevision');
  const [row, earlier] = (await visibleRevisions(hub, caller, name)).filter((each) => each.revision <= revision);
  if (row?.revision !== revision) throw noRevision(name, revision);
  const spec = await findProfileRevision(hub.store.db, name, revision);
  const before = earlier && (await findProfileRevision(hub.store.db, name, earlier.revision));
  const shown = spec && !maySeeSecrets(caller) ? { ...spec, config: redactDocument(spec.config, false) } : spec;
  return { ...summaryOf(row), spec: shown, diff: diffSpecs(before, spec) };
}
