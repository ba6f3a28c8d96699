import { hash } from 'node:crypto';
import { platformOf } from '../../domain/cloud/facts.ts';
import type { ClusterDocument } from '../../domain/document.ts';
import { evaluate } from '../../domain/evaluate.ts';
import type { Finding, Findings } from '../../domain/finding.ts';
import { diffRenditions } from '../../domain/fleet/diff.ts';
import { NO_IMPACT } from '../../domain/fleet/plan.ts';
import { holdsSecrets } from '../../domain/fleet/redact.ts';
import { sameJson, sortedKeys } from '../../domain/json.ts';
import type { Change } from '../../domain/resources.ts';
import type { Impact } from '../../domain/verdict.ts';
import type { ClusterRow, Pins, RevisionRow } from '../../store/tables.ts';
import type { Author } from '../audit.ts';
import type { Composition } from './compose.ts';
import { deliver, impactFrom, type Serving } from './delivery.ts';
import { effectiveOf, renditionOf, type StoredCluster, type Subject } from './subject.ts';

export interface DraftRequest {
  author: Author;
  cause: string;
  force?: boolean;
  /** The document is what the cluster already has, so nothing in it counts as new. */
  adopted?: boolean;
}

export interface NextRevision {
  revision: Omit<RevisionRow, 'createdAt'>;
  cluster: Serving & Pick<ClusterRow, 'name' | 'uid' | 'labels' | 'release' | 'platform' | 'revision' | 'digest'>;
}

/** A checked change to one cluster, ready to store. */
export interface Draft {
  subject: Subject;
  author: Author;
  pins: Pins;
  /** Undefined where nothing changes. */
  next: NextRevision | undefined;
  diff: Change[];
  impact: Impact;
  warnings: Finding[];
}

export function isRefusal(outcome: Draft | Findings): outcome is Findings {
  return 'errors' in outcome;
}

/** After a restore from an older backup, even an unchanged document needs a number past the cluster's. */
function changesNothing({ row, newest }: StoredCluster, own: unknown, effective: unknown): boolean {
  const isAhead = (row.appliedRevision ?? 0) > row.revision;
  return !isAhead && sameJson(own, newest.document) && sameJson(effective, effectiveOf(newest));
}

export function draftRevision(subject: Subject, composition: Composition, request: DraftRequest): Draft | Findings {
  const { name, stored } = subject;
  const { own, layered, pins, errors } = composition;
  const { author, cause, force, adopted } = request;
  if (errors.length > 0) return { errors, warnings: [] };
  const effective = layered ?? own;
  if (stored && changesNothing(stored, own, effective)) {
    return { subject, author, pins, next: undefined, diff: [], impact: NO_IMPACT, warnings: stored.newest.warnings };
  }

  const before = stored && renditionOf(stored.newest);
  const live = stored?.observed;
  const { verdict, document, target } = evaluate({
    cluster: effective,
    live,
    force,
    ...(adopted
      ? { previous: own }
      : {
          previous: before?.document,
          previousCloudConf: before?.rendered.cloudConf,
          applied: stored?.applied && stored.applied !== stored.newest ? effectiveOf(stored.applied) : undefined,
        }),
  });
  const { rendered, warnings } = verdict;
  if (!verdict.valid || !rendered) return { errors: verdict.errors, warnings };

  const after = { document, rendered };
  const step = impactFrom(adopted ? undefined : stored?.newest, after, live);
  const revision = Math.max(stored?.row.revision ?? 0, stored?.row.appliedRevision ?? 0) + 1;
  const digest = hash('sha256', JSON.stringify(sortedKeys(rendered.objects)));
  const { delivery, serving, impact } = deliver(stored, {
    ...after,
    revision,
    digest,
    impact: step,
    release: target.release,
  });
  const next: NextRevision = {
    revision: {
      cluster: name,
      revision,
      digest,
      actor: author.name,
      cause,
      holdsSecrets: holdsSecrets(document),
      document: own as ClusterDocument,
      layered: layered === undefined ? null : document,
      rendered,
      delivery,
      warnings,
      impact,
      capacity: verdict.capacity ?? null,
    },
    cluster: {
      name,
      uid: delivery.uid,
      labels: document.labels ?? {},
      release: target.release,
      platform: platformOf(document.infrastructure) ?? platformOf(live?.infrastructure) ?? null,
      revision,
      digest,
      ...serving,
    },
  };
  return { subject, author, pins, next, diff: diffRenditions(before, after), impact, warnings };
}
