import type { Finding, Findings } from '../../findings/finding.ts';
import { integerAt, objectAt } from '../../json/value.ts';
import { mtuPath, mtuProblem, runningMtu, statedMtu, tunnelOverhead } from './mtu.ts';
import { finding } from './rules.ts';
import { OPERATOR_PATH, type Spec } from './spec.ts';

export const MTU_MIGRATION_PATH = `${OPERATOR_PATH}.migration.mtu`;

const UNTIL_REPORTED = 'The agent checks it against the cluster before it applies anything.';

export function checkMtuChange(before: Spec, after: Spec): Findings {
  if (objectAt(after.migration, 'mtu')) {
    const { errors, warnings } = checkMigrationStart(before, after);
    return { errors: [...errors, ...checkMigrationTargets(after)], warnings };
  }
  const [applied, mtu] = [runningMtu(before), statedMtu(after)];
  if (mtu === undefined) return { errors: [], warnings: checkOmittedMtu(before, after) };
  if (mtu === applied) return { errors: [], warnings: [] };
  if (applied === undefined) {
    const message = `mtu must be the MTU that the cluster runs with, which is not known, so ${mtu} is unchecked. ${UNTIL_REPORTED}`;
    return { errors: [], warnings: [finding('change-mtu', mtuPath(after), message)] };
  }
  const error = objectAt(before.migration, 'mtu')
    ? finding(
        'change-mtu-finish',
        mtuPath(after),
        `The migration moved the MTU to ${applied}, but mtu would be ${mtu} once it ends. Set mtu to ${applied} in the write that removes the migration.`,
      )
    : finding(
        'change-mtu',
        mtuPath(after),
        `The MTU cannot go straight from ${applied} to ${mtu}. Keep ${applied} and set migration.mtu to {network: {from: ${applied}, to: ${mtu}}, machine: {to: ${mtu + tunnelOverhead(after)}}}, or have the hub run the migration, with procedures: [mtu] and hosts.mtu.`,
      );
  return { errors: [error], warnings: [] };
}

/** The operator would inherit the migration's target, but only if its object loses the old value. */
function checkOmittedMtu(before: Spec, after: Spec): Finding[] {
  const [applied, old] = [runningMtu(before), statedMtu(before)];
  if (old === undefined || old === applied) return [];
  const message = `The migration moved the MTU to ${applied}, and leaving mtu out may keep ${old} in the cluster. Set mtu to ${applied}. ${UNTIL_REPORTED}`;
  return [finding('change-mtu-finish', mtuPath(after), message)];
}

function refuse(field: string, message: string, subject?: string): Finding {
  return finding('change-mtu-migration', `${MTU_MIGRATION_PATH}.${field}`, message, subject);
}

function checkMigrationStart(before: Spec, after: Spec): Findings {
  const [earlier, from] = [before, after].map(({ migration }) => integerAt(migration, 'mtu', 'network', 'from'));
  const applied = runningMtu(before);
  if (from === undefined || from === earlier || from === applied) return { errors: [], warnings: [] };
  if (applied === undefined) {
    const message = `A migration starts from the MTU that the cluster runs with, which is not known, so ${from} is unchecked. ${UNTIL_REPORTED}`;
    return { errors: [], warnings: [refuse('network.from', message)] };
  }
  const message = `The migration starts from ${from}, but the applied MTU is ${applied}. Set ${applied}.`;
  return { errors: [refuse('network.from', message)], warnings: [] };
}

/** The part of a migration that can be judged without knowing the cluster. */
export function checkMigrationTargets(spec: Spec): Finding[] {
  const migration = objectAt(spec.migration, 'mtu');
  if (!migration) return [];
  const network = integerAt(migration, 'network', 'to');
  const machine = integerAt(migration, 'machine', 'to');
  const targets = { 'network.to': network, 'machine.to': machine };
  const findings = Object.entries({ 'network.from': integerAt(migration, 'network', 'from'), ...targets })
    .filter(([, value]) => value === undefined)
    .map(([field]) => refuse(field, `An MTU migration needs network.from, network.to and machine.to. Add ${field}.`));
  for (const [field, mtu] of Object.entries(targets)) {
    const problem = mtuProblem(spec, mtu);
    if (problem) findings.push(refuse(field, problem));
  }
  const overhead = tunnelOverhead(spec);
  if (network !== undefined && machine !== undefined && machine < network + overhead) {
    const message = `A machine MTU of ${machine} cannot carry ${network} bytes plus ${overhead} of tunnel headers. Raise it to ${network + overhead}, or lower network.to to ${machine - overhead}.`;
    findings.push(refuse('machine.to', message, `${machine} < ${network} + ${overhead}`));
  }
  return findings;
}
