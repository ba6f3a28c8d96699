import { CLUSTER_STATES, type FleetSummary, type StateCounts } from '../../client/index.ts';
import { type Columns, printTable } from '../output/table.ts';

type Row = [group: string, counts: StateCounts];

export function printFleet({ counts, byRelease, byPlatform }: FleetSummary): void {
  const groups = (prefix: string, all: Record<string, StateCounts>): Row[] =>
    Object.entries(all)
      .map(([name, each]): Row => [`${prefix} ${name}`, each])
      .sort(([a], [b]) => a.localeCompare(b, 'en', { numeric: true }));
  const columns: Columns<Row> = { CLUSTERS: ([group]) => group };
  for (const state of ['total', ...CLUSTER_STATES] as const) columns[state.toUpperCase()] = ([, each]) => each[state];
  printTable([['all', counts], ...groups('release', byRelease), ...groups('platform', byPlatform)], columns);
}
