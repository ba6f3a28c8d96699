// The record of disruptions has no table. It pairs each audit event that began one with the event that ended it.
import { and, desc, eq, not, sql } from 'drizzle-orm';
import type { Selector } from '../domain/cluster/selector.ts';
import type { ChangeOrigin } from '../domain/model/calendar.ts';
import type { AuditRow } from './audit.ts';
import { selectRows } from './select.ts';
import { selectedBy } from './selector.ts';
import type { Db } from './store.ts';
import { audit, DISRUPTION_START, STARTS_DISRUPTION } from './tables/audit.ts';

export interface DisruptionQuery {
  /** The caller's, which a cluster must still match to be readable. */
  scope: Selector;
  selector: Selector;
  cluster?: string;
  since?: string;
  until?: string;
  before?: { startedAt: string; id: number };
  limit: number;
}

export interface RecordedDisruption
  extends Pick<AuditRow, 'id' | 'action' | 'name' | 'revision' | 'provenance' | 'detail'> {
  startedAt: string;
  end: Pick<AuditRow, 'revision' | 'detail'> | null;
  /** Null for a disruption without a revision, and once the events of its writes have expired. */
  changes: ChangeOrigin[] | null;
  readable: boolean;
}

/**
 * A deletion ends the search, since a later cluster may have the same name. Without `+ 0`, Postgres might walk the whole
 * feed by id and not use the index of names.
 */
const END = sql<RecordedDisruption['end']>`(
  select json_build_object('revision', later.revision, 'detail', later.detail) from audit later
  where later.name = audit.name and later.id + 0 >= audit.id and later.action in ('cluster.delete', case audit.action
    when 'cluster.busy' then 'cluster.busy-ended'
    when 'cluster.drift-undone' then 'cluster.repair-settled'
    else 'cluster.settled' end)
  order by later.id + 0 limit 1)`;

/**
 * The cluster settled on the revision and counted no disrupted node, as when it had all of it already. No node is counted
 * for a change of the hosts' network, so there only a first revision that had settled when it was reported is left out.
 */
const WAS_SPARED = sql`(audit.action = 'cluster.applied' and exists (
  select from audit settled
  where settled.name = audit.name and settled.revision = audit.revision and settled.action = 'cluster.settled'
    and settled.detail->>'appliedAt' = audit.detail->>'appliedAt'
    and (settled.detail->>'disruptedNodes' = '0' and audit.detail->>'effect' <> 'nodes-network'
        and audit.detail->>'carriedEffect' is null
      or audit.revision = 1 and settled.request_id = audit.request_id
        and coalesce(settled.detail->>'disruptedNodes', '0') = '0')))`;

const CHANGES = sql<RecordedDisruption['changes']>`(
  select json_agg(origin order by revision) from (
    select distinct on (made.revision) made.revision,
      json_build_object('cause', coalesce(made.detail->>'cause', 'write'), 'actor', made.actor, 'provenance', made.provenance) as origin
    from audit made
    where made.name = audit.name and made.id < audit.id and made.action in ('cluster.create', 'cluster.update')
      and made.revision = any(audit.revision || array(select json_array_elements_text(audit.detail->'carries')::integer))
    order by made.revision, made.id desc) writes)`;

/** Newest first. */
export function listDisruptions(db: Db, query: DisruptionQuery): Promise<RecordedDisruption[]> {
  const { scope, selector, cluster, since, until, before, limit } = query;
  const { id, action, name, revision, provenance, detail } = audit;
  const readable = sql<boolean>`exists (select from clusters c
    where c.name = audit.name and c.created_at <= audit.at and ${selectedBy(sql`c.labels`, scope)})`;
  const startedAt = DISRUPTION_START;
  return selectRows(db, (builder) =>
    builder
      .select({ id, action, name, revision, provenance, detail, startedAt, end: END, changes: CHANGES, readable })
      .from(audit)
      .where(
        and(
          STARTS_DISRUPTION,
          not(WAS_SPARED),
          selectedBy(audit.labels, [...scope, ...selector]),
          cluster ? eq(name, cluster) : undefined,
          since ? sql`${startedAt} >= ${since}::text` : undefined,
          until ? sql`${startedAt} < ${until}::text` : undefined,
          before && sql`(${startedAt}, ${id}) < (${before.startedAt}::text, ${before.id}::bigint)`,
        ),
      )
      .orderBy(desc(startedAt), desc(id))
      .limit(limit),
  );
}
