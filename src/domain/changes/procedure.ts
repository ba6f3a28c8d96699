// Whether a write reaches its cluster at once or by a procedure, and which step it is then at.
import { isDue, isLastStep, planOf } from '../delivery/procedure.ts';
import { isAhead } from '../delivery/reports.ts';
import { effectiveOf, type StoredCluster } from '../delivery/snapshot.ts';
import type { Procedure } from '../delivery/state.ts';
import type { Finding } from '../findings/finding.ts';
import { fleetFinding } from '../findings/fleet-rules.ts';
import { listAt } from '../json/value.ts';
import { migrationOf } from '../kinds/network/mtu.ts';
import { reason } from '../kinds/reasons.ts';
import type { Impact } from '../model/verdict.ts';
import type { Composition } from '../profiles/compose.ts';
import { type Baseline, type DocumentPlan, planDocument } from './document.ts';
import { documentAt, hostsOf, leadsTo, migrationFor, type Origin, planMigration, withIpsec } from './mtu-steps.ts';

export interface NextStep {
  /** What was written. */
  end: Composition;
  /** What the cluster gets now. */
  step: Composition;
  procedure: Procedure | null;
  /** This write starts the procedure. */
  starts?: boolean;
}

const endOf = ({ layered, own }: Composition): unknown => layered ?? own;
const allows = (document: unknown): boolean => listAt(document, 'procedures')?.includes('mtu') ?? false;

export const direct = (end: Composition): NextStep => ({ end, step: end, procedure: null });
const refused = (end: Composition, error: Finding): NextStep => direct({ ...end, errors: [error] });

function following(procedure: Procedure, end: Composition, present: unknown): NextStep {
  const step = isLastStep(procedure) ? end : { ...end, layered: documentAt(procedure, endOf(end), present) };
  return { end, step, procedure };
}

function starting(end: Composition, origin: Origin, revision: number): NextStep {
  const procedure = planMigration(endOf(end), origin, revision);
  if (procedure !== 'hosts-unknown')
    return procedure ? { ...following(procedure, end, origin.served), starts: true } : direct(end);
  const message = "A migration of the MTU needs the hosts' MTU. State the one that they are to have, even if it stays.";
  return refused(end, fleetFinding('procedure-hosts-mtu', 'hosts.mtu', message));
}

/** Offline, the previous document is all that is known of the cluster. */
export function nextStepFrom(previous: unknown, end: Composition): NextStep {
  if (!previous || end.errors.length > 0 || !allows(endOf(end)) || migrationOf(endOf(end))) return direct(end);
  return starting(end, { served: previous, hosts: hostsOf(previous), ownsMigration: true }, 0);
}

/** From the moment that an agent may apply the migration until its end is done, nodes may differ in their MTU. */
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

function advanced({ refusal, ...procedure }: Procedure, { row }: StoredCluster, revision: number): Procedure {
  const at = procedure.steps.findIndex((step, i) => i > procedure.at && step !== 'hosts');
  return { ...procedure, at, revision, since: row.healthySince };
}

/** `revision` is the number that the write would get. A document that states a migration itself takes over. */
export function nextStepOf(
  stored: StoredCluster,
  end: Composition,
  { revision, advances, goesBack }: { revision: number; advances?: boolean; goesBack?: boolean },
): NextStep {
  const { row, newest, served, observed } = stored;
  const document = endOf(end);
  const [isAllowed, wasAllowed] = [allows(document), allows(effectiveOf(newest))];
  const { procedure } = row;
  if (end.errors.length > 0 || !(isAllowed || wasAllowed || procedure) || migrationOf(document)) return direct(end);

  // What a restored hub remembers of the procedure is older than what the cluster reports.
  if (procedure && !isAhead(row)) {
    const [isSame, isWithdrawn] = [leadsTo(procedure, document), wasAllowed && !isAllowed];
    if (isSame && !isWithdrawn) {
      return following(
        advances && isDue(row) ? advanced(procedure, stored, revision) : procedure,
        end,
        effectiveOf(newest),
      );
    }
    if (isMigrating(stored) && !(isSame && isLastStep(procedure))) return refused(end, procedureInProgress(procedure));
  }
  if (!isAllowed && !(goesBack && wasAllowed)) return direct(end);
  const isUnmigrated = procedure && procedure.at < procedure.steps.indexOf('finish');
  const origin = {
    live: observed,
    served: effectiveOf(served),
    hosts: isUnmigrated ? procedure.hosts.from : hostsOf(effectiveOf(served)),
    ownsMigration: isAhead(row) || migrationOf(effectiveOf(served)) !== undefined,
  };
  return starting(end, origin, revision);
}

/** The write that starts a procedure answers for all its steps. */
export function impactOfNextStep({ procedure, starts }: NextStep, first: Impact): Impact {
  if (!procedure || !starts) return first;
  const plan = planOf(procedure);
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

/** A procedure starts only if its end state and its migration pass too. `after` is then the end state. */
export function planNextStep({ end, step, procedure, starts }: NextStep, baseline: Baseline): DocumentPlan {
  if (!procedure || !starts) return planDocument(step, baseline);
  const ahead = (layered: unknown): DocumentPlan => planDocument({ ...end, layered }, { ...baseline, force: true });
  const last = ahead(withIpsec(endOf(end), procedure, procedure.ipsec.to));
  if (!last.accepted) return { ...last, warnings: last.warnings.filter(({ layer }) => layer !== 'change') };
  const at = procedure.steps.indexOf('migrate');
  const { errors } = at > 0 ? ahead(documentAt({ ...procedure, at }, endOf(end), endOf(step))) : last;
  if (errors.length > 0) return { errors, warnings: [] };

  const first = planDocument(step, baseline);
  const later = last.warnings.filter(
    ({ layer, key }) => layer !== 'change' && !first.warnings.some((each) => each.key === key),
  );
  return { ...first, warnings: [...first.warnings, ...later], after: last.after };
}
