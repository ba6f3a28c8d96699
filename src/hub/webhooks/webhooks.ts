// A webhook is a URL that gets the events of the audit feed. These use cases read and write webhooks; send.ts sends.
import type { Page, Webhook, WebhookWriteQuery, WrittenWebhook } from '../../contract/index.ts';
import type { Precondition } from '../../domain/changes/change.ts';
import { sameJson } from '../../domain/json/value.ts';
import { actionsMatching, type WebhookSpec } from '../../domain/model/webhooks.ts';
import { countAudit, feedHead, insertAudit, lockFeed, numberEvents } from '../../store/audit.ts';
import type { Db } from '../../store/store.ts';
import type { WebhookRow } from '../../store/tables/audit.ts';
import { deleteWebhook, listWebhooks, saveSilenceMark, saveWebhook } from '../../store/webhooks.ts';
import { authoriseForFleet, type Caller } from '../access/caller.ts';
import { auditEvent, publishEvents } from '../audit/audit.ts';
import { checkPrecondition } from '../changes/request.ts';
import { HubError, notFound } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { byName, type PageRequest, readPage } from '../core/page.ts';
import { newSecret } from './send.ts';
import { silenceCutoff } from './trouble.ts';

const MAX_WEBHOOKS = 50;
const UNTRIED = {
  pending: 0,
  deliveredAt: null,
  failures: 0,
  failingSince: null,
  lastError: null,
  retryAt: null,
  stoppedAt: null,
};

interface WebhookWrite extends Precondition, WebhookWriteQuery {
  name: string;
  caller: Caller;
}

async function toWebhook(db: Db, row: WebhookRow): Promise<Webhook> {
  const { name, revision, spec, position, deliveredAt, failures, failingSince, lastError, retryAt, stoppedAt } = row;
  const pending = await countAudit(db, { actions: actionsMatching(spec.events, spec.format), after: position });
  return {
    name,
    revision,
    ...spec,
    status: { pending, deliveredAt, failures, failingSince, lastError, retryAt, stoppedAt },
  };
}

async function readWebhooks(hub: Hub, wanted: (name: string) => boolean): Promise<Webhook[]> {
  const rows = (await listWebhooks(hub.store.db)).filter(({ name }) => wanted(name));
  if (rows.length > 0) await publishEvents(hub);
  return Promise.all(rows.map((row) => toWebhook(hub.store.db, row)));
}

export async function getWebhooks(
  hub: Hub,
  caller: Caller,
  { limit, cursor = '' }: PageRequest,
): Promise<Page<Webhook>> {
  authoriseForFleet(caller, 'listWebhooks');
  return readPage(limit, () => readWebhooks(hub, (name) => name > cursor), byName);
}

export async function getWebhook(hub: Hub, caller: Caller, name: string): Promise<Webhook> {
  authoriseForFleet(caller, 'getWebhook');
  const [webhook] = await readWebhooks(hub, (each) => each === name);
  if (!webhook) throw notFound('webhook', name);
  return webhook;
}

/** Leaves out the URLs, which a reader of the metrics may not see. */
export async function getWebhookBacklogs(hub: Hub, caller: Caller): Promise<Pick<Webhook, 'name' | 'status'>[]> {
  authoriseForFleet(caller, 'getMetrics');
  return (await readWebhooks(hub, () => true)).map(({ name, status }) => ({ name, status }));
}

/** A new webhook gets the events after its own creation. */
export async function putWebhook(
  hub: Hub,
  { caller, name, dryRun, rotateSecret, ...precondition }: WebhookWrite,
  spec: WebhookSpec,
): Promise<{ created: boolean; webhook: WrittenWebhook }> {
  authoriseForFleet(caller, 'putWebhook');
  const written = await hub.store.transaction(async (tx) => {
    await lockFeed(tx);
    const all = await listWebhooks(tx);
    const before = all.find((each) => each.name === name);
    checkPrecondition(precondition, before?.revision);
    if (!before && all.length >= MAX_WEBHOOKS) {
      throw new HubError('conflict', `A hub takes at most ${MAX_WEBHOOKS} webhooks. Delete one first`);
    }
    const secret = before && !rotateSecret ? before.secret : newSecret();
    const hasNewSecret = secret !== before?.secret;
    const changed = hasNewSecret || !sameJson(before?.spec, spec);
    const revision = (before?.revision ?? 0) + (changed ? 1 : 0);
    const status = before ? (await toWebhook(tx, { ...before, spec, retryAt: null, stoppedAt: null })).status : UNTRIED;
    const webhook = { name, revision, ...spec, status };
    if (dryRun) return { created: false, webhook };

    const detail = { origin: new URL(spec.url).origin, events: spec.events, format: spec.format, hasNewSecret };
    if (changed || before?.stoppedAt)
      await insertAudit(tx, [auditEvent(caller, 'webhook.put', name, { revision, detail })]);
    await numberEvents(tx, Number.MAX_SAFE_INTEGER);
    await saveWebhook(tx, { name, revision, spec, secret, position: await feedHead(tx) });
    if (all.length === 0) await saveSilenceMark(tx, silenceCutoff(hub));
    return { created: !before, webhook: { ...webhook, ...(hasNewSecret && { secret }) } };
  });
  if (!dryRun) hub.nudgeWebhooks?.();
  return written;
}

export async function removeWebhook(hub: Hub, { caller, name, dryRun, ...precondition }: WebhookWrite): Promise<void> {
  authoriseForFleet(caller, 'deleteWebhook');
  await hub.store.transaction(async (tx) => {
    await lockFeed(tx);
    const before = (await listWebhooks(tx)).find((each) => each.name === name);
    if (!before) throw notFound('webhook', name);
    checkPrecondition(precondition, before.revision);
    if (dryRun) return;
    await deleteWebhook(tx, name);
    await insertAudit(tx, [auditEvent(caller, 'webhook.delete', name)]);
  });
}
