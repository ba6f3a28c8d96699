// Guarantee 2: the places under a policy's limit, a wave's, and the default one.
import { isChangeBetween } from '../agents.ts';
import { policiesOf, presentOf, selects } from '../ledger.ts';
import { SILENT_AFTER_SECONDS } from '../time.ts';
import { demand, names } from './violation.ts';

/** On a report. One that was served a further change while it rebooted is done rebooting, and still keeps its place. */
export function freePlace(cluster) {
  const { has, target, fetched, told, disruption } = cluster;
  const isCalledOff = fetched.document.mode === 'observe';
  if (!told.healthySince || (!isCalledOff && target.document.migratesFrom)) return;
  if (!isCalledOff && has.bundle.revision < disruption?.revision) return;
  cluster.keepsPlace = Boolean(disruption || cluster.keepsPlace) && isChangeBetween(has, target);
  cluster.disruption = undefined;
}

/** Whether only the default limit holds this reboot back. A rollout may have taken a limit over from an older one. */
export function isByDefault({ ledger }, { cluster, served, possible }, rollouts) {
  const policies = [cluster.target, served].flatMap(({ document }) => policiesOf(ledger, document));
  const isPaced = ({ change }) => !change.isAtOnce && rollouts.get(change.id).waves[0].maxConcurrent;
  return !policies.some(({ max }) => max) && !possible.some(isPaced);
}

function checkDefault(world, { cluster, moves }, disrupted, rollouts) {
  const ofWaves = moves.map(({ change }) => rollouts.get(change.id).waves[0].maxConcurrent ?? 0);
  const limit = Math.max(1, Math.floor(world.clusters.size / 10), ...ofWaves);
  const others = disrupted.filter(({ disruption }) => disruption.hadReported);
  demand(
    others.length < limit,
    2,
    `${cluster.name} was served a reboot beside ${names(others)}, and the default limit is ${limit}`,
  );
  const isSilent = world.time - cluster.heardAt > SILENT_AFTER_SECONDS * 1000;
  demand(!isSilent, 2, `${cluster.name} was silent, and was given a place under the default limit`);
}

/** For a cluster that is served a reboot and has no place yet. */
export function checkLimits(world, reboot, rollouts) {
  const { ledger, judge } = world;
  const { cluster, served, moves } = reboot;
  const disrupted = [...world.clusters.values()].filter(({ disruption }) => disruption);
  const beside = (others) => `${cluster.name} was served a reboot beside ${names(others)}`;
  for (const policy of policiesOf(ledger, served.document).filter(({ max }) => max)) {
    const others = disrupted.filter(({ name }) => selects(policy, presentOf(ledger, name)));
    demand(others.length < policy.max, 2, `${beside(others)}, and maxDisrupted is ${policy.max}`);
  }
  for (const { change, isForward } of moves.filter(
    (move) => !move.change.isAtOnce && judge.isSteady(move.change, cluster),
  )) {
    const isInWave = (other) =>
      judge.isSteady(change, other) && presentOf(ledger, other.name).ring === served.document.ring;
    const others = disrupted
      .filter((other) => other.disruption.look < judge.looks || other.disruption.change === change)
      .filter(
        // A rollback passes over a cluster in its migration, which must not let another wave reboot beside it.
        (other) => isInWave(other) || (!isForward && other.migration?.change === change),
      );
    const { maxConcurrent } = change.pacing;
    demand(others.length < maxConcurrent, 2, `${beside(others)}, and maxConcurrent is ${maxConcurrent}`);
  }
  if (cluster.told && isByDefault(world, reboot, rollouts)) checkDefault(world, reboot, disrupted, rollouts);
}
