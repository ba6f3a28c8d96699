// The part of the migrations that SQL cannot do, since it needs the domain's rules. It runs in the same transaction
// after the last SQL migration, if one of those left the row `upgrade` in the table `counters`. Besides the SQL, no
// other code reads older stored forms.
import { patchRevision } from '../../domain/changes/revision.ts';
import { valuesWithAndWithout } from '../../domain/changes/shown.ts';
import { Variants } from '../../domain/changes/variants.ts';
import { afterWrite, newMember, valuesAgainst } from '../../domain/delivery/membership.ts';
import {
  type ClusterSnapshot,
  effectiveOf,
  type StoredCluster,
  storedSources,
} from '../../domain/delivery/snapshot.ts';
import { DUE_NOW, type Membership } from '../../domain/delivery/state.ts';
import { type Catalog, profilesOf, selectorOf, specsInUse, unsettledRollouts } from '../../domain/profiles/catalog.ts';
import { effectiveIn } from '../../domain/profiles/compose.ts';
import { afterEdit } from '../../domain/profiles/sources.ts';
import { inBatchesThatFit, namesMatchingAny, savePatchedDocuments, updateClusters } from '../../store/cluster-rows.ts';
import { listMemberNames, saveMemberships } from '../../store/members.ts';
import { applyMigrations, takeUpgradeMark } from '../../store/migrate.ts';
import { loadCatalog } from '../../store/profiles.ts';
import { insertRevisions } from '../../store/revisions.ts';
import type { Db, Store } from '../../store/store.ts';
import { HUB_AUTHOR } from '../audit/audit.ts';
import { loadSnapshots } from '../changes/snapshots.ts';
import { refreshFacts } from '../clusters/report.ts';

/** The SQL migration marks each candidate that has a rollout's change and was never served, with that rollout's id. */
const unservedRolloutOf = ({ row }: StoredCluster): string | undefined =>
  (row.candidate as { unservedRollout?: string } | null)?.unservedRollout;

/** Replaces such a candidate with a copy of the served revision, and turns its edits into a patch of the rollout. */
async function withdrawRevision(
  tx: Db,
  name: string,
  stored: StoredCluster,
  catalog: Catalog,
  rollout: string,
): Promise<void> {
  const { row, served, newest } = stored;
  const before = storedSources({ ...stored, newest: served });
  const { patched } = afterEdit(before, newest.document, catalog, { rollout });
  const procedure = row.procedure && row.procedure.revision <= row.servedRevision ? row.procedure : null;
  const unwaiting = {
    ...stored,
    row: { ...row, candidate: null, procedure, labels: effectiveOf(served).labels ?? {} },
  };
  const fields = { document: newest.document, actor: HUB_AUTHOR.name, cause: 'upgrade' };
  const { cluster, revision } = patchRevision(unwaiting, served, fields, rollout);
  await insertRevisions(tx, [{ ...revision, provenance: null }]);
  await updateClusters(tx, [{ name, ...cluster, revision: revision.revision, digest: revision.digest }]);
  await savePatchedDocuments(tx, [{ cluster: name, document: patched }]);
}

/**
 * Works out a cluster's memberships. The stored values count as `shown`, since the plans that made them were accepted.
 */
function membershipsOf(snapshot: ClusterSnapshot, stored: StoredCluster, catalog: Catalog): Membership[] {
  const variants = new Variants(snapshot, catalog, storedSources(stored));
  const present = stored.row.procedure ? effectiveIn(variants.current()) : effectiveOf(stored.newest);
  return unsettledRollouts(catalog).flatMap((rollout) => {
    const old = snapshot.memberships.find(({ rolloutId }) => rolloutId === rollout.id);
    const movedAt = old?.movedAt ?? (variants.hasPartOf(rollout) ? stored.row.createdAt : null);
    const hasRollout = stored.row.rollouts.includes(rollout.id);
    const brought = hasRollout ? valuesAgainst(present, effectiveIn(variants.without(rollout))) : null;
    const shown = valuesWithAndWithout(variants, rollout, present);
    const member = {
      ...(old ?? newMember(rollout.id, snapshot.name)),
      movedAt,
      brought,
      shown,
      edits: variants.editsOf(rollout),
    };
    const after = old
      ? member
      : afterWrite(member, variants.standingIn(rollout, member, stored.row.servedRevision), stored.row);
    return after ? { ...after, lookAt: DUE_NOW } : [];
  });
}

async function upgradeRollouts(tx: Db): Promise<void> {
  const catalog = await loadCatalog(tx);
  const rollouts = unsettledRollouts(catalog);
  const ids = rollouts.map(({ id }) => id);
  const selectors = rollouts.flatMap((rollout) => profilesOf(rollout, catalog).flatMap(specsInUse)).map(selectorOf);
  const names = [...new Set([...(await namesMatchingAny(tx, selectors)), ...(await listMemberNames(tx, ids))])].sort();
  for await (const batch of inBatchesThatFit(tx, names)) {
    for (const { name, stored } of await loadSnapshots(tx, batch, [], 'lock')) {
      const rollout = stored && unservedRolloutOf(stored);
      if (stored && rollout) await withdrawRevision(tx, name, stored, catalog, rollout);
    }
    const snapshots = await loadSnapshots(tx, batch, ids, 'lock');
    const memberships = snapshots.flatMap((each) => (each.stored ? membershipsOf(each, each.stored, catalog) : []));
    await saveMemberships(tx, memberships);
  }
}

export async function upgradeData(tx: Db): Promise<void> {
  if (!(await takeUpgradeMark(tx))) return;
  // This also claims each cluster's VIPs, which cannot fail, whatever they overlap.
  await refreshFacts(tx, await namesMatchingAny(tx, [[]]));
  await upgradeRollouts(tx);
}

/** Applies the missing migrations, and returns how many there were. */
export function upgradeDatabase(store: Store): Promise<number> {
  return store.transaction(async (tx) => {
    const applied = await applyMigrations(tx);
    await upgradeData(tx);
    return applied;
  });
}
