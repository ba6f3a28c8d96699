// What an agent must be allowed to do for a revision. Agents list their grants among their features, in these same words.
import type { KubeObject } from '../cluster/document.ts';
import { groupOf, namespacedName } from '../cluster/object-list.ts';

/** The agent reads a bundle's `handling`, and lists its grants. */
export const TAKES_OBJECTS = 'objects';

export const READ_VERBS = ['get', 'list', 'watch'] as const;
export const WRITE_VERBS = ['create', 'patch', 'delete'] as const;

/** `machineconfigs.machineconfiguration.openshift.io`, as `oc` takes it. */
export const groupResource = (group: string, resource: string): string => (group ? `${resource}.${group}` : resource);

/** The agent may read, write and delete every object of this resource. */
export const kindGrant = (resource: string): string => `${TAKES_OBJECTS}:${resource}`;

/** It may read them, which is all that observing takes. */
export const readGrant = (resource: string): string => `reads:${resource}`;

/** The agent may write this one object, as a part needs it to. Without arguments it stands for any. */
export const nameGrant = (resource?: string, name?: string): string =>
  `write:${resource ? `${resource}/${name}` : '*'}`;

export function nameGrantOf(object: KubeObject, resource: string): string {
  return nameGrant(groupResource(groupOf(object), resource), namespacedName(object));
}
