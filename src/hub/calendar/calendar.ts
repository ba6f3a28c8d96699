import { type Calendar, type DisruptionGroup, OPEN_ROLLOUT_STATES } from '../../contract/index.ts';
import { type Entry, underWay, waiting } from '../../domain/calendar/outlook.ts';
import { freezesIn, windowsIn } from '../../domain/calendar/periods.ts';
import { ofMove } from '../../domain/calendar/postponement.ts';
import type { Selector } from '../../domain/cluster/selector.ts';
import { isSilent } from '../../domain/delivery/reports.ts';
import type { Member } from '../../domain/delivery/state.ts';
import { goesBack, stageOfMember } from '../../domain/delivery/tally.ts';
import { secondsAfter } from '../../domain/delivery/time.ts';
import type { Postponement } from '../../domain/model/calendar.ts';
import { disruptsNodes, type Effect } from '../../domain/model/constants.ts';
import { provenanceOf } from '../../domain/model/provenance.ts';
import { findPlannedEffects, listOutlooks, listWindows } from '../../store/calendar.ts';
import { listMembers } from '../../store/members.ts';
import { loadCatalog } from '../../store/profiles.ts';
import { listRollouts } from '../../store/rollouts.ts';
import type { Db } from '../../store/store.ts';
import type { RolloutRow } from '../../store/tables/rollouts.ts';
import { authorise } from '../access/actions.ts';
import { type Caller, coversSelectors } from '../access/caller.ts';
import { gateWithoutLimits, loadRules } from '../changes/serve.ts';
import type { Hub } from '../core/hub.ts';
import { authorOfReturn, authorOfWave } from '../delivery/authors.ts';

/** The rest of today, and two whole weeks. */
const DAYS = 15;

interface Move {
  rollout: RolloutRow;
  member: Member;
  effect: Effect;
}

/** Those that open rollouts have yet to make, and that disrupt nodes. The way back counts as the way there did. */
async function findDisruptiveMoves(db: Db): Promise<Move[]> {
  const open = await listRollouts(db, { states: OPEN_ROLLOUT_STATES, limit: 2 ** 31 - 1 });
  const moves = open.map(async (rollout): Promise<Move[]> => {
    const worst = rollout.impact?.effect ?? 'none';
    if (!disruptsNodes(worst)) return [];
    const isBack = goesBack(rollout);
    const [members, effects] = await Promise.all([
      listMembers(db, rollout.id, isBack ? {} : { states: ['pending'] }),
      findPlannedEffects(db, rollout.id),
    ]);
    return members
      .filter((member) => stageOfMember(member, isBack) === 'queued')
      .map((member) => ({ rollout, member, effect: effects.get(member.cluster) ?? worst }))
      .filter(({ effect }) => disruptsNodes(effect));
  });
  return (await Promise.all(moves)).flat();
}

/** A token that cannot read the rollout learns only what it will do to the token's own clusters. */
function entryOfMove({ rollout, member, effect }: Move, isReadable: boolean): Entry & { rollout: string | null } {
  const isBack = goesBack(rollout);
  const author = isBack ? authorOfReturn(rollout) : authorOfWave(rollout, member.wave);
  const profiles = Object.entries(rollout.profiles).map(([name, revision]) => `profile ${name} revision ${revision}`);
  const change = { cause: profiles.join(', '), actor: author.name, provenance: provenanceOf(author) };
  return {
    ...{ cause: 'rollout', effect, revision: null, diffFrom: null },
    description: isBack ? 'This change is to be taken back.' : null,
    ...(isReadable ? { rollout: rollout.id, changes: [change] } : { rollout: null, changes: [] }),
  };
}

type Group<More> = DisruptionGroup & More;

/** Joins the clusters of which the same is said. */
class Groups<More> {
  readonly #groups = new Map<string, Group<More>>();

  add(name: string, { revision, diffFrom, ...alike }: Entry & More & { rollout?: string | null }): void {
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
  const outlooks = await listOutlooks(
    db,
    selector,
    moves.map(({ member }) => member.cluster),
  );
  const gate = gateWithoutLimits(hub, rules);

  const [present, coming] = [new Groups<{ silent: boolean }>(), new Groups<Postponement>()];
  for (const outlook of outlooks) {
    const { row } = outlook;
    for (const entry of underWay(outlook)) present.add(row.name, { ...entry, silent: isSilent(row, gate.heardSince) });
    for (const entry of waiting(outlook, gate)) coming.add(row.name, entry);
  }
  const rows = new Map(outlooks.map(({ row }) => [row.name, row]));
  const open = [...new Set(moves.map(({ rollout }) => rollout))];
  const readable = open.filter(({ selectors }) => coversSelectors(caller, selectors));
  for (const move of moves) {
    const { rollout, member } = move;
    const row = rows.get(member.cluster);
    if (!row) continue;
    coming.add(row.name, { ...entryOfMove(move, readable.includes(rollout)), ...ofMove(row, rollout, member) });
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
