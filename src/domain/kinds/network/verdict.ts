import type { KubeObject, ReleaseAndGates } from '../../cluster/document.ts';
import { objectOf } from '../../cluster/kinds.ts';
import { OBSERVED } from '../../cluster/refs.ts';
import type { Finding } from '../../findings/finding.ts';
import { joinFindings, memberOf } from '../../findings/lists.ts';
import { objectAt } from '../../json/value.ts';
import { platformOf } from '../../platforms/facts.ts';
import type { CheckInput, CheckResult } from '../kind.ts';
import { capacityOf } from './capacity.ts';
import { withStaticDefaults } from './defaults.ts';
import { ipsecHeadroom, migrationBypass } from './hazard-steps.ts';
import { stateHazards } from './hazards.ts';
import { type Merged, mergeNetworks } from './merge.ts';
import { runningMtu } from './mtu.ts';
import { additionalNetworkWarnings, reportedMtuHazards } from './on-hosts.ts';
import { prerequisiteWarnings } from './prerequisites.ts';
import { reviewNetwork } from './review.ts';
import { readSpec, type Spec } from './spec.ts';
import { type History, transitionOf } from './step.ts';

/** Every layer after the schema, for the two Networks and the ranges around them. */
export function checkNetwork({
  document,
  target,
  live,
  applied,
  previous,
}: CheckInput): CheckResult<'operatorNetwork'> {
  const revisions = [applied, previous].filter((revision) => revision !== undefined);
  const history = { live, revisions };
  const platform = [document, live, ...revisions]
    .map((source) => platformOf(objectAt(source, 'infrastructure')))
    .find((name) => name !== undefined);
  const wanted = mergeNetworks(document, target);
  const transition = wanted && transitionOf(wanted, history, target);
  const next = transition?.next ?? wanted?.spec ?? readSpec({});

  const hazards = stateHazards(next, document, target, platform, live?.nodeCount);
  const ofReport = reportedMtuHazards(transition?.applied, next, document, live);
  // Where the hosts' MTU is known, or too small in any case, the state says all that the step could.
  const isRoomJudged =
    ofReport ||
    (document.hosts?.mtu && runningMtu(next)) ||
    hazards.errors.some(({ rule }) => rule === 'hazard-ipsec-mtu');
  const { errors, warnings } = joinFindings(
    wanted ? reviewNetwork({ wanted, transition, target, platform }) : {},
    hazards,
    ofReport ?? {},
    { warnings: additionalNetworkWarnings(document, live) },
    { warnings: wanted ? prerequisiteWarnings(next, [document, live], platform) : [] },
    transition ? { errors: migrationBypass(transition.applied, next) } : {},
    transition && !isRoomJudged ? ipsecHeadroom(transition.applied, next, platform) : {},
  );

  let isOld: ((hazard: Finding) => boolean) | undefined;
  return {
    errors,
    warnings,
    hadHazard(hazard: Finding): boolean {
      isOld ??= memberOf(
        earlierHazards(history, transition?.isLive ? transition.applied : undefined, target, platform),
      );
      return isOld(hazard);
    },
    prerequisites: wanted ? networkObjects(wanted) : [],
    objects: [],
    rendered: { operatorNetwork: wanted ? { spec: withStaticDefaults(wanted.spec, target) } : null },
    capacity: capacityOf(next),
  };
}

/** The cluster Network goes first: the operator would undo an operator object that is ahead of it. */
function networkObjects({ config, spec }: Merged): KubeObject[] {
  const operator = objectOf(OBSERVED.operatorNetwork, { spec: spec.raw });
  return config ? [objectOf(OBSERVED.network, { spec: config }), operator] : [operator];
}

function earlierHazards(
  history: History,
  running: Spec | undefined,
  target: ReleaseAndGates,
  platform: string | undefined,
): Finding[] {
  // A revision may state its hosts or the ranges to avoid, and leave the network's values to the cluster.
  const ofCluster = [history.live, ...history.revisions].flatMap((surroundings) =>
    running ? stateHazards(running, surroundings, target, platform, history.live?.nodeCount).errors : [],
  );
  const ofRevisions = history.revisions.flatMap((revision) => {
    const spec = mergeNetworks(revision, target)?.spec ?? readSpec({});
    return stateHazards(spec, revision, target, platform, history.live?.nodeCount).errors;
  });
  return [...ofCluster, ...ofRevisions];
}
