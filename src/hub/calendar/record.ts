import type { Disruption, Page } from '../../contract/index.ts';
import { textAt, textsAt } from '../../domain/json/value.ts';
import type { Disruptor } from '../../domain/model/calendar.ts';
import { disruptsNodes, type Effect } from '../../domain/model/constants.ts';
import { type DisruptionQuery, listDisruptions, type RecordedDisruption } from '../../store/disruptions.ts';
import { authorise } from '../access/actions.ts';
import type { Caller } from '../access/caller.ts';
import type { Hub } from '../core/hub.ts';
import { type PageRequest, readPage } from '../core/page.ts';

function disruptorOf({ action, detail, changes, provenance }: RecordedDisruption): Disruptor {
  if (action === 'cluster.busy') {
    const cause = detail.cause === 'upgrade' ? 'upgrade' : 'other-tool';
    return { cause, effect: null, description: textAt(detail, 'message') ?? null, changes: [] };
  }
  if (action === 'cluster.drift-undone') {
    const managers = textsAt(detail, 'managers').join(', ') || 'an unknown manager';
    const description = `The agent undid a change by ${managers} to ${detail.object}.`;
    return { cause: 'drift-repair', effect: null, description, changes: [] };
  }
  const effect = (detail.carriedEffect ?? detail.effect) as Effect;
  const origins = changes ?? (provenance ? [{ cause: 'write', actor: provenance.author, provenance }] : []);
  return {
    cause: origins.at(-1)?.cause.startsWith('procedure ') ? 'procedure' : 'revision',
    effect: disruptsNodes(effect) ? effect : null,
    description: null,
    changes: origins,
  };
}

function toDisruption(recorded: RecordedDisruption): Disruption {
  const { name, readable, revision, startedAt, end } = recorded;
  const ended = end?.detail ?? {};
  // A later revision may be the one that the cluster settled on, and its count leaves out the nodes before it.
  const nodes = end?.revision === revision ? ended.disruptedNodes : undefined;
  const disruptor = disruptorOf(recorded);
  const hasDiff = readable && (disruptor.cause === 'revision' || disruptor.cause === 'procedure');
  return {
    ...{ cluster: name, readable, revision, diffFrom: hasDiff ? recorded.diffFrom : null, ...disruptor, startedAt },
    endedAt: (!ended.afterRestore && (textAt(ended, 'endedAt') ?? textAt(ended, 'settledAt'))) || null,
    nodes: typeof nodes === 'number' ? nodes : null,
  };
}

export async function getDisruptions(
  hub: Hub,
  caller: Caller,
  query: PageRequest & Pick<DisruptionQuery, 'selector' | 'cluster' | 'since' | 'until'>,
): Promise<Page<Disruption>> {
  authorise(caller, 'listDisruptions');
  const [time = 0, id] = query.cursor?.split('-').map(Number) ?? [];
  const before = id === undefined ? undefined : { startedAt: new Date(time).toISOString(), id };
  const { items, next } = await readPage(
    query.limit,
    (limit) => listDisruptions(hub.store.db, { ...query, scope: caller.scope, before, limit }),
    (last) => `${Math.max(0, Date.parse(last.startedAt))}-${last.id}`,
  );
  return { items: items.map(toDisruption), next };
}
