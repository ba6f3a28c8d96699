// The fleet's calendar of present and coming disruptions, and the record of past ones.
import {
  type Calendar,
  type Disruption,
  type DisruptionGroup,
  OPEN_ROLLOUT_STATES,
  type Page,
} from '../../contract/index.ts';
import {
  type CalendarEntry,
  comingDisruptions,
  postponedInRollout,
  presentDisruptions,
} from '../../domain/calendar/disruptions.ts';
import { freezesIn, windowsIn } from '../../domain/calendar/periods.ts';
import type { Selector } from '../../domain/cluster/selector.ts';
import { secondsAfter } from '../../domain/delivery/clock.ts';
import { isSilent } from '../../domain/delivery/reports.ts';
import type { Member } from '../../domain/delivery/state.ts';
import { goesBack, isQueuedIn } from '../../domain/delivery/summary.ts';
import { textAt, textsAt } from '../../domain/json/value.ts';
import { disruptsNodes, type Effect } from '../../domain/model/constants.ts';
import type { Disruptor, Postponement } from '../../domain/model/disruption.ts';
import { provenanceOf } from '../../domain/model/provenance.ts';
import {
  type DisruptionQuery,
  findPlannedEffects,
  listActivities,
  listDisruptions,
  listWindows,
  type RecordedDisruption,
} from '../../store/calendar.ts';
import { listMembers } from '../../store/members.ts';
import { loadCatalog } from '../../store/profiles.ts';
import { listRollouts } from '../../store/rollouts.ts';
import type { Db } from '../../store/store.ts';
import type { RolloutRow } from '../../store/tables/rollouts.ts';
import { authorise, type Caller, coversSelectors } from '../access/caller.ts';
import { gateWithoutLimits, loadRules } from '../changes/serve.ts';
import type { Hub } from '../core/hub.ts';
import { type PageRequest, readPage } from '../core/page.ts';
import { authorOfRollback, authorOfWave } from '../delivery/rollout-step.ts';

/** The rest of today, and two whole weeks. */
const DAYS = 15;

/** A member that a rollout has yet to move, and what that will do to its nodes. */
interface Move {
  rollout: RolloutRow;
  member: Member;
  effect: Effect;
}

/**
 * The moves that open rollouts have yet to make, and that disrupt nodes. Going back is taken to have the same effect.
 */
async function findDisruptiveMoves(db: Db): Promise<Move[]> {
  const open = await listRollouts(db, { states: OPEN_ROLLOUT_STATES });
  const moves = open.map(async (rollout): Promise<Move[]> => {
    const worst = rollout.impact?.effect ?? 'none';
    if (!disruptsNodes(worst)) return [];
    const [members, effects] = await Promise.all([
      listMembers(db, rollout.id, goesBack(rollout) ? {} : { states: ['pending'] }),
      findPlannedEffects(db, rollout.id),
    ]);
    return members
      .filter((member) => isQueuedIn(rollout, member))
      .map((member) => ({ rollout, member, effect: effects.get(member.cluster) ?? worst }))
      .filter(({ effect }) => disruptsNodes(effect));
  });
  return (await Promise.all(moves)).flat();
}

/** A token that cannot read the rollout learns only what it will do to the token's own clusters. */
function entryOfMove(
  { rollout, member, effect }: Move,
  isReadable: boolean,
): CalendarEntry & { rollout: string | null } {
  const isBack = goesBack(rollout);
  const author = isBack ? authorOfRollback(rollout) : authorOfWave(rollout, member.wave);
  const profiles = Object.entries(rollout.profiles).map(([name, revision]) => `profile ${name} revision ${revision}`);
  const change = { cause: profiles.join(', '), actor: author.name, provenance: provenanceOf(author) };
  return {
    cause: 'rollout',
    effect,
    revision: null,
    diffFrom: null,
    description: isBack ? 'This change is to be taken back.' : null,
    ...(isReadable ? { rollout: rollout.id, changes: [change] } : { rollout: null, changes: [] }),
  };
}

type Group<More> = DisruptionGroup & More;

/** Groups the clusters that have the same entry. */
class Groups<More> {
  readonly #groups = new Map<string, Group<More>>();

  add(name: string, { revision, diffFrom, ...alike }: CalendarEntry & More & { rollout?: string | null }): void {
    const key = JSON.stringify(alike);
    if (!this.#groups.has(key)) this.#groups.set(key, { rollout: null, ...alike, clusters: [] } as Group<More>);
    this.#groups.get(key)?.clusters.push({ name, revision, diffFrom });
  }

  largestFirst(): Group<More>[] {
    return [...this.#groups.values()].sort((a, b) => b.clusters.length - a.clusters.length);
  }
}

export async function getCalendar(hub: Hub, caller: Caller, chosen: Selector): Promise<Calendar> {
  authorise(caller, 'getCalendar');
  const { db } = hub.store;
  const selector = [...caller.scope, ...chosen];
  const [rules, fleet, moves] = await Promise.all([
    loadCatalog(db).then((catalog) => loadRules(hub, db, catalog)),
    listWindows(db, selector),
    findDisruptiveMoves(db),
  ]);
  const toMove = moves.map(({ member }) => member.cluster);
  const activities = await listActivities(db, selector, toMove);
  const gate = gateWithoutLimits(hub, rules);

  const [present, coming] = [new Groups<{ silent: boolean }>(), new Groups<Postponement>()];
  for (const activity of activities) {
    const { row } = activity;
    for (const entry of presentDisruptions(activity))
      present.add(row.name, { ...entry, silent: isSilent(row, gate.heardSince) });
    for (const entry of comingDisruptions(activity, gate)) coming.add(row.name, entry);
  }
  const rows = new Map(activities.map(({ row }) => [row.name, row]));
  const open = [...new Set(moves.map(({ rollout }) => rollout))];
  const readable = open.filter(({ selectors }) => coversSelectors(caller, selectors));
  for (const move of moves) {
    const { rollout, member } = move;
    const row = rows.get(member.cluster);
    if (!row) continue;
    coming.add(row.name, {
      ...entryOfMove(move, readable.includes(rollout)),
      ...postponedInRollout(row, rollout, member),
    });
  }

  const period = { from: gate.now, to: secondsAfter(gate.now.slice(0, 10), DAYS * 86_400) };
  const freezes = freezesIn(period, rules.policies, fleet);
  const timeOf = ({ earliest }: Postponement): number => (earliest ? Date.parse(earliest) : Number.MAX_VALUE);
  return {
    ...period,
    disrupted: present.largestFirst(),
    waiting: coming.largestFirst().sort((a, b) => timeOf(a) - timeOf(b)),
    windows: windowsIn(period, fleet, freezes),
    withoutWindow: fleet.filter(({ window }) => !window).length,
    freezes,
  };
}

/** What caused a past disruption, from the audit event that began it. */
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
  // If the cluster settled on a later revision, that one's count leaves out the nodes that were disrupted before it.
  const nodes = end?.revision === revision ? ended.disruptedNodes : undefined;
  const disruptor = disruptorOf(recorded);
  const hasDiff = readable && (disruptor.cause === 'revision' || disruptor.cause === 'procedure');
  return {
    cluster: name,
    readable,
    revision,
    diffFrom: hasDiff ? recorded.diffFrom : null,
    ...disruptor,
    startedAt,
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
