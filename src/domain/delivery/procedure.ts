// A cluster's progress through its procedure, an MTU migration. Each step is one revision, which the hub writes once
// the cluster has reported the previous step done.
import { SEES_NODE_POOLS } from '../kinds/grants.ts';
import type { ProcedurePlan, ProcedureStatus } from '../model/verdict.ts';
import { isFailing } from './conditions.ts';
import type { FleetCluster, Procedure, ProcedureStep, Reported } from './state.ts';

function describeStep(procedure: Procedure, step: ProcedureStep | undefined): string {
  const { mtu, hosts, ipsec } = procedure;
  if (step === 'migrate') return `Start the migration of the MTU from ${mtu.from} to ${mtu.to}. Every node reboots.`;
  if (step === 'configure') return `Apply the MachineConfigs for the hosts' MTU of ${hosts.to}. Their nodes reboot.`;
  if (step === 'hosts') return `You give the hosts an MTU of ${hosts.to}, and confirm it with \`fleetconf continue\`.`;
  if (step === 'finish')
    return `End the migration, with the MTU at ${mtu.to} on hosts with ${hosts.to}. Every node reboots.`;
  return `Take IPsec from ${ipsec.from} to ${ipsec.to}. ${reboots(procedure, step) ? 'Every node reboots' : 'The network pods restart'}.`;
}

function reboots({ ipsec }: Procedure, step: ProcedureStep | undefined): boolean {
  return step === 'ipsec' ? [ipsec.from, ipsec.to].includes('Disabled') : step !== 'hosts';
}

export function procedurePlanOf(procedure: Procedure): ProcedurePlan {
  const { type, steps } = procedure;
  return {
    type,
    steps: steps.map((step) => describeStep(procedure, step)),
    reboots: steps.filter((step) => reboots(procedure, step)).length,
  };
}

export const isLastStep = ({ steps, at }: Procedure): boolean => at === steps.length - 1;
const hostsAreNext = ({ steps, at, confirmed }: Procedure): boolean => steps[at + 1] === 'hosts' && !confirmed;

/** What the cluster has yet to report of `revision`. A hosted cluster has no pools, and would look done too early. */
function unreported(cluster: Reported, revision: number): string | undefined {
  if (!cluster.features?.includes(SEES_NODE_POOLS)) return 'an agent that reports the machine config pools';
  if (cluster.suspended) return 'its agent to be resumed';
  if ((cluster.appliedRevision ?? 0) < revision) return `its agent to apply revision ${revision}`;
  if (isFailing(cluster.health)) return 'the cluster to be healthy';
  return cluster.healthySince === null ? 'every machine config pool to be done' : undefined;
}

/** What the present step waits for. Undefined once it is done. */
function unfinished(cluster: FleetCluster): string | undefined {
  const { hold, candidate, wait, revision, servedRevision, appliedRevision, awaitsReport } = cluster;
  if (hold) return 'the emergency hold to be lifted';
  if (candidate) return `revision ${revision} to be served (held: ${wait?.held})`;
  if ((appliedRevision ?? 0) > revision) return 'its document to be written again, as it is ahead of the hub';
  return awaitsReport ? 'its first report since the hub was restored' : unreported(cluster, servedRevision);
}

export function needsConfirmation(cluster: FleetCluster): boolean {
  return cluster.procedure ? hostsAreNext(cluster.procedure) && !unfinished(cluster) : false;
}

/** Whether the next step can be written now. A step that failed its checks is tried again after the next report. */
export function isNextStepDue(cluster: FleetCluster): boolean {
  const { procedure, reportedAt } = cluster;
  if (!procedure || isLastStep(procedure) || hostsAreNext(procedure) || unfinished(cluster)) return false;
  return procedure.refusal?.reportedAt !== reportedAt;
}

/** Returns null once the cluster has reported the last step done. */
export function procedureAfterReport({ procedure }: FleetCluster, reported: Reported): Procedure | null {
  return procedure && !(isLastStep(procedure) && !unreported(reported, procedure.revision)) ? procedure : null;
}

export function procedureStatus(cluster: FleetCluster): ProcedureStatus | null {
  const { procedure } = cluster;
  if (!procedure) return null;
  const { type, steps, at, confirmed, refusal, hosts } = procedure;
  const asks = needsConfirmation(cluster);
  const shown = steps[at + 1] === 'hosts' && (asks || confirmed) ? at + 1 : at;
  const next = refusal ? `its next step to pass the checks. ${refusal.message}` : 'the hub to serve its next step';
  return {
    type,
    step: shown + 1,
    of: steps.length,
    description: describeStep(procedure, steps[shown]),
    waitingFor: unfinished(cluster) ?? (asks ? `confirmation that the hosts have an MTU of ${hosts.to}` : next),
    needsConfirmation: asks,
  };
}
