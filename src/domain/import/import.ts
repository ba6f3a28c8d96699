import type { ClusterDocument } from '../document.ts';
import { type JsonObject, mergePatch, valueAt } from '../json.ts';
import { MAX_LIST_ENTRIES } from '../limits.ts';
import { textAt } from '../read.ts';
import { pruneUnknown } from '../schema/prune.ts';
import { tidyDocument } from '../schema/tidy.ts';
import { dnsLabel } from '../schema/values.ts';
import { Budget } from '../text/budget.ts';
import { TextError, unstorable } from '../text/error.ts';
import { parseDocuments } from '../text/parse.ts';
import { INSTALLER_SOURCE, isConfFile, platformOfKeys } from './cloud-conf.ts';
import { combine } from './combine.ts';
import { fromObject, objectsIn, sourceNameIn } from './manifests.ts';
import { ownOperatorPart } from './operator.ts';
import { fieldsOf, type Omission } from './piece.ts';

export interface ImportFile {
  name?: string;
  text: string;
}

export interface Imported {
  cluster: ClusterDocument;
  name?: string;
  omitted: Omission[];
}

export interface ImportOptions {
  /** Used where the files name none. It decides which fields the cluster has. */
  release?: string;
  budget?: Budget;
}

type Contents = ImportFile & { objects: unknown[]; conf?: { platformStatus?: JsonObject } };

const ORDER = ['labels', 'release', 'featureSet', 'featureGates', 'network', 'operatorNetwork', 'infrastructure'];
const LAST_SDN_RELEASE = '4.16';

/** One cluster's files as one document, which is not checked here. Throws TextError. */
export function importCluster(files: ImportFile[], { release, budget = new Budget() }: ImportOptions = {}): Imported {
  const contents = files.map((file) => naming(file, () => contentsOf(file, budget)));
  const sourceName = sourceNameIn(contents.flatMap(({ objects }) => objects));
  const pieces = contents.flatMap((file) =>
    naming(file, () => file.objects.map((object) => fromObject(object, file.name, { sourceName, budget }))),
  );
  const key = textAt(combine(pieces).parts, 'infrastructure', 'spec', 'cloudConfig', 'key') || INSTALLER_SOURCE.key;
  for (const { name, text, conf } of contents) {
    if (conf) pieces.push({ source: name ?? 'input', parts: { cloudConfig: { data: { [key]: text } } }, omitted: [] });
  }

  const { parts, sources, omitted } = combine(pieces);
  const operator = ownOperatorPart(parts);
  omitted.push(...operator.omitted.map((each) => ({ source: sources.get('operatorNetwork') ?? 'input', ...each })));
  const platformStatus = contents.find(({ conf }) => conf)?.conf?.platformStatus;
  const found = tidyDocument({ ...parts, ...operator.parts }) as JsonObject;
  const { document, unknown } = pruneUnknown(
    tidyDocument(inOrder(completed({ ...(release && { release }), ...found }, platformStatus))),
  );
  if (Object.keys(found).every((part) => !Object.hasOwn(document, part))) {
    throw new TextError('nothing to import: found no Network, Infrastructure, install-config or cloud.conf');
  }
  for (const path of unknown) {
    const source = sources.get(path.split('.', 1)[0] ?? '') ?? 'input';
    omitted.push({ source, path, reason: 'fleetconf does not know this field' });
  }
  const names = pieces.map(({ name }) => name);
  const name = names.find((each): each is string => dnsLabel.safeParse(each).success);
  return { cluster: document, ...(name && { name }), omitted: bounded(omitted) };
}

function naming<Result>(file: ImportFile, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    throw error instanceof TextError ? new TextError(error.reason, error.position, file.name) : error;
  }
}

function contentsOf(file: ImportFile, budget: Budget): Contents {
  const fault = unstorable(file.text);
  if (fault) throw new TextError(fault);
  const named = isConfFile(file.name, file.text);
  let values: unknown[] = [];
  try {
    values = parseDocuments(file.text, budget).map(({ value }) => value);
  } catch (error) {
    if (!named || !(error instanceof TextError)) throw error;
  }
  const platformStatus = values.length === 1 ? platformOfKeys(values[0]) : undefined;
  if (named || platformStatus) return { ...file, objects: [], conf: { platformStatus } };
  const objects = values.flatMap(objectsIn);
  if (objects.length > MAX_LIST_ENTRIES) throw new TextError(`there are more than ${MAX_LIST_ENTRIES} objects`);
  return { ...file, objects };
}

/** Adds what the parts imply but no file says. */
function completed(parts: JsonObject, platformStatus: JsonObject | undefined): JsonObject {
  const implied: JsonObject = {};
  if (valueAt(parts, ['network', 'spec', 'networkType']) === 'OpenShiftSDN') implied.release = LAST_SDN_RELEASE;
  if (parts.cloudConfig && !valueAt(parts, ['infrastructure', 'spec', 'cloudConfig', 'name'])) {
    const keys = Object.keys(fieldsOf(valueAt(parts, ['cloudConfig', 'data'])));
    const key = keys.length === 1 ? keys[0] : INSTALLER_SOURCE.key;
    const status = parts.infrastructure ? undefined : platformStatus && { platformStatus };
    const infrastructure = mergePatch(parts.infrastructure, {
      spec: { cloudConfig: { ...INSTALLER_SOURCE, key } },
      status,
    });
    return { ...implied, ...parts, infrastructure };
  }
  return { ...implied, ...parts };
}

function inOrder(parts: JsonObject): JsonObject {
  return { ...Object.fromEntries(ORDER.map((part) => [part, undefined])), ...parts };
}

function bounded(omitted: Omission[]): Omission[] {
  const shown = omitted.slice(0, MAX_LIST_ENTRIES).map((each) => ({ ...each, path: each.path.slice(0, 300) }));
  const more = omitted.length - shown.length;
  return more > 0 ? [...shown, { source: 'input', path: '', reason: `and ${more} more` }] : shown;
}
