// Guarantee 1, and the other things that hold a change back: pauses, holds, freezes, approvals and confirmations.
import { isRebootBetween } from '../agents.ts';
import { alike, labelOf } from '../documents.ts';
import { compose, ownIn, policiesOf, presentOf } from '../ledger.ts';
import { demand } from './violation.ts';

/** A profile's window stays with a reboot until that is applied, whatever becomes of the profile. */
export function noteWindow(cluster, present) {
  const before = cluster.present;
  const inherited = before?.isWindowInherited ? before.window : undefined;
  const reboots = isRebootBetween(cluster.has, { document: present });
  cluster.window = present.window ?? (reboots && before?.isWindowInherited ? (inherited ?? cluster.window) : undefined);
  cluster.present = present;
}

export function checkHolds({ ledger, time }, cluster, served, moves) {
  const { name } = cluster;
  const isHeld = ownIn(ledger.changes, name).paused || ledger.held[name];
  demand(!isHeld, 'holds', `${name} was served a change while it was held`);
  const isFrozen = policiesOf(ledger, served.document).some(({ freeze }) => freeze?.[0] <= time && time < freeze[1]);
  const hasGlass = cluster.hasGlass || cluster.migration?.hasGlass || moves.some(({ change }) => change.hasGlass);
  demand(!isFrozen || hasGlass, 'holds', `${name} was served a change during a freeze`);
}

/** Keeps `cluster.migration` from a migration's first step until its last. */
export function checkMigration(cluster, { document }, moves) {
  const { name, migration } = cluster;
  const before = cluster.target.document;
  if (document.migratesFrom && !before.migratesFrom) {
    const change = moves[0]?.change;
    const hasGlass = cluster.hasGlass || change?.hasGlass;
    cluster.migration = { change, hasGlass, isConfirmed: document.hosts === before.hosts };
  }
  if (document.migratesFrom) return;
  demand(
    document.mtu === before.mtu || before.migratesFrom,
    'procedures',
    `The MTU of ${name} changed without a migration`,
  );
  cluster.migration = undefined;
  if (!migration || document.mtu === before.migratesFrom) return;
  demand(
    migration.isConfirmed,
    'procedures',
    `The migration of ${name} ended, and nobody had confirmed its hosts' MTU`,
  );
  const isPaused = migration.change?.stoppedBy === 'pause' && !migration.change.isSuperseded;
  demand(!isPaused, 'stops', `${name} was served its next step while its rollout was paused`);
}

export function checkGlass({ name, migration, listed }) {
  demand(
    !migration?.hasGlass || listed.held !== 'freeze',
    'progress',
    `The glass was broken for the migration of ${name}, and its next step is frozen`,
  );
}

/** What a write may not do without an approved plan or broken glass. */
export function checkUnapproved(ledger, { before, changed, changes, profilesBefore, isUndo }) {
  for (const name of Object.keys(before.holdings)) {
    const [all, own] = [before.changes.map(({ number }) => number), presentOf(before, name)];
    const isAltered =
      !alike(compose(before, name, all), compose(ledger, name, [...all, ...changes.map(({ number }) => number)])) &&
      !alike(own, compose(ledger, name, [...before.holdings[name][0], ...changes.flatMap(({ covers }) => covers)]));
    const isGuarded = policiesOf(before, own).some(({ approvals }) => approvals);
    demand(!isAltered || !isGuarded, 'approvals', `${name} was changed without the approval that its policy asks for`);
    for (const [profile, spec] of Object.entries(changed.profiles)) {
      const had = own[labelOf(profile)] === 'in' && profilesBefore[profile]?.pacing?.approvedRing === own.ring;
      const keeps = !spec || (spec.pacing?.approvedRing ?? Infinity) <= own.ring;
      demand(!had || keeps || isUndo, 'approvals', `The wave of ${name} lost its approval, and nobody approved that`);
    }
  }
}

export function checkApproved(change, { name }, { ring }) {
  const missing = change.pacing.approvedRings.filter((each) => each <= ring && !change.approved.includes(each));
  demand(
    missing.length === 0 || change.hasGlass,
    'approvals',
    `Rollout ${change.id} reached ${name}, and wave ${missing} is not approved`,
  );
}
