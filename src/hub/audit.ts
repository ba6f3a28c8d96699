import type { Selector } from '../domain/fleet/selector.ts';
import type { AuditEvent, AuditKind, AuditPage } from '../domain/resources.ts';
import { type AuditRow, listAudit, type NewAuditRow, numberEvents } from '../store/audit.ts';
import type { Caller } from './caller.ts';
import type { Hub } from './hub.ts';
import { readPage } from './page.ts';

export type Author = Pick<Caller, 'id' | 'name' | 'requestId'>;

/** For what the hub does by itself. */
export const HUB_AUTHOR: Author = { id: null, name: 'fleetconf', requestId: null };

const EVENTS_NUMBERED_AT_ONCE = 5000;

export function auditEvent(
  author: Author,
  action: `${AuditKind}.${string}`,
  name: string,
  more: Partial<Pick<NewAuditRow, 'labels' | 'revision' | 'detail' | 'kept'>> = {},
): NewAuditRow {
  return {
    actor: author.name,
    tokenId: author.id,
    requestId: author.requestId,
    action,
    kind: action.slice(0, action.indexOf('.')) as AuditKind,
    name,
    labels: null,
    revision: null,
    kept: false,
    detail: {},
    ...more,
  };
}

export async function publishEvents(hub: Hub): Promise<void> {
  let numbered: number;
  do numbered = await hub.store.transaction((tx) => numberEvents(tx, EVENTS_NUMBERED_AT_ONCE));
  while (numbered === EVENTS_NUMBERED_AT_ONCE);
}

function toEvent({ id: _, kept: __, position, ...row }: AuditRow): AuditEvent {
  return { id: position ?? 0, ...row, cluster: row.kind === 'cluster' ? row.name : null };
}

export interface AuditQuery {
  selector: Selector;
  kind?: AuditKind;
  name?: string;
  cluster?: string;
  order: 'asc' | 'desc';
  limit: number;
  cursor?: number;
}

export async function readAudit(hub: Hub, caller: Caller, query: AuditQuery): Promise<AuditPage> {
  await publishEvents(hub);
  const filter = {
    selector: [...caller.scope, ...query.selector],
    ...(query.cluster ? { kind: 'cluster' as const, name: query.cluster } : { kind: query.kind, name: query.name }),
    withTokens: caller.role === 'admin',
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
