import { diffRenditions } from '../../domain/fleet/diff.ts';
import { NO_IMPACT } from '../../domain/fleet/plan.ts';
import type { WriteOutcome } from '../../domain/resources.ts';
import { insertAudit, letEventsExpire } from '../../store/audit.ts';
import { deleteClaims } from '../../store/claims.ts';
import { deleteCluster } from '../../store/clusters.ts';
import { lockFleet } from '../../store/profiles.ts';
import { announce } from '../announce.ts';
import { auditEvent } from '../audit.ts';
import { canReach } from '../caller.ts';
import { notFound } from '../error.ts';
import type { Hub } from '../hub.ts';
import { checkPrecondition } from '../precondition.ts';
import type { EditRequest } from './edit.ts';
import { loadSubjects, renditionOf } from './subject.ts';

/** The hub forgets the cluster, its tokens and its addresses. The cluster itself keeps all that it has. */
export function removeCluster(hub: Hub, request: EditRequest): Promise<WriteOutcome> {
  const { name, caller, dryRun = false } = request;
  return hub.store.transaction(async (tx) => {
    await lockFleet(tx, 'shared');
    const [subject] = await loadSubjects(tx, [name], [], 'lock');
    const stored = subject?.stored;
    if (!stored || !canReach(caller, stored.row.labels)) throw notFound('cluster', name);
    const { labels, revision } = stored.row;
    checkPrecondition(request, revision);
    if (!dryRun) {
      await deleteCluster(tx, name);
      await deleteClaims(tx, name);
      await letEventsExpire(tx, name);
      await insertAudit(tx, [
        auditEvent(caller, 'cluster.delete', name, { labels, detail: { lastRevision: revision } }),
      ]);
      await announce(hub, tx, [name]);
    }
    const diff = diffRenditions(renditionOf(stored.newest), undefined);
    return { dryRun, changed: true, diff, impact: NO_IMPACT, warnings: [] };
  });
}
