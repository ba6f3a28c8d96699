import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { found } from '../../support/locate.ts';

export const PARTS = ['network', 'operatorNetwork', 'infrastructure'];

/** Every release and feature set that the CRD folder holds. */
export function crdTargets() {
  return readdirSync(join(found.crds, 'crds')).flatMap((release) =>
    readdirSync(join(found.crds, 'crds', release)).map((featureSet) => ({ release, featureSet })),
  );
}

const parsed = new Map();

/** A part's schema as a document holds it: the Networks have no status, and a spec is never required. */
export function crdSchema({ release, featureSet }, part) {
  const file = join(found.crds, 'crds', release, featureSet, `${part}.yaml`);
  if (!parsed.has(file)) {
    const { spec, status } = parse(readFileSync(file, 'utf8')).spec.versions[0].schema.openAPIV3Schema.properties;
    parsed.set(file, { type: 'object', properties: part === 'infrastructure' ? { spec, status } : { spec } });
  }
  return parsed.get(file);
}
