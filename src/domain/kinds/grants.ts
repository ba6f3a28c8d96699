// A grant says what RBAC lets an agent do. The agent lists its grants in each report, as `agent.features`, and the hub
// holds back a revision that needs a grant which is not among them. Both sides spell a grant with these functions.

export const READ_VERBS = ['get', 'list', 'watch'] as const;
export const WRITE_VERBS = ['create', 'patch', 'delete'] as const;

/** `machineconfigs.machineconfiguration.openshift.io`, as `oc` takes it. */
export const groupResource = (group: string, resource: string): string => (group ? `${resource}.${group}` : resource);

/** The agent may read, write and delete every object of this resource, or of all resources for `*`. */
export const kindGrant = (resource: string): string => `objects:${resource}`;

/** The agent may read every object of this resource, which is all that observe mode takes. */
export const readGrant = (resource: string): string => `reads:${resource}`;

/** The agent may write the one object `[NAMESPACE/]NAME`. The objects of a document's parts are granted in this way. */
export const nameGrant = (resource: string, name: string): string => `write:${resource}/${name}`;
export const ANY_NAME_GRANT = 'write:*';

/** Whether `grants` include `need`, by itself or by a `*` after the colon. */
export function isGranted(grants: readonly string[], need: string): boolean {
  return grants.includes(need) || grants.includes(`${need.split(':')[0]}:*`);
}

/** The resource or object that a grant is for. */
export const describeNeed = (need: string): string => need.slice(need.indexOf(':') + 1);

/** A need that is no grant. The hub adds it to an agent's features while its reports cover the MachineConfigPools. */
export const SEES_NODE_POOLS = 'sees-pools';
