// Decides whether a write reaches its cluster in one revision or by a *procedure*: a series of revisions, each made
// once the cluster reports the one before as done. The only procedure is the migration of the MTU (mtu-steps.ts).

import { isLastStep, isNextStepDue, procedurePlanOf } from '../delivery/procedure.ts';
import { isAhead } from '../delivery/reports.ts';
import { effectiveOf, type StoredCluster } from '../delivery/snapshot.ts';
import type { Procedure } from '../delivery/state.ts';
import type { Finding } from '../findings/finding.ts';
import { fleetFinding } from '../findings/fleet-rules.ts';
import { listAt } from '../json/value.ts';
import { reason } from '../kinds/kind.ts';
import { migrationOf } from '../kinds/network/spec.ts';
import type { Impact } from '../model/verdict.ts';
import { type Composition, effectiveIn } from '../profiles/compose.ts';
import { type Baseline, type CheckedDocument, planDocument } from './document.ts';
import {
  documentAt,
  hostsMtuOf,
  leadsTo,
  type MigrationStart,
  migrationFor,
  planMigration,
  withIpsec,
} from './mtu-steps.ts';

export interface NextStep {
  /** The document that the write asks for. */
  end: Composition;
  /** The document that the cluster gets now. */
  step: Composition;
  procedure: Procedure | null;
  /** This write starts the procedure. */
  starts?: boolean;
}

const allowsMigration = (document: unknown): boolean => listAt(document, 'procedures')?.includes('mtu') ?? false;

export const withoutProcedure = (end: Composition): NextStep => ({ end, step: end, procedure: null });
const refusedStep = (end: Composition, error: Finding): NextStep => withoutProcedure({ ...end, errors: [error] });

function stepOfProcedure(procedure: Procedure, end: Composition, present: unknown): NextStep {
  const step = isLastStep(procedure) ? end : { ...end, layered: documentAt(procedure, effectiveIn(end), present) };
  return { end, step, procedure };
}

function startProcedure(end: Composition, origin: MigrationStart, revision: number): NextStep {
  const procedure = planMigration(effectiveIn(end), origin, revision);
  if (procedure !== 'hosts-unknown')
    return procedure ? { ...stepOfProcedure(procedure, end, origin.served), starts: true } : withoutProcedure(end);
  const message = "A migration of the MTU needs the hosts' MTU. State the one that they are to have, even if it stays.";
  return refusedStep(end, fleetFinding('procedure-hosts-mtu', 'hosts.mtu', message));
}

/** As `nextStepOf`, where the previous document is all that is known of the cluster. */
export function nextStepFrom(previous: unknown, end: Composition): NextStep {
  if (!previous || end.errors.length > 0 || !allowsMigration(effectiveIn(end)) || migrationOf(effectiveIn(end)))
    return withoutProcedure(end);
  return startProcedure(end, { served: previous, hosts: hostsMtuOf(previous), ownsMigration: true }, 0);
}

/** Whether the nodes may differ in their MTU, as they do from when an agent may apply the migration to its end. */
export function isMigrating({ row, served, applied, observed }: StoredCluster): boolean {
  const step = row.procedure?.steps[row.procedure.at];
  if (step !== 'migrate') return step === 'configure' || step === 'finish';
  const wasRefused = row.attemptedRevision === served.revision && row.health === 'degraded' && !migrationOf(observed);
  const enforced = [applied, wasRefused ? undefined : served].filter((each) => each?.delivery.mode === 'enforce');
  return enforced.some((each) => each && migrationOf(effectiveOf(each)));
}

function procedureInProgress(procedure: Procedure): Finding {
  const { plugin, mtu, hosts, ipsec } = procedure;
  const byHand = JSON.stringify({ mtu: migrationFor(procedure) });
  const message = `A migration of the MTU from ${mtu.from} to ${mtu.to} is under way. Until it is done, keep procedures, mtu ${mtu.to}, hosts.mtu ${hosts.to}${procedure.hostConfigs ? ' with its MachineConfigs' : ''} and IPsec ${ipsec.to}; going back is then another migration. To take over by hand, write migration: ${byHand}.`;
  return fleetFinding('procedure-under-way', `operatorNetwork.spec.defaultNetwork.${plugin}.mtu`, message);
}

/** Goes on to the next step that makes a revision. The step `hosts` makes none, since a person carries it out. */
function withNextStep({ refusal, ...procedure }: Procedure, { row }: StoredCluster, revision: number): Procedure {
  const at = procedure.steps.findIndex((step, i) => i > procedure.at && step !== 'hosts');
  return { ...procedure, at, revision, since: row.healthySince };
}

/**
 * Continues the cluster's procedure, starts one, or does without. `revision` is the number that the write would get. A
 * document that states a migration itself takes over from the hub.
 */
export function nextStepOf(
  stored: StoredCluster,
  end: Composition,
  { revision, advances, goesBack }: { revision: number; advances?: boolean; goesBack?: boolean },
): NextStep {
  const { row, newest, served, observed } = stored;
  const document = effectiveIn(end);
  const [isAllowed, wasAllowed] = [allowsMigration(document), allowsMigration(effectiveOf(newest))];
  const { procedure } = row;
  if (end.errors.length > 0 || !(isAllowed || wasAllowed || procedure) || migrationOf(document))
    return withoutProcedure(end);

  // If the cluster is ahead of a restored hub, the stored procedure is out of date and is planned anew.
  if (procedure && !isAhead(row)) {
    const [isSame, isWithdrawn] = [leadsTo(procedure, document), wasAllowed && !isAllowed];
    if (isSame && !isWithdrawn) {
      const current = advances && isNextStepDue(row) ? withNextStep(procedure, stored, revision) : procedure;
      return stepOfProcedure(current, end, effectiveOf(newest));
    }
    if (isMigrating(stored) && !(isSame && isLastStep(procedure)))
      return refusedStep(end, procedureInProgress(procedure));
  }
  if (!isAllowed && !(goesBack && wasAllowed)) return withoutProcedure(end);
  const isUnmigrated = procedure && procedure.at < procedure.steps.indexOf('finish');
  const origin = {
    live: observed,
    served: effectiveOf(served),
    hosts: isUnmigrated ? procedure.hosts.from : hostsMtuOf(effectiveOf(served)),
    ownsMigration: isAhead(row) || migrationOf(effectiveOf(served)) !== undefined,
  };
  return startProcedure(end, origin, revision);
}

/** The write that starts a procedure is shown with the impact of all its steps. `first` is that of the first step. */
export function impactOfNextStep({ procedure, starts }: NextStep, first: Impact): Impact {
  if (!procedure || !starts) return first;
  const plan = procedurePlanOf(procedure);
  const message = `The hub takes the MTU from ${procedure.mtu.from} to ${procedure.mtu.to} in ${plan.steps.length} steps, which reboot each node ${plan.reboots} times. Going back is another migration.`;
  const reasons = [reason('nodes-reboot', 'procedures', message, false), ...first.reasons];
  return {
    effect: 'nodes-reboot',
    reboot: true,
    reversible: false,
    whitespaceOnly: false,
    reasons,
    pools: first.pools,
    procedure: plan,
  };
}

/**
 * Plans the step's document. A procedure starts only if its end state and its migration step are valid too, and `after`
 * is then the end state.
 */
export function planNextStep({ end, step, procedure, starts }: NextStep, baseline: Baseline): CheckedDocument {
  if (!procedure || !starts) return planDocument(step, baseline);
  const planAhead = (layered: unknown): CheckedDocument =>
    planDocument({ ...end, layered }, { ...baseline, force: true });
  const last = planAhead(withIpsec(effectiveIn(end), procedure, procedure.ipsec.to));
  if (!last.accepted) return { ...last, warnings: last.warnings.filter(({ layer }) => layer !== 'change') };
  const at = procedure.steps.indexOf('migrate');
  const { errors } = at > 0 ? planAhead(documentAt({ ...procedure, at }, effectiveIn(end), effectiveIn(step))) : last;
  if (errors.length > 0) return { errors, warnings: [] };

  const first = planDocument(step, baseline);
  const later = last.warnings.filter(
    ({ layer, key }) => layer !== 'change' && !first.warnings.some((each) => each.key === key),
  );
  return { ...first, warnings: [...first.warnings, ...later], after: last.after };
}
