// Makes a valid document out of what already exists in a cluster.
import type { ClusterDocument } from '../cluster/document.ts';
import { formatPath, isObject } from '../json/value.ts';
import { MANAGED_KINDS } from '../kinds/registry.ts';
import type { Observed } from '../model/objects.ts';
import { type Feature, FORMER_NAMES, GATES, hasFeature, releaseHasGate, targetOf } from '../releases/releases.ts';
import { pruneAndDefault, type Shape } from '../schema/shape.ts';
import { documentShape } from './document-schema.ts';
import { tidyDocument } from './tidy.ts';

type ReleaseFields = Pick<ClusterDocument, 'release' | 'featureSet' | 'featureGates'>;

/** A feature set that documents cannot name, such as DevPreviewNoUpgrade, is spelled out gate by gate. */
function releaseOf(observed: Observed, current: ClusterDocument): ReleaseFields {
  const release = observed.release ? targetOf(observed).release : current.release;
  const { featureSet, featureGates = {} } = observed;
  if (featureSet === undefined) return { release, featureSet: current.featureSet, featureGates: current.featureGates };
  if (featureSet === 'Default' || featureSet === 'TechPreviewNoUpgrade') return { release, featureSet };
  const target = targetOf({ release });
  if (featureSet === 'OKD' && hasFeature(target, 'okdFeatureSet')) return { release, featureSet };
  const known = [...GATES]
    .filter(([, history]) => releaseHasGate(target.release, history))
    .map(([gate]) => [gate, featureGates[gate] ?? featureGates[FORMER_NAMES[gate] ?? gate]]);
  return { release, featureSet: 'CustomNoUpgrade', featureGates: Object.fromEntries(known) };
}

/** The document that asks for what the cluster already has. fleetconf's own fields, such as labels, come from `current`. */
export function adoptedDocument(
  observed: Observed,
  current: ClusterDocument,
  schemas?: Shape,
): { document: ClusterDocument; unknownFields: string[] } {
  const adopted = { ...current, featureGates: undefined, ...releaseOf(observed, current) };
  for (const kind of MANAGED_KINDS) Object.assign(adopted, kind.adopt(observed, current));
  const { document, unknown } = pruneUnknown(tidyDocument(adopted), schemas);
  return { document, unknownFields: unknown };
}

/** Drops the fields that the document's release and gates lack, and lists them with the feature that each needs. */
export function pruneUnknown(
  document: unknown,
  schemas = documentShape(),
): { document: ClusterDocument; unknown: string[]; needs: Map<string, Feature> } {
  const needs = new Map<string, Feature>();
  const unknown: string[] = [];
  const pruned = pruneAndDefault(schemas, isObject(document) ? document : {}, {
    target: targetOf(document),
    defaults: false,
    onUnknown: (path, key, holder) => {
      const field = formatPath([...path, key]);
      const feature = holder.fields?.get(key)?.traits.needs;
      unknown.push(field);
      if (feature) needs.set(field, feature);
    },
  });
  return { document: pruned as ClusterDocument, unknown, needs };
}
