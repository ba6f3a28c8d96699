// Says whether a candidate may be served now, and whether an agent may disrupt its nodes now. A cluster's first
// revision skips the gate. A rollout's move must also pass `waitBeforeMove` (judge.ts), set only values that were shown
// (changes/shown.ts), and get one of its `WaveSlots`.
//
// Serving a revision does not settle the second question. The agent may apply it hours later, in its window, and only
// the agent sees drift. So it asks for a *permit* just before it disrupts the nodes.
import type { Labels } from '../cluster/document.ts';
import type { MaintenanceWindow } from '../cluster/envelope.ts';
import { describeNeed, isGranted, SEES_NODE_POOLS } from '../kinds/grants.ts';
import { disruptsNodes } from '../model/constants.ts';
import type { Permit, PermitRequest } from '../model/disruption.ts';
import type { EmergencyHold, NamedPolicy } from '../model/policies.ts';
import { applies } from '../policies/policy.ts';
import { includesRollout, type StoredRollout } from '../profiles/catalog.ts';
import { clockWait, heartbeat, secondsAfter } from './clock.ts';
import { busyWait } from './conditions.ts';
import { type DisruptionLimits, needsSlot } from './limits.ts';
import { isSilent, wasPlannedFromBackup } from './reports.ts';
import type { BundleSettings } from './snapshot.ts';
import type { ActiveDisruption, Candidate, FleetCluster, Serving, Uptime, Wait } from './state.ts';

/** The fleet-wide inputs of the gate. They are not the rules that a Policy sets for documents. */
export interface FleetRules {
  policies: readonly NamedPolicy[];
  /** Those that have not completed. */
  rollouts: readonly StoredRollout[];
  uptime: Uptime | undefined;
  silentAfterSeconds: number;
}

export function emergencyWait({ by, reason }: EmergencyHold): Wait {
  return { held: 'emergency-hold', message: `It is held by ${by}: ${reason}`, endsBy: 'person' };
}

export const LOST_BUNDLE_WAIT: Wait = {
  held: 'restore',
  message: 'It was served a bundle that a restore has lost. Apply the cluster again',
  endsBy: 'person',
};

/** Waits for an agent that has what the candidate needs. Before the first report, only a migration waits. */
function agentWait({ features }: FleetCluster, { needs = [] }: Candidate): Wait | undefined {
  const lacking = needs.find((feature) => (features ? !isGranted(features, feature) : feature === SEES_NODE_POOLS));
  if (!lacking) return undefined;
  const able = lacking === SEES_NODE_POOLS ? 'reports the machine config pools' : `can apply ${describeNeed(lacking)}`;
  const message = `It waits for an agent that ${able}. Run \`fleetconf enroll\` again, and apply the manifest`;
  const unlessHosted =
    lacking === SEES_NODE_POOLS ? '. A hosted cluster has none and cannot migrate, so take the edit back' : '';
  return { held: 'agent-outdated', message: message + unlessHosted, endsBy: 'person', needs };
}

/** After a restore the hub does not know what the cluster runs, so a change that looks harmless may reboot it. */
function restoreWait(cluster: FleetCluster, candidate: Candidate): Wait | undefined {
  if (cluster.awaitsReport) {
    const message = 'It waits for its first report since the hub was restored. If it has no agent, unhold it';
    return { held: 'restore', message, endsBy: 'person' };
  }
  if (!wasPlannedFromBackup(cluster, candidate)) return undefined;
  const message =
    'It runs a revision that a restore has lost, and this one was checked against the backup. Apply the cluster again';
  return { held: 'restore', message, endsBy: 'person' };
}

/** No other revision needs `SEES_NODE_POOLS`, so that need identifies such a step. */
const isDisruptiveProcedureStep = ({ needs }: Candidate): boolean => needs?.includes(SEES_NODE_POOLS) ?? false;

/** Picks the `Serving` fields out of a cluster's row. */
export function servingOf({ servedRevision, servedDigest, servedTag, candidate, wait, disruption }: Serving): Serving {
  return { servedRevision, servedDigest, servedTag, candidate, wait, disruption };
}

/** Makes the decisions of one transaction, with one time, one set of rules and one count of the free slots. */
export class Gate {
  readonly now: string;
  /** An agent that was last heard before this is silent. */
  readonly heardSince: string;
  readonly rules: FleetRules;
  readonly limits: DisruptionLimits;
  /** Remembers `clockWait` by policies and window, which many clusters share. */
  readonly #clockWaits = new Map<string, Wait | undefined>();

  constructor(rules: FleetRules, limits: DisruptionLimits, now: Date) {
    this.now = now.toISOString();
    this.heardSince = secondsAfter(this.now, -rules.silentAfterSeconds);
    // An outage counts even before a heartbeat has recorded it.
    this.rules = { ...rules, uptime: rules.uptime && heartbeat(rules.uptime, now, 0) };
    this.limits = limits;
  }

  /**
   * Returns the first reason why the candidate cannot be served. A new reason for waiting is one more case here. For a
   * rollout's move, the default limit counts as having at least `minDefaultSlots`.
   */
  waitOf(cluster: FleetCluster, candidate: Candidate, minDefaultSlots?: number): Wait | undefined {
    if (cluster.hold) return emergencyWait(cluster.hold);
    if (cluster.lostEtag) return LOST_BUNDLE_WAIT;
    if (candidate.observes) return agentWait(cluster, candidate);
    if (candidate.paused) return { held: 'paused', message: 'It is paused', endsBy: 'person' };
    const ofProcedure = isDisruptiveProcedureStep(candidate) ? this.rolloutOfProcedure(cluster) : undefined;
    if (ofProcedure?.state === 'paused') {
      const message = `Its next step waits while rollout ${ofProcedure.id} is paused`;
      return { held: 'wave', message, endsBy: 'person' };
    }
    const unready = restoreWait(cluster, candidate) ?? agentWait(cluster, candidate);
    if (unready || candidate.inPlace) return unready;

    // A freeze delays any change. A disruptive one also waits for a busy cluster, its window and a free slot.
    const labels = [cluster.labels, candidate.formerLabels];
    const disrupts = disruptsNodes(candidate.effect);
    const window = disrupts && !candidate.atOnce ? candidate.window : undefined;
    const byClock = this.#clockWait(candidate.urgent || ofProcedure?.urgent ? [] : labels, window);
    if (byClock?.held === 'freeze' || !disrupts) return byClock;
    const busy = busyWait(cluster.busy, candidate.mayFix);
    if (busy || candidate.atOnce) return busy;
    return byClock ?? this.limits.waitOf(cluster, labels, isSilent(cluster, this.heardSince), minDefaultSlots);
  }

  /**
   * Returns why the agent may not start a disruption that has no slot yet, such as a repair of drift. `overrides` are
   * the admin's, from the revision that it applies. The agent keeps to `window` by itself, so here the window only says
   * how long a freeze delays the work.
   */
  permitWait(
    cluster: FleetCluster,
    window: MaintenanceWindow | undefined,
    overrides: Pick<BundleSettings, 'urgent' | 'atOnce'> = {},
  ): Wait | undefined {
    const labels = [cluster.labels];
    const byClock = this.#clockWait(overrides.urgent ? [] : labels, overrides.atOnce ? undefined : window);
    if (byClock?.held === 'freeze') return byClock;
    return busyWait(cluster.busy, true) ?? (overrides.atOnce ? undefined : this.limits.waitOf(cluster, labels, false));
  }

  /** Everything that a disruptive repair will wait for, in the hub and then in the agent. */
  repairWait(cluster: FleetCluster, window: MaintenanceWindow | undefined): Wait | undefined {
    return this.permitWait(cluster, window) ?? this.#clockWait([cluster.labels], window);
  }

  /** The wait of a revision that is already served. Freezes no longer apply to it. */
  windowWait(window: MaintenanceWindow | undefined): Wait | undefined {
    return this.#clockWait([], window);
  }

  /** The freezes are those of the policies that select any of `labels`. */
  #clockWait(labels: readonly Labels[], window: MaintenanceWindow | undefined): Wait | undefined {
    const policies = this.rules.policies.filter((policy) => policy.freezes?.length && applies(policy, labels));
    const key = JSON.stringify([policies.map(({ name }) => name), window]);
    if (!this.#clockWaits.has(key)) this.#clockWaits.set(key, clockWait(policies, window, this.now));
    return this.#clockWaits.get(key);
  }

  /** The rollout that started the cluster's procedure, or that superseded it, unless it has completed. */
  rolloutOfProcedure({ procedure }: FleetCluster): StoredRollout | undefined {
    const id = procedure?.rollout;
    return id === undefined ? undefined : this.rules.rollouts.find((rollout) => includesRollout(rollout, id));
  }

  /** Serves the cluster's newest revision without any check. The cluster takes a slot if it reboots. */
  markServed(cluster: FleetCluster, candidate: Candidate): Serving {
    const served = { servedRevision: cluster.revision, servedDigest: cluster.digest, servedTag: candidate.tag };
    const disruption = this.#disruptionAfter(cluster, candidate);
    if (disruptsNodes(candidate.effect) && disruption && !candidate.observes && !candidate.inPlace) {
      this.limits.take({ ...cluster, disruption }, disruption.labels);
    }
    return { ...served, candidate: null, wait: null, disruption };
  }

  /** Serves the cluster's candidate, or says why that waits. */
  serveOrWait(cluster: FleetCluster, candidate: Candidate): Serving {
    const wait = this.waitOf(cluster, candidate);
    return wait ? { ...servingOf(cluster), candidate, wait } : this.markServed(cluster, candidate);
  }

  #disruptionAfter({ labels, revision, disruption }: FleetCluster, candidate: Candidate): ActiveDisruption | null {
    if (candidate.observes) return disruption && { ...disruption, calledOffBy: revision };
    if (candidate.effect === 'none' || candidate.inPlace) return disruption;
    const since = this.now;
    if (!disruptsNodes(candidate.effect)) return { reboots: false, labels: [], ...disruption, revision, since };
    const all = [labels, candidate.formerLabels, ...(disruption?.labels ?? [])];
    const distinct = [...new Map(all.map((each) => [JSON.stringify(each), each])).values()];
    const window = candidate.atOnce ? undefined : candidate.window;
    return { revision, since, reboots: true, window, labels: distinct, mayFix: candidate.mayFix };
  }
}

/**
 * Whether the agent would disrupt its nodes. `kept` is the permit's name for the drifted objects that it must leave
 * alone. A new revision is written whole or not at all.
 */
export function wouldDisrupt(request: PermitRequest, kept: readonly string[]): boolean {
  if (kept.length > 0 && request.revision > request.appliedRevision) return false;
  return request.disrupts || request.repairs.some(({ object, disrupts }) => disrupts && !kept.includes(object));
}

const toldToWait = ({ held, message, endsBy, until }: Wait): Permit => ({ wait: { held, message, endsBy, until } });

/**
 * Answers an agent's request for a permit. `kept` are the objects whose drift it must not repair, and `delivery` is
 * from the revision that it asks about. The result has a `disruption` to store where the cluster takes a slot.
 */
export function decidePermit(
  stored: FleetCluster,
  request: PermitRequest,
  { kept, delivery }: { kept: string[]; delivery: BundleSettings | undefined },
  gate: Gate,
): { permit: Permit; disruption?: ActiveDisruption } {
  if (stored.hold) return { permit: toldToWait(emergencyWait(stored.hold)) };
  if (!wouldDisrupt(request, kept)) return { permit: { kept } };
  const cluster = { ...stored, busy: request.busy ?? null };
  // The cluster may have stopped being busy since its last report, which frees its slot.
  if (!needsSlot(cluster)) gate.limits.free(cluster.name);
  const { disruption: earlier, labels } = cluster;
  // A revision that was served as a disruption has passed the freezes and the limits already.
  const isNew = request.revision > request.appliedRevision;
  const isCounted = isNew && earlier?.reboots && !earlier.permittedAt && earlier.revision > request.appliedRevision;
  const wait = isCounted
    ? busyWait(cluster.busy, earlier.mayFix)
    : gate.permitWait(cluster, delivery?.maintenanceWindow, isNew ? delivery : undefined);
  if (wait) return { permit: { kept, ...toldToWait(wait) } };
  const permit = { kept, grantedAt: gate.now };
  if (isCounted) return { permit };
  const revision = Math.max(request.revision, earlier?.revision ?? 0);
  const counted = earlier?.reboots ? earlier.labels : [labels];
  return { permit, disruption: { revision, since: gate.now, reboots: true, permittedAt: gate.now, labels: counted } };
}
