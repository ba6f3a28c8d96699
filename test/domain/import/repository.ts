import { matches, parseSelector } from '../../../src/domain/cluster/selector.ts';
import { importFleet } from '../../../src/domain/import/fleet.ts';
import { compose } from '../../../src/domain/profiles/compose.ts';
import { YamlBudget } from '../../../src/domain/text/error.ts';
import { manifest } from '../../support/acm.ts';

export const operator = (spec) => manifest('operator.openshift.io/v1', 'Network', 'cluster', { spec });
export const configMap = (path, data = { a: 'b' }, metadata = {}) =>
  manifest('v1', 'ConfigMap', path, { data, metadata });

export const listedFiles = (tree) =>
  Object.entries(tree).map(([name, value]) => ({ name, text: JSON.stringify(value), listed: true }));

/** A cluster's document with its profiles, as the hub lays them together. */
export function effectiveOf({ name, ...written }, profiles) {
  const layers = profiles
    .filter(({ selector }) => matches(parseSelector(selector), written.labels))
    .map((profile) => ({ priority: 0, ...profile }));
  const { own, layered, errors } = compose({ name }, { written }, layers);
  return { ...(layered ?? own), ...(errors.length > 0 && { errors }) };
}

export function importTree(tree, options = {}) {
  const fleet = importFleet(listedFiles(tree), { budget: new YamlBudget(), ...options });
  const own = Object.fromEntries(fleet.clusters.map((each) => [each.name, each]));
  const effective = (name) => effectiveOf(own[name], fleet.profiles);
  const reasonFor = (label) => fleet.omitted.find(({ source, path }) => !path && source.endsWith(label))?.reason;
  return { ...fleet, own, effective, reasonFor };
}
