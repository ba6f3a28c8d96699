// The first poll of a cluster after a restore shows whether it was served something that the backup lacks.
import { tagOf } from '../../domain/changes/revision.ts';
import { insertAudit } from '../../store/audit.ts';
import { lockClusters, saveHold } from '../../store/cluster-rows.ts';
import { UNSERVED, wake, wakeRolloutsOf } from '../../store/delivery.ts';
import { HELD_SUFFIX } from '../../store/polls.ts';
import { findRevisions } from '../../store/revisions.ts';
import { updateRows } from '../../store/statements.ts';
import type { Db } from '../../store/store.ts';
import { type ClusterRow, clusters } from '../../store/tables/clusters.ts';
import { auditEvent, HUB_AUTHOR } from '../audit/audit.ts';
import type { Hub } from '../core/hub.ts';
import { sha256 } from '../core/secret.ts';

const BUNDLE_ETAG = new RegExp(`(\\d{1,9})-([0-9a-f]{16})(${HELD_SUFFIX})?`);
const LOST_HOLD = 'It was on hold, and the restore has lost that hold';

/** Whether the backup had served this bundle. */
async function isKnown(tx: Db, row: ClusterRow, revision: number, tag: string): Promise<boolean> {
  if (revision >= row.servedRevision) return revision === row.servedRevision && tag === row.servedTag;
  const [stored] = await findRevisions(tx, [{ cluster: row.name, revision }]);
  return stored !== undefined && tagOf(stored, sha256) === tag;
}

/**
 * Returns the cluster's `lostEtag`, which is set if the agent has a bundle that the backup lacks. A hold that the
 * backup lacks is put back, so that a fix by hand stays.
 */
export function checkFirstPoll(hub: Hub, name: string, ifNoneMatch: string | undefined): Promise<string | null> {
  return hub.store.transaction(async (tx) => {
    const [row] = await lockClusters(tx, [name]);
    if (!row?.awaitsPoll) return row?.lostEtag ?? null;
    const [etag, revision, tag = '', wasHeld] = BUNDLE_ETAG.exec(ifNoneMatch ?? '') ?? [];
    const lostHold = wasHeld !== undefined && !row.hold;
    const isLost = etag !== undefined && (lostHold || !(await isKnown(tx, row, Number(revision), tag)));
    const lostEtag = isLost ? `"${etag}"` : row.lostEtag;
    // An agent that still has the served bundle has been sent nothing since the backup, so its last report stands.
    const awaitsReport = row.awaitsReport && (isLost || Number(revision) !== row.servedRevision);
    await updateRows(tx, clusters, [clusters.name], [{ name, awaitsPoll: false, awaitsReport, lostEtag }]);
    await Promise.all([wakeRolloutsOf(tx, [name]), wake(tx, row.candidate ? [UNSERVED] : [])]);
    if (lostHold) {
      await saveHold(tx, name, { reason: LOST_HOLD, by: HUB_AUTHOR.name, since: hub.now().toISOString() });
      const more = { labels: row.labels, detail: { reason: LOST_HOLD } };
      await insertAudit(tx, [auditEvent(HUB_AUTHOR, 'cluster.hold', name, more)]);
    }
    return lostEtag;
  });
}
