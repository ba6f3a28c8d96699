// Does the work of PolicyGenerator and PolicyGenTemplate, the two Kustomize plugins that make policies of plain
// manifests, since import runs no plugin.

import {
  fieldsOf,
  isObject,
  type JsonObject,
  mergePatch,
  objectAt,
  objectsAt,
  omit,
  ownValue,
  present,
  someText,
  textAt,
  textsAt,
} from '../json/value.ts';
import {
  type ImportEntry,
  isWithin,
  joinPath,
  nameIn,
  namespaceIn,
  type Placement,
  skip,
  skipPart,
  spend,
  typeOf,
} from './entry.ts';
import {
  fromBindingRules,
  fromGeneratorSelector,
  fromPlacement,
  inSelectedNamespaces,
  placementOf,
  RAW_TEMPLATES,
  selectorsOfPolicy,
  unionOf,
  unlessForbidden,
} from './policies.ts';
import { childEntry, pathFrom, type UnwrapContext, type Unwrapper } from './unwrapper.ts';

export const SOURCE_CRS = 'source-crs';
/** Of the source files that ship with ZTP, only this one sets a field of a part. It is known even if it is missing. */
const STOCK_FILES = { 'DisableSnoNetworkDiag.yaml': { spec: { disableNetworkDiagnostics: true } } };
const WAVE = 'ran.openshift.io/ztp-deploy-wave';
const CONFIGURATION_POLICY = { apiVersion: 'policy.open-cluster-management.io/v1', kind: 'ConfigurationPolicy' };

/** Makes the entry for a manifest of the generator's policy. A skipped manifest keeps its own file's name. */
function inGeneratedPolicy(
  generator: ImportEntry,
  source: ImportEntry,
  object: unknown,
  placement: Placement,
): ImportEntry {
  return source.skipped ? { ...source, placement } : childEntry(generator, object, { placement });
}

function stockFile(generator: ImportEntry, path: string): ImportEntry[] {
  const stock = ownValue(STOCK_FILES, path.split('/').at(-1) ?? '');
  return stock ? [childEntry(generator, stock)] : [];
}

function selectorsOfPlacement(
  entry: ImportEntry,
  placed: unknown,
  { find, consume, tree }: UnwrapContext,
): string[] | undefined {
  const { labelSelector, clusterSelector, clusterSelectors, ...named } = fieldsOf(placed);
  const selector = labelSelector ?? clusterSelector ?? clusterSelectors;
  if (selector) return fromGeneratorSelector(selector);
  const path = textAt(named.placementPath ?? named.placementRulePath);
  const isPlacement = (each: JsonObject): boolean => /^Placement(?:Rule)?$/.test(textAt(each, 'kind') ?? '');
  if (path) {
    const objects = consume(tree.written(pathFrom(entry, path, tree))).map(({ object }) => object);
    return fromPlacement(objects.find(isPlacement));
  }
  const [kind, name] = named.placementName
    ? ['Placement', named.placementName]
    : ['PlacementRule', named.placementRuleName];
  const beside = { metadata: { namespace: textAt(entry.object, 'policyDefaults', 'namespace') } };
  return name ? fromPlacement(find(kind, beside, (each) => nameIn(each) === name)[0]) : undefined;
}

/** A policy in a set is placed through its sets, unless it asks for a placement of its own as well. */
function selectorsOfGenerated(entry: ImportEntry, settings: JsonObject, context: UnwrapContext): string[] | undefined {
  const { object } = entry;
  const [name = '', joined] = [textAt(settings, 'name'), textsAt(settings, 'policySets')];
  const declared = objectsAt(object, 'policySets');
  const sets = [
    ...declared.filter((set) => joined.includes(textAt(set, 'name') ?? '') || textsAt(set, 'policies').includes(name)),
    ...joined.filter((each) => !declared.some((set) => set.name === each)).map(() => ({})),
  ].map((set): JsonObject => ({ ...fieldsOf(object.policySetDefaults), ...set }));
  const isPlacedItself =
    settings.generatePolicyPlacement !== false && (sets.length === 0 || settings.generatePlacementWhenInSet === true);
  const placements = [
    ...(isPlacedItself ? [settings.placement] : []),
    ...sets
      .filter((set) => set.generatePolicySetPlacement !== false)
      .map((set) => set.placement ?? objectAt(object, 'policyDefaults', 'placement')),
  ].map((placed) => selectorsOfPlacement(entry, placed, context));
  if (placements.length === 0)
    return selectorsOfPolicy({ metadata: { name, namespace: settings.namespace } }, context.find);
  return unionOf(placements);
}

/** If the path has only one manifest, a patch needs no name, and may even rename the manifest. */
function isPatchFor(object: JsonObject, patch: JsonObject, isAlone: boolean): boolean {
  const namespace = namespaceIn(patch);
  const isNamed = nameIn(patch) === nameIn(object) && (!namespace || namespace === namespaceIn(object));
  return (patch.kind ?? object.kind) === object.kind && (isAlone || isNamed);
}

function generatedManifests(
  entry: ImportEntry,
  manifest: JsonObject,
  placement: Placement,
  context: UnwrapContext,
): ImportEntry[] {
  const { tree, consume } = context;
  const path = textAt(manifest, 'path') ?? '';
  const listed = path ? consume(tree.contents(pathFrom(entry, path, tree))) : [];
  const found = listed.length > 0 ? listed : stockFile(entry, path);
  if (found.length === 0) return [skip(entry, `${path} is not among the files`)];
  const [patches, objects] = [objectsAt(manifest, 'patches'), found.filter(({ skipped }) => !skipped)];
  spend(context.budget, found.length * patches.length);
  const unused = patches.filter(
    (patch) => !objects.some(({ object }) => isPatchFor(object, patch, objects.length < 2)),
  );
  const made = found.flatMap((source) => {
    const { object } = source;
    if (!object.kind && object[RAW_TEMPLATES] !== undefined) {
      const raw = { ...CONFIGURATION_POLICY, metadata: { name: placement.name }, spec: { ...manifest, ...object } };
      return inGeneratedPolicy(entry, source, raw, placement);
    }
    const own = patches.filter((patch) => isPatchFor(object, patch, objects.length < 2));
    const whole = own.reduce<unknown>(patched, object);
    const each = inGeneratedPolicy(entry, source, whole ?? object, placement);
    if (whole === undefined) return skip(each, 'a patch deletes it');
    // Kustomize knows the keys of the lists in Kubernetes' own kinds, whose groups have no domain or end in k8s.io.
    const hasKeys = manifest.openapi || /^\w*(?:\.\w+)?$|\.k8s\.io$/.test(typeOf(object));
    if (hasKeys && own.some((patch) => shareList(object, patch)))
      return skip(each, 'a schema decides how its patch merges a list; import the Policy that the generator makes');
    // A ConfigurationPolicy has its own compliance types and namespaces.
    if (object.kind === CONFIGURATION_POLICY.kind) return each;
    return inSelectedNamespaces(unlessForbidden(manifest.complianceType, each), manifest.namespaceSelector, context);
  });
  return unused.length > 0 ? [...made, skipPart(entry, `a patch for ${path} fits none of its manifests`)] : made;
}

export const policyGenerator: Unwrapper = (entry, context) =>
  objectsAt(entry.object, 'policies').flatMap((own) => {
    const settings = { ...fieldsOf(entry.object.policyDefaults), ...own };
    const selectors = selectorsOfGenerated(entry, settings, context);
    const made = objectsAt(own, 'manifests').flatMap((written) => {
      const manifest = { ...settings, ...written };
      const placement = placementOf({ metadata: own }, selectors, manifest.remediationAction ?? 'inform');
      return generatedManifests(entry, manifest, placement, context);
    });
    return settings.disabled === true ? made.map((each) => skip(each, 'the policy is disabled')) : made;
  });

/** Reads a file of the nearest source-crs folder above the template, or else of any source-crs folder. */
function sourceFile(entry: ImportEntry, name: string, { tree, consume }: UnwrapContext): ImportEntry[] {
  const paths = tree.filesNamed(`${SOURCE_CRS}/${name}`);
  const homeOf = (path: string): string => joinPath(path.slice(0, path.length - `${SOURCE_CRS}/${name}`.length));
  const around = paths.filter((path) => isWithin(entry.folder, homeOf(path))).toSorted((a, b) => b.length - a.length);
  const path = around[0] ?? paths[0];
  return path === undefined ? stockFile(entry, name) : consume(tree.written(path));
}

function withOverlay(source: JsonObject, overlay: JsonObject, mcp: string | undefined, dropped: string[]): JsonObject {
  const object: JsonObject = mcp
    ? JSON.parse(JSON.stringify(source).replaceAll('$mcp', () => JSON.stringify(mcp).slice(1, -1)))
    : source;
  const merged = (holder: unknown, given: unknown, key: string): [string, JsonObject | undefined] => [
    key,
    (objectAt(holder, key) ?? objectAt(given, key)) &&
      overlaid(objectAt(holder, key) ?? {}, objectAt(given, key) ?? {}, (list) => dropped.push(list)),
  ];
  const given = fieldsOf(overlay.metadata);
  const marks = ['labels', 'annotations'].filter((key) => objectAt(given, key));
  const metadata: JsonObject = {
    ...fieldsOf(object.metadata),
    ...present({ name: textAt(given, 'name'), namespace: textAt(given, 'namespace') }),
    ...Object.fromEntries(marks.map((key) => merged(object.metadata, given, key))),
  };
  // ZTP moves the wave annotation to the policy, so the cluster's object never has it.
  const annotations = present(omit(fieldsOf(metadata.annotations), [WAVE])) ?? null;
  const sections = ['spec', 'data', 'binaryData', 'status'].map((key) => merged(object, overlay, key));
  return {
    ...object,
    metadata: mergePatch({}, { ...metadata, annotations }),
    ...present(Object.fromEntries(sections)),
  };
}

export const policyGenTemplate: Unwrapper = (entry, context) => {
  const spec = fieldsOf(entry.object.spec);
  const placement = placementOf(entry.object, fromBindingRules(spec));
  return objectsAt(spec, 'sourceFiles').flatMap((overlay) => {
    const name = textAt(overlay, 'fileName') ?? '';
    const found = sourceFile(entry, name, context);
    const dropped: string[] = [];
    const made = (found.length > 0 ? found : [childEntry(entry, {})]).map((source) => {
      // Each use copies the file, however large.
      spend(context.budget, JSON.stringify(source.object).length / 100);
      const whole = withOverlay(source.object, overlay, textAt(spec, 'mcp'), dropped);
      const each = inGeneratedPolicy(entry, source, whole, placement);
      if (each.skipped) return each;
      if (!each.object.kind) return skip(entry, `${name} is not in a folder ${SOURCE_CRS}, so its kind is not known`);
      if (!overlay.policyName || spec.wrapInPolicy === false)
        return skip(each, 'it is in no policy, so the hub gets it');
      if (someText(omit(whole, ['data']), (text) => /^\$\w+$/.test(text)) || /\$mcp\b/.test(JSON.stringify(whole)))
        return skip(each, 'a $placeholder in it has no value');
      return unlessForbidden(overlay.complianceType ?? spec.complianceType, each);
    });
    const longer = (list: string): ImportEntry =>
      skipPart(entry, `the entries of ${list.slice(0, 80)} beyond those in ${name}, which ZTP drops too`);
    return [...made, ...dropped.map(longer)];
  });
};

/** Applies a PolicyGenerator's patch as Kustomize does for lists without keys: a merge patch that knows `$patch`. */
function patched(base: unknown, patch: unknown): unknown {
  if (Array.isArray(patch)) return patch.filter((item) => !fieldsOf(item).$patch);
  if (!isObject(patch)) return patch ?? undefined;
  if (patch.$patch === 'delete') return undefined;
  const kept = patch.$patch === 'replace' ? {} : fieldsOf(base);
  const changed = Object.entries(omit(patch, ['$patch'])).map(([key, each]) => [
    key,
    patched(ownValue(kept, key), each),
  ]);
  const all = Object.entries({ ...kept, ...Object.fromEntries(changed) });
  return Object.fromEntries(all.filter(([, value]) => value !== undefined));
}

/** Whether both values have a list of objects at the same path, which a schema would merge by a key. */
function shareList(base: unknown, patch: unknown): boolean {
  if (Array.isArray(base) && Array.isArray(patch)) return base.some(isObject) && patch.some(isObject);
  return (
    isObject(base) && isObject(patch) && Object.keys(patch).some((key) => shareList(ownValue(base, key), patch[key]))
  );
}

/**
 * Merges as ZTP does. A list of objects is merged by position and cut to the length of the source file's list, and
 * `onDropped` is called if that loses an entry. A `$placeholder` or empty text that gets no value is removed.
 */
function overlaid(source: JsonObject, overlay: JsonObject, onDropped: (key: string) => void): JsonObject {
  const merged = Object.entries(source).flatMap(([key, own]): [string, unknown][] => {
    const given = ownValue(overlay, key) ?? undefined;
    if (given === undefined) return typeof own === 'string' && /^(?:$|\$)/.test(own) ? [] : [[key, own]];
    if (isObject(own) && isObject(given)) return [[key, overlaid(own, given, onDropped)]];
    if (!Array.isArray(own) || !Array.isArray(given) || !isObject(own[0])) return [[key, given]];
    if (given.length > own.length) onDropped(key);
    const items = own.map((item, at) =>
      at < given.length ? overlaid(fieldsOf(item), fieldsOf(given[at]), onDropped) : item,
    );
    return [[key, items]];
  });
  const added = Object.entries(overlay).filter(([key, value]) => value !== null && !Object.hasOwn(source, key));
  return Object.fromEntries([...merged, ...added]);
}
