import type { ManagedPart, RenderedDocument } from '../cluster/document.ts';
import { describeRef } from '../cluster/kinds.ts';
import { identityOf } from '../cluster/object-list.ts';
import { someOf } from '../findings/wording.ts';
import { objectAt } from '../json/value.ts';
import { MACHINE_CONFIG, refOf, writeRuleOf } from '../kinds/agent-registry.ts';
import { reason } from '../kinds/reasons.ts';
import { partsOf } from '../kinds/registry.ts';
import { droppedBetween, type Managed, splitListed } from '../kinds/restore.ts';
import type { ImpactReason } from '../model/verdict.ts';
import { diffJson } from './diff.ts';

const MOST_FIELDS = 8;

export function managedBy({ document, rendered }: RenderedDocument): Managed {
  return { parts: partsOf(document), objects: rendered.objects, handling: rendered.handling };
}

function fieldsText({ document }: RenderedDocument, part: ManagedPart): string {
  const content = objectAt(document, part, 'spec') ?? objectAt(document, part, 'data') ?? {};
  const paths = diffJson(content, {}).map(({ path }) => path);
  return paths.length > 0 ? `: ${someOf(paths, MOST_FIELDS)}` : '';
}

/** What becomes of the parts, and of their objects, that a revision no longer manages. */
export function droppedImpact(before: RenderedDocument, after: RenderedDocument): ImpactReason[] {
  const { parts, objects } = droppedBetween(splitListed(managedBy(before), false), managedBy(after));
  const ofParts = (parts as ManagedPart[]).map((part) => {
    const fate = after.restore?.parts.includes(part)
      ? 'This rollback puts back what the cluster had before, except for address ranges, the MTU and objects that the agent created'
      : `It is no longer managed, and the cluster stays as it is${fieldsText(before, part)}`;
    return reason('none', part, `${fate}.`);
  });
  const restored = new Set(after.restore?.objects.map(identityOf));
  const ofObjects = objects.flatMap((object) => {
    const name = describeRef(refOf(object));
    if (!restored.has(identityOf(object)))
      return parts.length > 0 ? [] : reason('none', '', `${name} is no longer managed, and stays as it is.`);
    // The hub is not told what these held before, since that may be a credential.
    if (!writeRuleOf(object, before.rendered).operators.includes(MACHINE_CONFIG)) return [];
    return reason(
      'nodes-reboot',
      '',
      `${name} goes back to what it held before. If that differs, every node drains and reboots in turn.`,
    );
  });
  return [...ofParts, ...ofObjects];
}
