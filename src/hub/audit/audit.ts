// The audit feed. A write stores its events in its own transaction. They are numbered only after that has committed, so
// a reader that resumes from a number misses none.
import type { AuditEvent, AuditEventDetail, AuditKind, AuditPage } from '../../contract/index.ts';
import type { Selector } from '../../domain/cluster/selector.ts';
import { type Author, provenanceOf } from '../../domain/model/provenance.ts';
import type { AuditAction } from '../../domain/model/webhooks.ts';
import {
  type AuditCriteria,
  type AuditRow,
  findEvent,
  hasEventOfRequest,
  listAudit,
  type NewAuditRow,
  numberEvents,
} from '../../store/audit.ts';
import { authorise, type Caller, may, maySeeSecrets } from '../access/caller.ts';
import { notFound } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { readPage } from '../core/page.ts';

/** The author of what the hub does by itself. */
export const HUB_AUTHOR: Author = { id: null, name: 'fleetconf', requestId: null };

const ADMINS_KINDS: readonly AuditKind[] = ['token', 'issuer', 'webhook'];
const EVENTS_NUMBERED_AT_ONCE = 5000;

export function auditEvent(
  author: Author,
  action: AuditAction,
  name: string,
  more: Partial<Pick<NewAuditRow, 'labels' | 'revision' | 'detail' | 'kept' | 'diffs'>> = {},
): NewAuditRow {
  return {
    actor: author.name,
    tokenId: author.id,
    requestId: author.requestId,
    provenance: author === HUB_AUTHOR ? null : provenanceOf(author),
    action,
    kind: action.slice(0, action.indexOf('.')) as AuditKind,
    name,
    labels: null,
    revision: null,
    kept: false,
    diffs: null,
    ...more,
    detail: { ...(author.reason && { reason: author.reason }), ...more.detail },
  };
}

/** Whether the request has left an audit event about a resource of one of these names. */
export function wasCarriedOut(hub: Hub, requestId: string, names: readonly string[]): Promise<boolean> {
  return hasEventOfRequest(hub.store.db, requestId, names);
}

/** Numbers the committed events that have no number yet, which makes them appear in the feed. */
export async function publishEvents(hub: Hub): Promise<void> {
  let numbered: number;
  do numbered = await hub.store.transaction((tx) => numberEvents(tx, EVENTS_NUMBERED_AT_ONCE));
  while (numbered === EVENTS_NUMBERED_AT_ONCE);
}

export function toEvent({ id: _, kept: __, position, ...row }: AuditRow): AuditEvent {
  return { id: position ?? 0, ...row, cluster: row.kind === 'cluster' ? row.name : null };
}

interface AuditQuery extends Pick<AuditCriteria, 'kind' | 'name' | 'actor' | 'since' | 'until'> {
  selector: Selector;
  cluster?: string;
  order: 'asc' | 'desc';
  limit: number;
  cursor?: number;
}

function visibleTo(caller: Caller, selector: Selector = []): AuditCriteria {
  return { selector: [...caller.scope, ...selector], hiddenKinds: may(caller, 'listTokens') ? [] : ADMINS_KINDS };
}

export async function readAudit(hub: Hub, caller: Caller, query: AuditQuery): Promise<AuditPage> {
  authorise(caller, 'listAudit');
  await publishEvents(hub);
  const filter = {
    ...query,
    ...visibleTo(caller, query.selector),
    ...(query.cluster && { kind: 'cluster' as const, name: query.cluster }),
    newestFirst: query.order === 'desc',
    after: query.cursor,
  };
  const { items, next } = await readPage(
    query.limit,
    async (limit) => (await listAudit(hub.store.db, { ...filter, limit })).map(toEvent),
    ({ id }) => id,
  );
  return { items, next, cursor: String(items.at(-1)?.id ?? query.cursor ?? 0) };
}

export async function getAuditEvent(hub: Hub, caller: Caller, id: number): Promise<AuditEventDetail> {
  authorise(caller, 'getAuditEvent');
  const found = await findEvent(hub.store.db, id, visibleTo(caller));
  if (!found) throw notFound('audit event', id);
  const { diffs, ...row } = found;
  return { ...toEvent(row), diff: (maySeeSecrets(caller) && diffs?.withVars) || (diffs?.redacted ?? null) };
}
