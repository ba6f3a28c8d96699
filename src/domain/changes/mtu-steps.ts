// Plans Red Hat's steps from the MTU that a cluster runs with to the one that its document states.
//
// An edit may also bring MachineConfigs that give the hosts their new MTU. These *host configs* must reach the nodes
// between the start of the migration and its end, so the steps before `configure` keep them as they were.

import type { KubeObject, Observed } from '../cluster/document.ts';
import { identityOf, objectsIn, withObjects } from '../cluster/object-list.ts';
import { isLastStep } from '../delivery/procedure.ts';
import type { Procedure, ProcedureStep } from '../delivery/state.ts';
import { primaryMtus } from '../hosts/layout.ts';
import { fieldsOf, integerAt, type JsonObject, mergePatch, objectAt, ownValue, sameJson } from '../json/value.ts';
import { mergeNetworks } from '../kinds/network/merge.ts';
import { ipsecMode, readSpec, runningMtu, type Spec, statedMtu, tunnelOverhead } from '../kinds/network/spec.ts';
import { transitionOf } from '../kinds/network/transition.ts';
import { hasReportedPools, indexed, nodeEntriesIn, nodePoolsIn } from '../kinds/objects/cluster-objects.ts';
import { declarationOf } from '../kinds/objects/known/index.ts';
import { machineConfig, setsMtu } from '../kinds/objects/known/machine-config.ts';
import { reachesPool } from '../nodes/config.ts';
import { targetOf } from '../releases/releases.ts';

type HostConfigs = Procedure['hostConfigs'];

const machineConfigsIn = (document: unknown): ReadonlyMap<string, KubeObject> =>
  indexed(objectsIn(document).filter((object) => declarationOf(object) === machineConfig));

/** The changed MachineConfigs that set the new MTU (true) or used to set one (false), by their identity. */
function hostConfigsOf(before: unknown, end: unknown, mtu: number): HostConfigs {
  const [had, wanted] = [machineConfigsIn(before), machineConfigsIn(end)];
  const entries = [...new Map([...had, ...wanted]).keys()].flatMap((identity) => {
    const [was, is] = [had.get(identity), wanted.get(identity)];
    const carries = is !== undefined && setsMtu(is, mtu);
    return !sameJson(was, is) && (carries || (was && setsMtu(was))) ? [[identity, carries]] : [];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** Whether every pool that has nodes gets a MachineConfig with this MTU, so that no person has to see to any host. */
function coversAllPools(end: unknown, mtu: number, live: Observed | undefined): boolean {
  const entries = nodeEntriesIn(indexed([...machineConfigsIn(end).values()].filter((each) => setsMtu(each, mtu))), {});
  const pools = nodePoolsIn(indexed([...(live?.nodeInputs ?? []), ...objectsIn(end)]), [], hasReportedPools(live));
  return pools.every(
    (pool) => ownValue(live?.pools, pool.name) === 0 || entries.some((entry) => reachesPool(entry, pool, pools)),
  );
}

/** Whether `end` still has every MachineConfig by which the procedure sets the hosts' MTU. */
function keepsHostConfigs({ hostConfigs = {}, hosts }: Procedure, end: unknown): boolean {
  const wanted = machineConfigsIn(end);
  return Object.entries(hostConfigs).every(([identity, carries]) => {
    const object = wanted.get(identity);
    return !carries || (object !== undefined && setsMtu(object, hosts.to));
  });
}

/** Gives `end` with the host configs as `present` has them. */
function withPresentHosts(end: unknown, present: unknown, hostConfigs: HostConfigs): unknown {
  if (!hostConfigs) return end;
  const isHeld = (object: KubeObject): boolean => Object.hasOwn(hostConfigs, identityOf(object));
  return withObjects(fieldsOf(end), [
    ...objectsIn(end).filter((each) => !isHeld(each)),
    ...objectsIn(present).filter(isHeld),
  ]);
}

/** What is known of the cluster before a migration. */
export interface MigrationStart {
  live?: Observed;
  /** The effective document that the cluster is served. */
  served: unknown;
  /** The MTU that its hosts have, where a document has said so. */
  hosts?: number;
  /** A migration that is under way in the cluster came from its documents, and not from someone else. */
  ownsMigration: boolean;
}

const specOf = (document: unknown): Spec => readSpec(objectAt(document, 'operatorNetwork', 'spec') ?? {});
const statedIpsec = (spec: Spec): string | undefined => objectAt(spec.ovn, 'ipsecConfig') && ipsecMode(spec);
const inSpec = (spec: JsonObject): JsonObject => ({ operatorNetwork: { spec } });

export const hostsMtuOf = (document: unknown): number | undefined => integerAt(document, 'hosts', 'mtu');
export const withoutMigration = (document: unknown): unknown => mergePatch(document, inSpec({ migration: null }));

export function migrationFor({ mtu, hosts }: Procedure): JsonObject {
  return { network: { from: mtu.from, to: mtu.to }, machine: { to: hosts.to } };
}

/** The IPsec mode before and after. A mode that is no longer stated returns to the cluster's original one. */
function ipsecChange(end: Spec, running: Spec, { live, served }: MigrationStart): Procedure['ipsec'] {
  const [from, stated] = [ipsecMode(running), statedIpsec(end)];
  const unstated = statedIpsec(specOf(served)) ? ipsecMode(specOf(live?.original)) : from;
  return { from, to: stated ?? unstated, stated };
}

/** The MTU must leave room for IPsec's 46 bytes whenever IPsec is on, so it is switched off first and on last. */
function stepsFor(onHosts: ProcedureStep[], ipsec: Procedure['ipsec']): ProcedureStep[] {
  const migration: ProcedureStep[] = ['migrate', ...onHosts, 'finish'];
  if (ipsec.from === ipsec.to) return migration;
  return ipsec.from === 'Full' ? ['ipsec', ...migration] : [...migration, 'ipsec'];
}

/** Undefined where the MTU stays, or where no procedure leads to it. The rules of a plain write then apply. */
export function planMigration(
  end: unknown,
  origin: MigrationStart,
  revision: number,
): Procedure | 'hosts-unknown' | undefined {
  const target = targetOf(end);
  const wanted = mergeNetworks(end, target);
  const running = wanted && transitionOf(wanted, { live: origin.live, revisions: [origin.served] }, target)?.applied;
  if (!wanted || !running) return undefined;
  const to = statedMtu(wanted.spec);
  const begun = integerAt(running.migration, 'mtu', 'network', 'from');
  if (begun !== undefined && !(origin.ownsMigration && runningMtu(running) === to)) return undefined;
  const from = begun ?? runningMtu(running);
  if (from === undefined || to === undefined || from === to) return undefined;

  // Once a migration has begun, a document states the MTU that the hosts are to have, not the one that they have.
  const known = begun === undefined ? origin.hosts : undefined;
  const reported = begun === undefined ? primaryMtus(origin.live).map(({ mtu }) => mtu) : [];
  const hostsTo = hostsMtuOf(end) ?? (reported.every((mtu) => mtu === known) ? known : undefined);
  if (hostsTo === undefined) return 'hosts-unknown';
  // One node that lacks the MTU is enough to need the step on the hosts, whatever a document has said.
  const lacking = reported.find((mtu) => mtu !== hostsTo);
  const hosts = { from: lacking ?? known ?? from + tunnelOverhead(running), to: hostsTo };
  const ipsec = ipsecChange(wanted.spec, running, origin);
  const plugin = wanted.spec.ovn ? 'ovnKubernetesConfig' : 'openshiftSDNConfig';
  const hostConfigs = hosts.from === hosts.to ? undefined : hostConfigsOf(origin.served, end, hosts.to);
  const needsPerson = hosts.from !== hosts.to && !(hostConfigs && coversAllPools(end, hosts.to, origin.live));
  const steps = stepsFor(
    [...(hostConfigs ? (['configure'] as const) : []), ...(needsPerson ? (['hosts'] as const) : [])],
    ipsec,
  );
  return {
    type: 'mtu',
    plugin,
    mtu: { from, to },
    hosts,
    hostConfigs,
    ipsec,
    steps,
    at: 0,
    firstRevision: revision,
    revision,
  };
}

/** Whether the procedure still ends in what the document `end` asks for. */
export function leadsTo(procedure: Procedure, end: unknown): boolean {
  const { plugin, mtu, hosts, ipsec } = procedure;
  const spec = specOf(end);
  return (
    integerAt(spec.raw, 'defaultNetwork', plugin, 'mtu') === mtu.to &&
    (hostsMtuOf(end) ?? hosts.to) === hosts.to &&
    keepsHostConfigs(procedure, end) &&
    [ipsec.stated, ipsec.to].includes(statedIpsec(spec))
  );
}

export function withIpsec(document: unknown, { ipsec }: Procedure, mode: string): unknown {
  if (ipsec.from === ipsec.to || statedIpsec(specOf(document)) === mode) return document;
  const setting = (ipsecConfig: unknown): JsonObject =>
    inSpec({ defaultNetwork: { ovnKubernetesConfig: { ipsecConfig } } });
  return mergePatch(mergePatch(document, setting(null)), setting({ mode }));
}

/** The document of the procedure's present step: the end state, less what later steps bring. */
export function documentAt(procedure: Procedure, end: unknown, present: unknown): unknown {
  if (isLastStep(procedure)) return end;
  const { plugin, mtu, hosts, ipsec, steps, at } = procedure;
  const onHosts = at < steps.indexOf('configure') ? withPresentHosts(end, present, procedure.hostConfigs) : end;
  const document = withIpsec(onHosts, procedure, steps.indexOf('ipsec') <= at ? ipsec.to : ipsec.from);
  if (steps[at] === 'finish') return document;
  const defaultNetwork = { [plugin]: { mtu: mtu.from } };
  if (steps[at] === 'ipsec') return mergePatch(document, { ...inSpec({ defaultNetwork }), hosts: { mtu: hosts.from } });
  return mergePatch(document, inSpec({ defaultNetwork, migration: { mtu: migrationFor(procedure) } }));
}
