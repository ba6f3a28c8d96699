// Reads a cluster's stored revisions, and the differences between them.
import type { Change, Page, Revision, RevisionDiff, RevisionSummary } from '../../contract/index.ts';
import { keptByRollback } from '../../domain/changes/change.ts';
import { impactBetween } from '../../domain/changes/summary.ts';
import { effectiveOf, renderedDocumentOf } from '../../domain/delivery/snapshot.ts';
import { diffDocuments, diffRendered } from '../../domain/evaluation/diff.ts';
import { redactDocument, redactRevision } from '../../domain/evaluation/redact.ts';
import { hideInMessages } from '../../domain/evaluation/secret-values.ts';
import { findImpacts, findRevision, listRevisions } from '../../store/revisions.ts';
import type { RevisionRow } from '../../store/tables/clusters.ts';
import { authorise, type Caller, maySeeSecrets } from '../access/caller.ts';
import { notFound } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { readPage } from '../core/page.ts';
import { findCluster, valuesHiddenFrom } from './read.ts';

async function requireRevision(hub: Hub, cluster: string, revision: number): Promise<RevisionRow> {
  const row = await findRevision(hub.store.db, cluster, revision);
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
  authorise(caller, 'listRevisions');
  await findCluster(hub, caller, name);
  const summaries = await readPage(
    page.limit,
    (limit) => listRevisions(hub.store.db, name, page.cursor, limit),
    ({ revision }) => revision,
  );
  return hideInMessages(summaries, await valuesHiddenFrom(hub, caller, name));
}

export async function getRevision(hub: Hub, caller: Caller, name: string, revision: number): Promise<Revision> {
  authorise(caller, 'getRevision');
  await findCluster(hub, caller, name);
  const row = await requireRevision(hub, name, revision);
  const { createdAt, actor, cause, provenance, digest, impact, warnings, document, rendered } = row;
  const effective = effectiveOf(row);
  const { appliedAt, settledAt, disruptedNodes, carriedBy } = row;
  const applyRecord = { appliedAt, settledAt, disruptedNodes, carriedBy };
  const facts = { revision, createdAt, actor, cause, provenance, digest, ...applyRecord };
  if (maySeeSecrets(caller)) return { ...facts, impact, warnings, document, effective, rendered };
  const shown = redactRevision(renderedDocumentOf(row), true);
  const messages = hideInMessages({ impact, warnings }, await valuesHiddenFrom(hub, caller, name));
  return {
    ...facts,
    ...messages,
    document: redactDocument(document, true),
    effective: shown.document,
    rendered: shown.rendered,
  };
}

/** What a rollback from one revision to the other changes in the cluster's own document, as every role may see it. */
export async function diffOwnDocuments(
  hub: Hub,
  caller: Caller,
  name: string,
  from: number,
  to: number,
): Promise<Change[]> {
  authorise(caller, 'diffRevisions');
  await findCluster(hub, caller, name);
  const { document: before } = await requireRevision(hub, name, from);
  const { document: after } = await requireRevision(hub, name, to);
  const kept = { ...after, ...keptByRollback(before) };
  return diffDocuments([before, kept], [redactDocument(before, true), redactDocument(kept, true)]);
}

export async function diffRevisions(
  hub: Hub,
  caller: Caller,
  name: string,
  { from: asked, to }: { from?: number; to: number },
): Promise<RevisionDiff> {
  authorise(caller, 'diffRevisions');
  await findCluster(hub, caller, name);
  const from = asked ?? (await listRevisions(hub.store.db, name, to, 1))[0]?.revision ?? 0;
  const before = from === 0 ? undefined : renderedDocumentOf(await requireRevision(hub, name, from));
  const after = renderedDocumentOf(await requireRevision(hub, name, to));
  const steps = await findImpacts(hub.store.db, name, from, to);
  const isWhole = steps.length > 0 && (asked === undefined || steps.length === to - from);
  const impact = impactBetween(before, after, steps, isWhole);
  const diff = diffRendered(before, after, !maySeeSecrets(caller));
  return { from, to, diff, impact: hideInMessages(impact, await valuesHiddenFrom(hub, caller, name)) };
}
