// Says what an upgrade to another OpenShift release would refuse or change in each cluster. Nothing is stored.
import type { Page, UpgradeCheck, UpgradeGroup, UpgradeSummary } from '../../contract/index.ts';
import { checkUpgrade } from '../../domain/changes/upgrade.ts';
import type { Selector } from '../../domain/cluster/selector.ts';
import { effectiveOf } from '../../domain/delivery/snapshot.ts';
import type { Finding } from '../../domain/findings/finding.ts';
import { releaseAtLeast, targetOf } from '../../domain/releases/releases.ts';
import { CLUSTERS_PER_BATCH } from '../../store/cluster-rows.ts';
import { authorise, type Caller } from '../access/caller.ts';
import { loadSnapshots } from '../changes/snapshots.ts';
import { pageOfNames } from '../clusters/read.ts';
import { HubError } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import type { PageRequest } from '../core/page.ts';
import { forEachYielding, oneAtATimePerHub } from '../core/scheduling.ts';

interface Upgrade {
  to: string;
  selector: Selector;
}
type PageQuery = Upgrade & PageRequest & { names?: readonly string[] };

async function checkPage(hub: Hub, { to, limit, cursor, ...filter }: PageQuery): Promise<Page<UpgradeCheck>> {
  const size = Math.min(limit, CLUSTERS_PER_BATCH);
  const { items: names, next } = await pageOfNames(hub, { ...filter, after: cursor }, size, 'snapshot');
  const items: UpgradeCheck[] = [];
  await forEachYielding(await loadSnapshots(hub.store.db, names, [], 'read'), ({ name, stored }) => {
    if (!stored) return;
    const { newest, observed: live, schemas } = stored;
    items.push({ name, ...checkUpgrade({ document: effectiveOf(newest), live, schemas }, { release: to }) });
  });
  return { items, next };
}

/** A hub checks one page at a time, so that several people's checks take no more of its heap than one. */
const enqueue = oneAtATimePerHub();

export async function listUpgradeChecks(hub: Hub, caller: Caller, query: PageQuery): Promise<Page<UpgradeCheck>> {
  authorise(caller, 'listUpgradeChecks');
  return enqueue(hub, () => checkPage(hub, { ...query, selector: [...caller.scope, ...query.selector] }));
}

const rulesOf = (findings: Finding[]): string[] => [...new Set(findings.map(({ rule }) => rule))].sort();

function outcomeOf({ from, errors, warnings, diff }: UpgradeCheck, to: string): keyof UpgradeSummary['counts'] {
  if (errors.length > 0) return 'blocked';
  if (warnings.length + diff.length > 0) return 'affected';
  return from && releaseAtLeast({ release: from }, targetOf({ release: to }).release) ? 'upgraded' : 'unaffected';
}

/** Checks every cluster, and keeps only its name. It stops once `signal` says that nobody waits for the answer. */
export async function getUpgradeSummary(
  hub: Hub,
  caller: Caller,
  upgrade: Upgrade,
  signal?: AbortSignal,
): Promise<UpgradeSummary> {
  authorise(caller, 'getUpgradeSummary');
  const counts = { total: 0, blocked: 0, affected: 0, unaffected: 0, upgraded: 0 };
  const groups = new Map<string, UpgradeGroup>();
  let cursor: string | undefined;
  do {
    if (signal?.aborted) throw new HubError('bad-request', 'The request was cancelled');
    const { items, next } = await listUpgradeChecks(hub, caller, { ...upgrade, cursor, limit: CLUSTERS_PER_BATCH });
    for (const check of items) {
      const outcome = outcomeOf(check, upgrade.to);
      counts.total++;
      counts[outcome]++;
      if (outcome !== 'blocked' && outcome !== 'affected') continue;
      const { name, errors, warnings, diff, impact } = check;
      // A path's indices are left out, or clusters would differ only by the order of their lists.
      const paths = [...new Set(diff.map(({ path }) => path.replace(/\[[^\]]*\]/g, '[]')))].sort();
      const alike = { errors: rulesOf(errors), warnings: rulesOf(warnings), paths, effect: impact.effect };
      const key = JSON.stringify(alike);
      const group = groups.get(key) ?? { ...alike, clusters: [] };
      groups.set(key, group);
      group.clusters.push(name);
    }
    cursor = next ?? undefined;
  } while (cursor);
  const isBlocked = ({ errors }: UpgradeGroup): number => Number(errors.length > 0);
  const ordered = [...groups.values()].sort(
    (a, b) => isBlocked(b) - isBlocked(a) || b.clusters.length - a.clusters.length,
  );
  return { counts, groups: ordered };
}
