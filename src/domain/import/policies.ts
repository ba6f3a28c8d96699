// Unwraps ACM's Policies and ConfigurationPolicies, and turns their placements into label selectors. A list of
// selectors matches a cluster if any of them does, and undefined means that the files do not say.

import { parseSelector, SelectorError } from '../cluster/selector.ts';
import {
  fieldsOf,
  type JsonObject,
  listAt,
  objectAt,
  objectsAt,
  omit,
  present,
  textAt,
  textsAt,
} from '../json/value.ts';
import { TextError } from '../text/error.ts';
import { type ImportEntry, nameIn, type Placement, parseEmbedded, skip, spend, tryReading } from './entry.ts';
import { TEMPLATE } from './files.ts';
import { childEntry, type Find, inNamespace, lacksNamespace, type UnwrapContext, type Unwrapper } from './unwrapper.ts';

const CLUSTER_SET = 'cluster.open-cluster-management.io/clusterset';

/** Returns a label's value as text. A fraction is refused, since YAML has already read an unquoted 4.20 as 4.2. */
export function labelValue(key: string, value: unknown): string {
  if (typeof value === 'string' || typeof value === 'boolean' || Number.isInteger(value)) return String(value);
  if (value === null) return '';
  throw new TextError(`the value of the label ${key.slice(0, 80)} needs quotes`);
}

function requirement(expression: JsonObject): string {
  const key = textAt(expression, 'key') ?? '';
  const values = (listAt(expression, 'values') ?? []).map((value) => labelValue(key, value)).join(',');
  if (expression.operator === 'Exists') return key;
  if (expression.operator === 'DoesNotExist') return `!${key}`;
  return `${key} ${textAt(expression, 'operator')?.toLowerCase()} (${values})`;
}

function isSelector(text: string): boolean {
  try {
    return Boolean(parseSelector(text));
  } catch (error) {
    if (error instanceof SelectorError) return false;
    throw error;
  }
}

/** Joins the requirements of each selector. Undefined if any selector does not parse, as when it holds a template. */
function readable(selectors: string[][]): string[] | undefined {
  const texts = selectors.map((requirements) => requirements.join(', '));
  return texts.every(isSelector) ? texts : undefined;
}

function requirementsOf(selector: unknown): string[] {
  // A PolicyGenerator may have its labels without `matchLabels` around them.
  const { matchLabels, matchExpressions, ...bare } = fieldsOf(selector);
  const labels = Object.entries({ ...bare, ...fieldsOf(matchLabels) });
  return [
    ...labels.map(([key, value]) => `${key}=${labelValue(key, value)}`),
    ...objectsAt(matchExpressions).map(requirement),
  ];
}

export function fromLabelSelector(selector: unknown): string[] | undefined {
  return readable([requirementsOf(selector)]);
}

/** In a PolicyGenerator, an empty value outside `matchLabels` matches any value of that label. */
export function fromGeneratorSelector(selector: unknown): string[] | undefined {
  const bare = Object.entries(omit(fieldsOf(selector), ['matchLabels', 'matchExpressions']));
  const any = bare.filter(([key, value]) => labelValue(key, value) === '').map(([key]) => key);
  return readable([[...any, ...requirementsOf(omit(fieldsOf(selector), any))]]);
}

/** In a PolicyGenTemplate's binding rules, an empty value matches any value of that label. */
export function fromBindingRules(spec: JsonObject): string[] | undefined {
  const rules = (field: string, any: string, among: string): string[] =>
    Object.entries(fieldsOf(spec[field])).map(([key, value]) => {
      const text = labelValue(key, value);
      return requirement({ key, operator: text ? among : any, values: [text] });
    });
  return readable([
    [...rules('bindingRules', 'Exists', 'In'), ...rules('bindingExcludedRules', 'DoesNotExist', 'NotIn')],
  ]);
}

/** Converts a Placement or PlacementRule. Undefined if it chooses clusters by more than their labels. */
export function fromPlacement(placement: JsonObject | undefined): string[] | undefined {
  const spec = fieldsOf(placement?.spec);
  if (!placement || (spec.numberOfClusters ?? spec.clusterReplicas) !== undefined) return undefined;
  const among = (key: string, values: unknown[]): string[] =>
    values.length > 0 ? [requirement({ key, operator: 'In', values })] : [];
  if (placement.kind === 'PlacementRule') {
    const names = objectsAt(spec, 'clusters').map(({ name }) => name);
    return readable([[...among('name', names), ...requirementsOf(spec.clusterSelector)]]);
  }
  const sets = textsAt(spec, 'clusterSets');
  const inSets = sets.includes('global') ? [] : among(CLUSTER_SET, sets);
  const wanted = objectsAt(spec, 'predicates').map((each) => fieldsOf(each.requiredClusterSelector));
  const byMore = (each: JsonObject): unknown =>
    listAt(each, 'claimSelector', 'matchExpressions')?.length || listAt(each, 'celSelector', 'celExpressions')?.length;
  if (wanted.some(byMore)) return undefined;
  return readable(
    (wanted.length > 0 ? wanted : [{}]).map((each) => [...inSets, ...requirementsOf(each.labelSelector)]),
  );
}

/** Joins the selectors of several placements. Undefined if those of any placement are unknown. */
export function unionOf(placements: (string[] | undefined)[]): string[] | undefined {
  return placements.every((each) => each !== undefined) ? [...new Set(placements.flat())] : undefined;
}

export function selectorsOfPolicy(policy: JsonObject, find: Find): string[] | undefined {
  const name = nameIn(policy) ?? '';
  const sets = find('PolicySet', policy, (set) => textsAt(set, 'spec', 'policies').includes(name));
  const isSubject = (subject: JsonObject): boolean =>
    subject.kind === 'PolicySet' ? sets.some((set) => nameIn(set) === subject.name) : subject.name === name;
  const placed = find('PlacementBinding', policy, (binding) => objectsAt(binding, 'subjects').some(isSubject))
    // A restricted binding only changes how other bindings' clusters get the policy.
    .filter((binding) => binding.subFilter !== 'restricted')
    .map((binding) => {
      const reference = objectAt(binding, 'placementRef');
      const isNamed = (each: JsonObject): boolean => nameIn(each) === reference?.name;
      return fromPlacement(find(textAt(reference, 'kind') ?? '', policy, isNamed)[0]);
    });
  return placed.length > 0 ? unionOf(placed) : undefined;
}

export const RAW_TEMPLATES = 'object-templates-raw';

export function placementOf(object: JsonObject, selectors: string[] | undefined, action?: unknown): Placement {
  return { name: nameIn(object) ?? 'policy', selectors, informsOnly: /^inform/i.test(textAt(action) ?? '') };
}

export function unlessForbidden(complianceType: unknown, entry: ImportEntry): ImportEntry {
  return /^mustnothave$/i.test(textAt(complianceType) ?? '') ? skip(entry, 'the policy forbids this object') : entry;
}

/** Copies an object without a namespace into each namespace that its policy selects, if those are plain names. */
export function inSelectedNamespaces(entry: ImportEntry, selector: unknown, { budget }: UnwrapContext): ImportEntry[] {
  const { include, exclude, ...byLabels } = fieldsOf(selector);
  const [included, excluded] = [textsAt(include), textsAt(exclude)];
  if (entry.skipped || !lacksNamespace(entry.object) || !present(fieldsOf(selector))) return [entry];
  if (included.length === 0 || present(byLabels) || [...included, ...excluded].some((name) => /[*?[]/.test(name)))
    return [skip(entry, 'its policy selects its namespaces by a pattern or by labels')];
  spend(budget, included.length);
  return included.map((name) => {
    const each = { ...entry, object: inNamespace(entry.object, name) };
    return excluded.includes(name) ? skip(each, 'its policy excludes its namespace') : each;
  });
}

export const policy: Unwrapper = (entry, { find }) => {
  const { object } = entry;
  const spec = fieldsOf(object.spec);
  const selectors = selectorsOfPolicy(object, find);
  if (spec.disabled === true) return [skip(entry, 'the policy is disabled')];
  return objectsAt(spec, 'policy-templates').map(({ objectDefinition }) => {
    const action = spec.remediationAction ?? textAt(objectDefinition, 'spec', 'remediationAction');
    return childEntry(entry, objectDefinition, { placement: placementOf(object, selectors, action) });
  });
};

const countOf = (text: string, pattern: RegExp): number => text.match(pattern)?.length ?? 0;

/** Parses object-templates-raw. Undefined if a Go template decides which objects there are, or breaks the YAML. */
function rawTemplates(raw: string, { budget }: UnwrapContext): unknown[] | undefined {
  const read = (): unknown[] => parseEmbedded(raw, RAW_TEMPLATES, budget, { manifests: true }).flat();
  if (!TEMPLATE.test(raw)) return read();
  const templates = tryReading(read, budget);
  if (templates instanceof TextError || !templates.every((each) => objectAt(each, 'objectDefinition')))
    return undefined;
  const texts = templates.map((each) => JSON.stringify(each));
  const isClosed = (text: string): boolean =>
    countOf(text, /\{\{(?:hub)?-?\s*(?:if|range|with|define|block)\b/g) === countOf(text, /\{\{(?:hub)?-?\s*end\b/g);
  // A template action in a YAML comment still runs, so every "{{" must have survived parsing.
  return countOf(texts.join(), /\{\{/g) >= countOf(raw, /\{\{/g) && texts.every(isClosed) ? templates : undefined;
}

export const configurationPolicy: Unwrapper = (entry, context) => {
  const { object, placement = placementOf(object, undefined, textAt(object, 'spec', 'remediationAction')) } = entry;
  const raw = rawTemplates(textAt(object, 'spec', RAW_TEMPLATES) ?? '', context);
  if (!raw) return [skip(entry, `its ${RAW_TEMPLATES} is a template, which only ACM can fill in`)];
  return [...(listAt(object, 'spec', 'object-templates') ?? []), ...raw].map(fieldsOf).flatMap((template) => {
    const wanted = unlessForbidden(
      template.complianceType,
      childEntry(entry, template.objectDefinition, { placement }),
    );
    return inSelectedNamespaces(wanted, objectAt(object, 'spec', 'namespaceSelector'), context);
  });
};
