// Finds the entry of `objects`, as a file lists them, that a finding is about.

import { objectsIn } from '../../domain/cluster/object-list.ts';
import { checkEntries } from '../../domain/kinds/objects/entries.ts';
import { stepOf } from '../../domain/kinds/objects/known/index.ts';
import { withPlainObjects } from '../../domain/kinds/objects/pasted.ts';
import { mayBecome } from '../../domain/profiles/layers.ts';

const ENTRY_PATH = /^objects(\[[^\]]*\])\.?(.*)$/s;

function indexOfName(objects: unknown[], step: string): number {
  const steps = objects.map((entry) => objectsIn(withPlainObjects({ objects: [entry] })).map(stepOf)[0] ?? '');
  return steps.includes(step) ? steps.indexOf(step) : steps.findIndex((template) => mayBecome(template, step));
}

/** The number may count a list that was sorted and merged with other layers. So the entry is found by its fault. */
function indexOfFault(objects: unknown[], step: string, field: string): number {
  // A name with a reference may be at fault once it is filled in, but one that is wrong as written comes first.
  const faults = [true, false].flatMap((hasReferences) => checkEntries({ objects }, hasReferences));
  const steps = faults.flatMap(({ path }) => {
    const [, own, ownField] = ENTRY_PATH.exec(path) ?? [];
    return own && ownField === field ? own : [];
  });
  const found = steps.includes(step) ? step : steps[0];
  return found ? Number(found.slice(1, -1)) : -1;
}

/** `path` is like `objects[MachineConfig/chrony].spec` or `objects[3].kind`, and `field` is what follows the entry. */
export function findEntry(objects: unknown[], path: string): { index: number; field: string } | undefined {
  const [, step, field = ''] = ENTRY_PATH.exec(path) ?? [];
  if (!step) return undefined;
  const index = /^\[\d+\]$/.test(step) ? indexOfFault(objects, step, field) : indexOfName(objects, step);
  return index < 0 ? undefined : { index, field };
}
