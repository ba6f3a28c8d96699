import { platformOf } from '../cloud/facts.ts';
import type { ClusterDocument, KubeObject, Target } from '../document.ts';
import type { Finding, Findings } from '../finding.ts';
import { objectAt } from '../read.ts';
import { joinFindings, memberOf } from '../sort-findings.ts';
import type { Capacity, Rendered } from '../verdict.ts';
import { capacityOf } from './capacity.ts';
import { withStaticDefaults } from './defaults.ts';
import { ipsecHeadroom, migrationBypass } from './hazard-steps.ts';
import { stateHazards } from './hazards.ts';
import { mergeNetworks } from './merge.ts';
import { networkObjects } from './objects.ts';
import { reviewNetwork } from './review.ts';
import { readSpec, type Spec } from './spec.ts';
import { type History, stepOf } from './step.ts';

interface NetworkVerdict extends Findings {
  /** Tests whether the cluster or an earlier revision has this very hazard. */
  hadHazard(hazard: Finding): boolean;
  operatorNetwork: Rendered['operatorNetwork'];
  objects: KubeObject[];
  capacity: Capacity;
}

/** Every layer after the schema, for the two Networks and the ranges around them. */
export function networkVerdict(document: ClusterDocument, history: History, target: Target): NetworkVerdict {
  const { live, revisions } = history;
  const platform = [document, live, ...revisions]
    .map((source) => platformOf(objectAt(source, 'infrastructure')))
    .find((name) => name !== undefined);
  const wanted = mergeNetworks(document, target);
  const step = wanted && stepOf(wanted, history, target);
  const next = step?.next ?? wanted?.spec ?? readSpec({});

  const { errors, warnings } = joinFindings(
    wanted ? reviewNetwork({ wanted, step, target, platform }) : {},
    stateHazards(next, document, target),
    step ? { errors: migrationBypass(step.applied, next) } : {},
    step ? ipsecHeadroom(step.applied, next, platform) : {},
  );

  let isOld: ((hazard: Finding) => boolean) | undefined;
  return {
    errors,
    warnings,
    hadHazard(hazard: Finding): boolean {
      isOld ??= memberOf(earlierHazards(history, step?.isLive ? step.applied : undefined, target).map(atAnyWidth));
      return isOld(atAnyWidth(hazard));
    },
    operatorNetwork: wanted ? { spec: withStaticDefaults(wanted.spec, target) } : null,
    objects: wanted ? networkObjects(wanted) : [],
    capacity: capacityOf(next),
  };
}

/** A pod range that is widened keeps its address, and with it the hazards that it had. */
function atAnyWidth(hazard: Finding): Finding {
  return { ...hazard, message: hazard.message.replace(/(pod range "[^"/]*)\/\d+| It means .*/g, '$1') };
}

function earlierHazards(history: History, running: Spec | undefined, target: Target): Finding[] {
  const ofCluster = running ? stateHazards(running, history.live, target).errors : [];
  const ofRevisions = history.revisions.flatMap((revision) => {
    const spec = mergeNetworks(revision, target)?.spec ?? readSpec({});
    return stateHazards(spec, revision, target).errors;
  });
  return [...ofCluster, ...ofRevisions];
}
