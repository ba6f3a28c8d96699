import { REDACTED } from '../cloud-conf/secrets.ts';
import type { ClusterDocument } from '../cluster/document.ts';
import { INSTALLER_SOURCE } from '../cluster/refs.ts';
import { pruneUnknown } from '../evaluation/prune.ts';
import { redactWith } from '../evaluation/redact.ts';
import { tidyDocument } from '../evaluation/tidy.ts';
import { fieldsOf, type JsonObject, mergePatch, sameJson, textAt, valueAt } from '../json/value.ts';
import { MANAGED_PARTS } from '../kinds/agent-registry.ts';
import { MANAGED_KINDS } from '../kinds/registry.ts';
import { platformOf } from '../platforms/facts.ts';
import { LAST_SDN_RELEASE } from '../releases/releases.ts';
import { describeFeature } from '../schema/engine/describe-feature.ts';
import type { Shape } from '../schema/engine/shape.ts';
import { dnsLabel } from '../schema/values.ts';
import type { Budget } from '../text/budget.ts';
import { dialectsOf } from './cloud-conf.ts';
import { combine } from './combine.ts';
import { type Entry, NO_CREDENTIALS, sourceOf } from './entry.ts';
import { piecesOf } from './manifests.ts';
import { type Omission, type Piece, RANK } from './piece.ts';

export interface Imported {
  cluster: ClusterDocument;
  name?: string;
  omitted: Omission[];
}

export interface ImportOptions {
  /** Used where the files name none. It decides which fields the cluster has. */
  release?: string;
  budget?: Budget;
  schemas?: Shape;
}

interface Options extends ImportOptions {
  budget: Budget;
  /** What the cluster's profiles set. */
  inherited?: Piece[];
  /** A credential in a cloud.conf that was asked for by itself stays, since that text is kept whole. */
  keepsConfWhole?: boolean;
}

const ORDER = ['labels', 'release', 'featureSet', 'featureGates', ...MANAGED_PARTS, 'objects'];

/** One document of these entries, which is not checked here. It is `empty` if they gave it nothing. */
export function documentOf(entries: Entry[], options: Options): Imported & { empty: boolean } {
  const { release, schemas, budget, inherited, keepsConfWhole } = options;
  const pieces = piecesOf(entries, budget);
  const { infrastructure } = combine(pieces).parts as ClusterDocument;
  const confs = entries.flatMap((entry) => confPiece(entry, infrastructure));
  const { parts, sources, omitted } = combine([...pieces, ...confs], inherited);
  const omit = (path: string, reason: string): void => {
    omitted.push({ source: sources.get(path.split('.', 1)[0] ?? '') ?? 'input', path, reason });
  };
  for (const kind of MANAGED_KINDS) {
    const trimmed = kind.trimImport(parts);
    Object.assign(parts, trimmed.parts);
    for (const { path, reason } of trimmed.omitted ?? []) omit(path, reason);
  }
  for (const [part, shown] of keepsConfWhole ? [] : Object.entries(redactWith(parts, []))) {
    if (!sameJson(shown, parts[part])) omit(part, `${NO_CREDENTIALS}; see ${REDACTED}`);
    parts[part] = shown;
  }
  const platformStatus = entries.find(({ conf }) => conf)?.conf?.platformStatus;
  const found = tidyDocument(parts) as JsonObject;
  const { document, unknown, needs } = pruneUnknown(
    tidyDocument(inOrder(completed({ ...(release && { release }), ...found }, platformStatus))),
    schemas,
  );
  for (const path of unknown) {
    const feature = needs.get(path);
    omit(path, feature ? `it needs ${describeFeature(feature)}` : 'fleetconf does not know this field');
  }
  const name = pieces.map((piece) => piece.name).find((each): each is string => dnsLabel.safeParse(each).success);
  const empty = Object.keys(found).every((part) => !Object.hasOwn(document, part));
  return { cluster: document, ...(name && { name }), omitted, empty };
}

function confPiece(entry: Entry, infrastructure: ClusterDocument['infrastructure']): Piece[] {
  const { conf, listed, skipped } = entry;
  if (!conf || skipped) return [];
  const piece = { source: sourceOf(entry), rank: RANK.manifest, parts: {}, omitted: [] };
  const [platform, dialects] = [platformOf(infrastructure), dialectsOf(conf.text)];
  if (listed && platform && dialects.length > 0 && !dialects.includes(platform)) {
    return [{ ...piece, omitted: [{ path: '', reason: `it is for ${dialects[0]}, and the platform is ${platform}` }] }];
  }
  const key = textAt(infrastructure, 'spec', 'cloudConfig', 'key') || INSTALLER_SOURCE.key;
  return [{ ...piece, parts: { cloudConfig: { data: { [key]: conf.text } } } }];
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
