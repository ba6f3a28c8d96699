import { diffRenditions } from '../../domain/fleet/diff.ts';
import { redactDocument, redactRendered } from '../../domain/fleet/redact.ts';
import { impactOf } from '../../domain/impact.ts';
import type { Page, Revision, RevisionDiff, RevisionSummary } from '../../domain/resources.ts';
import { findRevisions, listRevisions } from '../../store/revisions.ts';
import type { RevisionRow } from '../../store/tables.ts';
import { type Caller, maySeeSecrets } from '../caller.ts';
import { notFound } from '../error.ts';
import type { Hub } from '../hub.ts';
import { readPage } from '../page.ts';
import { findCluster } from './read.ts';
import { effectiveOf, renditionOf } from './subject.ts';

async function findRevision(hub: Hub, cluster: string, revision: number): Promise<RevisionRow> {
  const [row] = await findRevisions(hub.store.db, [{ cluster, revision }]);
  if (!row) throw notFound(`stored revision of ${cluster} numbered`, revision);
  return row;
}

/** Newest first. */
export async function getRevisions(
  hub: Hub,
  caller: Caller,
  name: string,
  page: { limit: number; cursor?: number },
): Promise<Page<RevisionSummary>> {
  await findCluster(hub, caller, name);
  return readPage(
    page.limit,
    (limit) => listRevisions(hub.store.db, name, page.cursor, limit),
    ({ revision }) => revision,
  );
}

export async function getRevision(hub: Hub, caller: Caller, name: string, revision: number): Promise<Revision> {
  await findCluster(hub, caller, name);
  const row = await findRevision(hub, name, revision);
  const { createdAt, actor, cause, digest, impact, warnings, document, rendered } = row;
  const effective = effectiveOf(row);
  const content = maySeeSecrets(caller)
    ? { document, effective, rendered }
    : {
        document: redactDocument(document, true),
        effective: redactDocument(effective, true),
        rendered: redactRendered(rendered),
      };
  return { revision, createdAt, actor, cause, digest, impact, warnings, ...content };
}

export async function diffRevisions(
  hub: Hub,
  caller: Caller,
  name: string,
  { from: asked, to }: { from?: number; to: number },
): Promise<RevisionDiff> {
  await findCluster(hub, caller, name);
  const from = asked ?? (await listRevisions(hub.store.db, name, to, 1))[0]?.revision ?? 0;
  const before = from === 0 ? undefined : renditionOf(await findRevision(hub, name, from));
  const after = renditionOf(await findRevision(hub, name, to));
  return { from, to, diff: diffRenditions(before, after, !maySeeSecrets(caller)), impact: impactOf(before, after) };
}
