// Predicts what the operator would refuse. The hub and the CLI call `reviewNetwork` for every write, and the agent
// calls it again, through `checkAgainstLive`, just before it applies a revision.

import type { ClusterDocument, Observed } from '../../cluster/document.ts';
import { bounded, demote, type Finding, type Findings, joinFindings, memberOf } from '../../findings/finding.ts';
import { listAt, textAt } from '../../json/value.ts';
import { platformOf } from '../../platforms/traits.ts';
import { targetOf } from '../../releases/releases.ts';
import { withLiveTarget } from '../../releases/reported.ts';
import {
  checkChange,
  checkMigrationBypass,
  checkMigrationTargets,
  checkNodePorts,
  MTU_MIGRATION_PATH,
} from './check-change.ts';
import { checkOperator, sdnWarnings } from './check-operator.ts';
import { checkConfig, checkRanges } from './check-ranges.ts';
import {
  contradictions,
  layOver,
  type MergedNetworks,
  mergeNetworks,
  mergeWarnings,
  type NetworkParts,
} from './merge.ts';
import { finding } from './rules.ts';
import { CONFIG_PATH, hasSdn, migrationOf, type NetworkEnvironment, OPERATOR_PATH } from './spec.ts';
import { readSpecLike, type SpecTransition, transitionOf } from './transition.ts';

interface Review extends NetworkEnvironment {
  wanted: MergedNetworks;
  transition: SpecTransition | undefined;
}

const ALREADY_REFUSED = 'The cluster has this fault already, in a value that the document does not set.';
const KEPT_VALUE =
  'This involves a value that the document leaves out and the cluster keeps: set it in the document, or remove it from the cluster.';

/** Runs the rules of the operator layer and the change layer. A fault that the write did not cause only warns. */
export function reviewNetwork(review: Review): Findings {
  const { wanted, transition, target } = review;
  const always = joinFindings(
    wanted.config ? checkConfig(wanted.spec, review) : {},
    { errors: transition?.config ? checkNodePorts(transition.config.present, transition.config.next) : [] },
    { warnings: [...mergeWarnings(wanted), ...sdnWarnings(wanted.spec, target)] },
    checkCopiedFields(review),
  );
  const whileManaged = joinFindings(operatorLayer(review), changeLayer(review));
  if (wanted.spec.raw.managementState !== 'Unmanaged') return joinFindings(always, whileManaged);

  const ofConfig = memberOf(wanted.config ? checkRanges(wanted.spec, target) : []);
  const message = 'The operator neither checks nor applies an Unmanaged spec. Set Managed for it to take effect.';
  return joinFindings(
    always,
    { warnings: [finding('merge-unmanaged', `${OPERATOR_PATH}.managementState`, message)] },
    demote(whileManaged, (error) => !ofConfig(error), 'The operator will refuse this once it is Managed again.'),
  );
}

function operatorLayer({ wanted, transition, target }: Review): Findings {
  const errors = checkOperator(transition?.next ?? wanted.spec, target);
  if (!transition || errors.length === 0) return { errors, warnings: [] };
  const isOwn = memberOf(checkOperator(wanted.spec, target));
  const wasThere = memberOf(checkOperator(transition.present, target));
  const sorted = demote({ errors, warnings: [] }, (error) => wasThere(error) && !isOwn(error), ALREADY_REFUSED);
  const explain = (error: Finding): Finding =>
    isOwn(error) || !wanted.config ? error : { ...error, message: `${error.message} ${KEPT_VALUE}` };
  return { ...sorted, errors: sorted.errors.map(explain) };
}

function changeLayer({ wanted, transition, ...environment }: Review): Findings {
  if (!transition) {
    // The operator checks a migration only against an earlier spec. A running cluster has one, so these are warnings.
    const { ovn, sdn } = wanted.spec;
    return {
      errors: [],
      warnings: ovn || (sdn && hasSdn(environment.target)) ? checkMigrationTargets(wanted.spec) : [],
    };
  }
  const { applied, present, next } = transition;
  const findings = checkChange(applied, next, environment);
  if (!transition.isLive || findings.errors.length === 0) return findings;
  const ownChange = readSpecLike(layOver(applied.raw, wanted.spec.raw), wanted);
  const isOwn = memberOf(checkChange(applied, ownChange, environment).errors);
  const wasThere = memberOf(checkChange(applied, present, environment).errors);
  return demote(findings, (error) => wasThere(error) && !isOwn(error), ALREADY_REFUSED);
}

/** For a document without `network`, where the live cluster Network decides the copied fields. */
function checkCopiedFields({ wanted: { config, spec }, transition }: Review): Partial<Findings> {
  if (config) return {};
  if (transition?.isLive && transition.config) {
    const errors = contradictions(spec, transition.present).map(({ path, own, copied }) => {
      const message = `The operator would replace ${own} with ${copied} from the cluster Network. Set it in ${CONFIG_PATH} instead.`;
      return finding('change-copied-field', path, message);
    });
    return { errors };
  }
  const stated = [spec.pods && spec.podsPath, spec.services && spec.servicesPath, spec.type && spec.typePath];
  const message = `The operator overwrites this field with the cluster Network's value. Set it in ${CONFIG_PATH} instead.`;
  return { warnings: stated.flatMap((path) => (path ? finding('merge-flow', path, message) : [])) };
}

/**
 * Returns the errors that applying `wanted` would cause in the cluster as it is now. `applied` is what the agent
 * applied last, which tells the agent's own migration from one that someone else started.
 */
export function checkAgainstLive(
  wanted: NetworkParts & Pick<ClusterDocument, 'waive' | 'release'>,
  live: Observed,
  applied?: NetworkParts,
): Finding[] {
  const target = targetOf(withLiveTarget({ release: live?.release ? undefined : wanted?.release }, live));
  const merged = mergeNetworks(wanted, target);
  if (!merged) return [];
  const transition = transitionOf(merged, { live, revisions: applied ? [applied] : [] }, target);
  const fromLive = transition?.isLive ? transition : undefined;
  const platform = platformOf(live?.infrastructure);
  const { errors } = reviewNetwork({ wanted: merged, transition: fromLive, target, platform });
  const startsMigration = migrationOf(wanted) && !migrationOf(live);
  if (startsMigration && isHosted(live?.infrastructure?.status)) errors.push(hostedMigration());
  const waived = listAt(wanted, 'waive')?.includes('hazard-migration-bypass');
  return bounded([...errors, ...(fromLive && !waived ? checkMigrationBypass(fromLive.applied, fromLive.next) : [])]);
}

/**
 * Returns the errors of going back to `applied` after someone else's edit. If the operator accepts that edit, it counts
 * as applied, even before the operator has recorded it. If the operator refuses it, nothing has changed.
 */
export function checkUndo(applied: Parameters<typeof checkAgainstLive>[0], live: Observed): Finding[] {
  const { network, operatorNetwork, appliedOperatorNetwork: record, ...rest } = live;
  const before = { ...rest, ...applied, appliedOperatorNetwork: record };
  const refused = checkAgainstLive({ network, operatorNetwork, release: applied.release }, before).length > 0;
  const running = refused ? before : { ...live, appliedOperatorNetwork: undefined };
  return checkAgainstLive(applied, running, applied).filter(({ layer }) => layer !== 'operator');
}

export const isHosted = (infrastructureStatus: unknown): boolean =>
  textAt(infrastructureStatus, 'controlPlaneTopology') === 'External';

export function hostedMigration(): Finding {
  const message =
    "A migration of the MTU needs the machine config operator to reboot the nodes. A hosted cluster has none, so it would never end. Keep the cluster's MTU, or make a new HostedCluster with the one that you want.";
  return finding('hosted-migration', MTU_MIGRATION_PATH, message);
}
