import type { ClusterDocument, KubeObject } from '../document.ts';
import { valueAt } from '../json.ts';
import { groupOf, type Ref, refOf, type Verb } from './kinds.ts';
import type { ManifestOptions } from './options.ts';
import {
  CREDENTIAL_SECRET,
  INSTALLER_SOURCE_NAME,
  OBSERVED,
  OPERATORS,
  OWN_OPERATOR,
  STATE_SECRET,
  sourceConfigMap,
} from './refs.ts';

export interface Permission {
  /** Absent for the ClusterRole. */
  namespace?: string;
  group: string;
  resource: string;
  name: string;
  verbs: readonly Verb[];
}

function allow({ kind, name, namespace }: Ref, verbs: readonly Verb[]): Permission {
  return { namespace, group: groupOf(kind), resource: kind.resource, name, verbs };
}

const follow = (ref: Ref): Permission => allow(ref, ['get', 'watch']);
const write = (ref: Ref): Permission => allow(ref, ['get', ...ref.kind.write]);

/** All that an agent needs for this document and no more: in observe mode it can write only its own objects. */
export function agentPermissions(
  document: ClusterDocument,
  objects: readonly KubeObject[],
  options: ManifestOptions,
): Permission[] {
  const managed = objects.flatMap((object) => refOf(object) ?? []);
  const named = valueAt(document.infrastructure, ['spec', 'cloudConfig', 'name']);
  const source = options.sourceConfigMap ?? (typeof named === 'string' && named ? named : INSTALLER_SOURCE_NAME);
  const { appliedRecord, ...others } = OBSERVED;
  return [
    ...[...Object.values(others), ...OPERATORS, sourceConfigMap(source), ...managed].map(follow),
    // By name alone: a Role could not be installed before the network operator has made its namespace.
    follow({ ...appliedRecord, namespace: undefined }),
    ...[CREDENTIAL_SECRET, STATE_SECRET, ...(document.mode === 'observe' ? [] : managed)].map(write),
    ...(options.clusterOperator
      ? [
          allow(OWN_OPERATOR, ['get']),
          { ...allow(OWN_OPERATOR, OWN_OPERATOR.kind.write), resource: `${OWN_OPERATOR.kind.resource}/status` },
        ]
      : []),
  ];
}
