// Checks the change from the previous revision. A document can be valid in itself, and still be refused or do harm
// because of what the cluster already has.

import type { KubeObject } from '../../cluster/document.ts';
import { groupKindOf, identityOf, objectsIn } from '../../cluster/object-list.ts';
import type { Findings } from '../../findings/finding.ts';
import { quote, someOf } from '../../findings/wording.ts';
import { memoised } from '../../json/shared.ts';
import { sameJson, textAt } from '../../json/value.ts';
import type { CheckInput } from '../kind.ts';
import { fateOf, indexed, isInCluster } from './cluster-objects.ts';
import { declarationOf, noteInto, pathOf } from './known/index.ts';
import { renderObject } from './render.ts';
import { objectFinding } from './rules.ts';

/** Finds the objects that change a setting which only the installer can set. */
const fixedChanges = memoised((after: KubeObject[], before: KubeObject[]) => {
  const [had, wanted] = [indexed(before), indexed(after)];
  return [...new Map([...had, ...wanted])].flatMap(([identity, object]) => {
    const [was, is] = [had, wanted].map((side) => {
      const found = side.get(identity);
      return found && declarationOf(found)?.fixedAtInstall?.(found);
    });
    return sameJson(was, is) ? [] : { object, isWanted: wanted.has(identity), fields: Object.keys({ ...was, ...is }) };
  });
});

/** In a first revision this is only a warning, since the cluster may well have been installed with these settings. */
export function checkFixedAtInstall({ document, previous, live }: CheckInput, findings: Findings): void {
  if (document.mode === 'observe') return;
  for (const { object, isWanted, fields } of fixedChanges(objectsIn(document), objectsIn(previous))) {
    if (isWanted ? isInCluster(renderObject(object), live) : fateOf(object, live) === 'stays') continue;
    const message = `Only the installer can set ${someOf(fields)}. Unless the nodes already have this, their pool is degraded and takes no other change.`;
    findings[previous ? 'errors' : 'warnings'].push(objectFinding('hazard-irreconcilable', pathOf(object), message));
  }
}

/**
 * The agent tries each object against the cluster before it writes any, and deletes objects last. So a webhook sees
 * each new object beside the old versions of all the others.
 */
export function checkRefusedChanges({ document, previous, applied, live }: CheckInput, findings: Findings): void {
  const before = applied ?? previous;
  if (!before || document.mode === 'observe') return;
  for (const object of objectsIn(document)) {
    const refusesChange = declarationOf(object)?.refusesChange;
    if (!refusesChange || isInCluster(renderObject(object), live)) continue;
    const existing = objectsIn(before).filter(
      (each) => groupKindOf(each) === groupKindOf(object) && live?.managedObjects?.[identityOf(each)]?.exists !== false,
    );
    const was = existing.find((each) => identityOf(each) === identityOf(object));
    if (sameJson(was?.spec, object.spec)) continue;
    const others = existing.filter((each) => each !== was);
    const refusal = refusesChange(object, was, others);
    if (refusal) noteInto(findings, object)('errors', 'hazard-refused-change', refusal.path, refusal.message);
  }
}

/** Deleting a Namespace or a CRD would delete objects that the document still has. */
export function checkInUse({ document, previous, live }: CheckInput, findings: Findings): void {
  const wanted = indexed(objectsIn(document));
  for (const object of objectsIn(previous)) {
    if (wanted.has(identityOf(object)) || fateOf(object, live) !== 'deleted') continue;
    const defined = `${textAt(object, 'spec', 'names', 'kind')}.${textAt(object, 'spec', 'group')}`;
    const user = [...wanted.values()].find((each) =>
      groupKindOf(object) === 'Namespace'
        ? each.metadata.namespace === object.metadata.name
        : object.kind === 'CustomResourceDefinition' && groupKindOf(each) === defined,
    );
    const message = `Deleting it would delete ${user?.kind} ${quote(user?.metadata.name)} too. Keep it, or remove both.`;
    if (user) findings.errors.push(objectFinding('object-in-use', pathOf(object), message));
  }
}
