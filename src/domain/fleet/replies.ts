import { isObject, omit } from '../json.ts';

const OF_ANY_WRITE = ['name', 'revision', 'status', 'dryRun', 'changed', 'diff', 'impact', 'warnings'];

const ADDED_BY_HUB = {
  Cluster: [...OF_ANY_WRITE, 'unknownFields'],
  Profile: [...OF_ANY_WRITE, 'clusters', 'rebooting', 'irreversible', 'groups', 'ungrouped', 'waves'],
  Pool: ['name', 'status'],
};

export type ResourceKind = keyof typeof ADDED_BY_HUB;

/** Without what a reply or a manifest adds, so that either can be sent back as it is. */
export function ownFields(body: unknown, kind: ResourceKind): unknown {
  if (!isObject(body)) return body;
  return omit(body, body.kind === kind ? ['kind', ...ADDED_BY_HUB[kind]] : ADDED_BY_HUB[kind]);
}
