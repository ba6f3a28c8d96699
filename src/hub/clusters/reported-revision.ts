// Which of the hub's revisions a report speaks of.
import type { StatusReport } from '../../contract/protocol.ts';
import { knownRevisionOf } from '../../domain/delivery/reports.ts';
import { findDigests } from '../../store/revisions.ts';
import type { Db } from '../../store/store.ts';
import type { ClusterRow } from '../../store/tables/clusters.ts';

/** Most reports name the served revision, whose digest is in the row, and need no read. */
export async function withKnownRevisions<Report extends StatusReport & { name: string }>(
  tx: Db,
  reports: readonly Report[],
  rows: ReadonlyMap<string, ClusterRow>,
): Promise<Report[]> {
  const rowOf = ({ name }: Report): ClusterRow => rows.get(name) as ClusterRow;
  const keys = reports
    .filter((report) => report.appliedDigest && report.appliedRevision !== rowOf(report).servedRevision)
    .map(({ name, appliedRevision }) => ({ cluster: name, revision: appliedRevision }));
  const named = new Map((await findDigests(tx, keys)).map((revision) => [revision.cluster, revision]));
  return reports.map((report) => ({
    ...report,
    ...knownRevisionOf(rowOf(report), report, named.get(report.name)),
  }));
}
