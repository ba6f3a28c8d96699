// The one place that says whether a revision may be served now, whichever path made it, and whether an agent may disrupt
// its nodes now.
import type { Labels } from '../cluster/document.ts';
import type { MaintenanceWindow } from '../cluster/window.ts';
import { describeNeed, hasFeature, SEES_POOLS } from '../kinds/agent-support.ts';
import { TAKES_OBJECTS } from '../kinds/grants.ts';
import { disruptsNodes } from '../model/constants.ts';
import type { Permit, PermitRequest } from '../model/permit.ts';
import type { EmergencyHold, NamedPolicy } from '../model/policies.ts';
import { applies } from '../policies/selection.ts';
import { includesRollout, type StoredRollout } from '../profiles/catalog.ts';
import { clockWait, heartbeat, secondsAfter } from './clock.ts';
import { busyWait } from './conditions.ts';
import { type DisruptionLimits, needsPlace } from './limits.ts';
import { isMisjudged, isSilent } from './reports.ts';
import type { Delivery } from './snapshot.ts';
import type { Candidate, Disruption, FleetCluster, Serving, Uptime, Wait } from './state.ts';

/** What holds for the whole fleet while a decision is made. */
export interface Rules {
  policies: readonly NamedPolicy[];
  /** The unsettled ones. */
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

/** An agent that has never reported gets the benefit of the doubt, but no migration that nobody would see through. */
function agentWait({ features }: FleetCluster, { needs = [] }: Candidate): Wait | undefined {
  const lacking = needs.find((feature) => (features ? !hasFeature(features, feature) : feature === SEES_POOLS));
  if (!lacking) return undefined;
  const able = lacking === SEES_POOLS ? 'reports the machine config pools' : `can apply ${describeNeed(lacking)}`;
  // An agent that knows objects is current, and lacks only permissions.
  const how = features?.includes(TAKES_OBJECTS) ? 'again' : 'with a current image';
  const message = `It waits for an agent that ${able}. Run \`fleetconf enroll\` ${how}, and apply the manifest`;
  const unlessHosted =
    lacking === SEES_POOLS ? '. A hosted cluster has none and cannot migrate, so take the edit back' : '';
  return { held: 'agent-outdated', message: message + unlessHosted, endsBy: 'person', needs };
}

/** A backup does not know what the cluster has applied since, so a step that looks harmless may reboot it. */
function restoreWait(cluster: FleetCluster, candidate: Candidate): Wait | undefined {
  if (cluster.awaitsReport) {
    const message = 'It waits for its first report since the hub was restored. If it has no agent, unhold it';
    return { held: 'restore', message, endsBy: 'person' };
  }
  if (!isMisjudged(cluster, candidate)) return undefined;
  const message =
    'It runs a revision that a restore has lost, and this one was checked against the backup. Apply the cluster again';
  return { held: 'restore', message, endsBy: 'person' };
}

export function servingOf({ servedRevision, servedDigest, servedTag, candidate, wait, disruption }: Serving): Serving {
  return { servedRevision, servedDigest, servedTag, candidate, wait, disruption };
}

/** The clock, the rules and the free places of one decision. */
export class Gate {
  readonly now: string;
  /** An agent that was last heard before this is silent. */
  readonly heardSince: string;
  readonly rules: Rules;
  readonly limits: DisruptionLimits;
  /** By policies and window, which many clusters share. */
  readonly #clockWaits = new Map<string, Wait | undefined>();

  constructor(rules: Rules, limits: DisruptionLimits, now: Date) {
    this.now = now.toISOString();
    this.heardSince = secondsAfter(this.now, -rules.silentAfterSeconds);
    // An outage counts even before a heartbeat has recorded it.
    this.rules = { ...rules, uptime: rules.uptime && heartbeat(rules.uptime, now, 0) };
    this.limits = limits;
  }

  /**
   * The first thing that holds the candidate back. A new sort of hold is one more case here. `waveLimit` is what a
   * rollout's wave allows in place of the default limit.
   */
  waitOf(cluster: FleetCluster, candidate: Candidate, waveLimit?: number): Wait | undefined {
    if (cluster.hold) return emergencyWait(cluster.hold);
    if (cluster.lostEtag) return LOST_BUNDLE_WAIT;
    if (candidate.observes) return agentWait(cluster, candidate);
    if (candidate.paused) return { held: 'paused', message: 'It is paused', endsBy: 'person' };
    const ofProcedure = candidate.needs?.includes(SEES_POOLS) ? this.rolloutOfProcedure(cluster) : undefined;
    if (ofProcedure?.state === 'paused') {
      const message = `Its next step waits while rollout ${ofProcedure.id} is paused`;
      return { held: 'wave', message, endsBy: 'person' };
    }
    const unready = restoreWait(cluster, candidate) ?? agentWait(cluster, candidate);
    if (unready || candidate.inPlace) return unready;

    const labels = [cluster.labels, candidate.formerLabels];
    const disrupts = disruptsNodes(candidate.effect);
    const window = disrupts && !candidate.atOnce ? candidate.window : undefined;
    const byClock = this.#clockWait(candidate.urgent || ofProcedure?.urgent ? [] : labels, window);
    if (byClock?.held === 'freeze' || !disrupts) return byClock;
    const busy = busyWait(cluster.busy, candidate.mayFix);
    if (busy || candidate.atOnce) return busy;
    return byClock ?? this.limits.waitOf(cluster, labels, isSilent(cluster, this.heardSince), waveLimit);
  }

  /**
   * What holds back a disruption that no served revision was counted for, such as a repair. `passes` are those of the
   * revision that the agent applies with it. The agent itself keeps to its `window`, which here only prolongs a freeze.
   */
  permitWait(
    cluster: FleetCluster,
    window: MaintenanceWindow | undefined,
    passes: Pick<Delivery, 'urgent' | 'atOnce'> = {},
  ): Wait | undefined {
    const labels = [cluster.labels];
    const byClock = this.#clockWait(passes.urgent ? [] : labels, passes.atOnce ? undefined : window);
    if (byClock?.held === 'freeze') return byClock;
    return busyWait(cluster.busy, true) ?? (passes.atOnce ? undefined : this.limits.waitOf(cluster, labels, false));
  }

  /** All that a disruptive repair will wait for, in the hub and in the agent. */
  repairWait(cluster: FleetCluster, window: MaintenanceWindow | undefined): Wait | undefined {
    return this.permitWait(cluster, window) ?? this.#clockWait([cluster.labels], window);
  }

  /** For a revision that has been served, which no freeze recalls. */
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

  /** The unsettled rollout that answers for the cluster's procedure. */
  rolloutOfProcedure({ procedure }: FleetCluster): StoredRollout | undefined {
    const id = procedure?.rollout;
    return id === undefined ? undefined : this.rules.rollouts.find((rollout) => includesRollout(rollout, id));
  }

  /** Serves the cluster's newest revision, which takes a place if it reboots. */
  admit(cluster: FleetCluster, candidate: Candidate): Serving {
    const served = { servedRevision: cluster.revision, servedDigest: cluster.digest, servedTag: candidate.tag };
    const disruption = this.#disruptionAfter(cluster, candidate);
    if (disruptsNodes(candidate.effect) && disruption && !candidate.observes && !candidate.inPlace) {
      this.limits.take({ ...cluster, disruption }, disruption.labels);
    }
    return { ...served, candidate: null, wait: null, disruption };
  }

  /** Serves the cluster's candidate, or says why that waits. */
  serve(cluster: FleetCluster, candidate: Candidate, waveLimit?: number): Serving {
    const wait = this.waitOf(cluster, candidate, waveLimit);
    return wait ? { ...servingOf(cluster), candidate, wait } : this.admit(cluster, candidate);
  }

  #disruptionAfter({ labels, revision, disruption }: FleetCluster, candidate: Candidate): Serving['disruption'] {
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

/** Whether what is left to write disrupts the nodes. A new revision is written whole or not at all. */
export function wouldDisrupt(request: PermitRequest, kept: readonly string[]): boolean {
  if (kept.length > 0 && request.revision > request.appliedRevision) return false;
  return request.disrupts || request.repairs.some(({ object, disrupts }) => disrupts && !kept.includes(object));
}

const refusal = ({ held, message, endsBy, until }: Wait): Permit => ({ wait: { held, message, endsBy, until } });

/** `delivery` is that of the revision which the agent asks about. `disruption` is set where the cluster takes a place. */
export function decidePermit(
  stored: FleetCluster,
  request: PermitRequest,
  { kept, delivery }: { kept: string[]; delivery: Delivery | undefined },
  gate: Gate,
): { permit: Permit; disruption?: Disruption } {
  if (stored.hold) return { permit: refusal(emergencyWait(stored.hold)) };
  if (!wouldDisrupt(request, kept)) return { permit: { kept } };
  const cluster = { ...stored, busy: request.busy ?? null };
  // The other work may have ended since the last report, and then so has the place that it took.
  if (!needsPlace(cluster)) gate.limits.free(cluster.name);
  const { disruption: earlier, labels } = cluster;
  // A revision that was served as a disruption has passed the freezes and the limits already.
  const isNew = request.revision > request.appliedRevision;
  const isCounted = isNew && earlier?.reboots && !earlier.permittedAt && earlier.revision > request.appliedRevision;
  const wait = isCounted
    ? busyWait(cluster.busy, earlier.mayFix)
    : gate.permitWait(cluster, delivery?.maintenanceWindow, isNew ? delivery : undefined);
  if (wait) return { permit: { kept, ...refusal(wait) } };
  const permit = { kept, grantedAt: gate.now };
  if (isCounted) return { permit };
  const revision = Math.max(request.revision, earlier?.revision ?? 0);
  return {
    permit,
    disruption: {
      revision,
      since: gate.now,
      reboots: true,
      permittedAt: gate.now,
      labels: earlier?.reboots ? earlier.labels : [labels],
    },
  };
}
