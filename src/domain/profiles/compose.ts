// Composes a cluster's effective document from its profiles and its own document, and checks a profile's own config.

import {
  type BlockDeclaration,
  blockFor,
  declaredBlocks,
  matching,
  type OwnedBlock,
  roomLength,
} from '../addresses/blocks.ts';
import { REDACTED } from '../cloud-conf/secrets.ts';
import type { Labels } from '../cluster/document.ts';
import { mergeLayer } from '../cluster/object-list.ts';
import { checkSchema } from '../evaluation/check-schema.ts';
import { holdsSecrets } from '../evaluation/redact.ts';
import { tidyDocument } from '../evaluation/tidy.ts';
import type { Finding } from '../findings/finding.ts';
import { fleetFinding } from '../findings/fleet-rules.ts';
import { isObject, type JsonObject, mergePatch, omit, someText, valueAt } from '../json/value.ts';
import { isUnseen, targetOf } from '../releases/releases.ts';
import { keepRemovals, mergeProfiles, type ProfileLayer } from './layers.ts';
import { fillTemplates, inspectTemplates, type TemplateValues, withoutReferences } from './template.ts';

/** A cluster's document with and without its profiles. Neither has been checked yet. */
export interface Composition {
  own: unknown;
  /** The own document on top of the profiles. Undefined where no profile applies and no block is filled in. */
  layered: unknown;
  errors: Finding[];
  wanted?: WantedBlocks;
}

/** The effective document of a composition. */
export const effectiveIn = ({ layered, own }: Composition): unknown => layered ?? own;

/** The blocks that are declared and not yet allocated. `document` is the effective one, with gaps where they go. */
export interface WantedBlocks {
  declarations: BlockDeclaration[];
  document: unknown;
}

/** A document as someone wrote it, or the one that is stored, which is tidy already. */
export type OwnDocument = { written: unknown } | { stored: unknown; wasLayered: boolean };

/** Reads labels or variables from an unchecked document. It skips values that are not text, which the check refuses. */
export function textMapAt(document: unknown, key: 'labels' | 'vars'): Labels {
  const map = valueAt(document, [key]);
  const entries = isObject(map) ? Object.entries(map) : [];
  return Object.fromEntries(entries.filter((entry): entry is [string, string] => typeof entry[1] === 'string'));
}

/** Merges only the layers' `allocations`. That must come first, since the other fields may refer to the blocks. */
function blocksOfLayers(
  own: unknown,
  layers: readonly ProfileLayer[],
  values: TemplateValues,
): { declarations: BlockDeclaration[]; errors: Finding[] } {
  const declaring = layers.flatMap((layer) =>
    'allocations' in layer.config ? { ...layer, config: { allocations: layer.config.allocations } } : [],
  );
  const { inherited, errors } = mergeProfiles(declaring, values);
  const merged = mergePatch(inherited, { allocations: valueAt(own, ['allocations']) }) as JsonObject;
  if (errors.length === 0 && 'allocations' in merged) errors.push(...checkSchema(merged).errors);
  const declarations = errors.length > 0 ? [] : declaredBlocks(merged);
  for (const { purpose, prefixLength } of declarations.filter((each) => roomLength(each) > each.prefixLength)) {
    const message = `A block grows to a shorter prefix. Write ${prefixLength} or less`;
    errors.push(fleetFinding('request-field', `allocations.${purpose}.growTo`, message));
  }
  return { declarations, errors };
}

function unallocated({ purpose, pool }: BlockDeclaration): Finding {
  const message = `Only the hub knows which block pool ${pool} gives, so this cluster cannot be checked without it. Use \`fleetconf diff\``;
  return fleetFinding('allocation-unavailable', `allocations.${purpose}`, message);
}

/**
 * Lays a cluster's own document over the profiles that select it, and fills in its values and blocks.
 * Offline there are no `allocations`, and whatever needs one is an error.
 */
export function compose(
  { name, allocations }: { name: string; allocations?: readonly OwnedBlock[] },
  source: OwnDocument,
  layers: readonly ProfileLayer[],
): Composition {
  const isWritten = 'written' in source;
  const tidied = isWritten ? tidyDocument(source.written) : source.stored;
  if (!isObject(tidied)) return { own: tidied, layered: undefined, errors: [] };
  const values = { name, allocations, labels: textMapAt(tidied, 'labels'), vars: textMapAt(tidied, 'vars') };
  const usesBlocks = 'allocations' in tidied || someText(tidied, (text) => /\$\{\s*allocations\./.test(text));
  // A stored document may still hold nulls that removed an inherited field. Merging drops them.
  const mustMerge = layers.length > 0 || usesBlocks || (!isWritten && source.wasLayered);
  if (!mustMerge) return { own: tidied, layered: undefined, errors: [] };

  const { declarations, errors: faults } = blocksOfLayers(isWritten ? source.written : tidied, layers, values);
  const declared = declarations.flatMap((each) => blockFor(each, allocations ?? []) ?? []);
  const given = { declared, ...values, allocations: allocations?.map((held) => matching(declared, held) ?? held) };
  const { inherited, errors } = mergeProfiles(layers, given);
  const own = isWritten && isObject(source.written) ? keepRemovals(tidied, source.written, inherited) : tidied;
  const filled = usesBlocks ? fillTemplates(undefined, omit(own, ['labels', 'vars']), given) : undefined;
  const layered = mergeLayer(inherited, { ...own, ...filled?.config });

  if (faults.length > 0) return { own, layered, errors: faults };
  const unmet = declarations.filter((each) => !matching(declared, each));
  if (unmet.length === 0) return { own, layered, errors: [...errors, ...(filled?.errors ?? [])] };
  return { own, layered, errors: unmet.map(unallocated), wanted: { declarations: unmet, document: layered } };
}

/** These fields decide which profiles apply and how, so only a cluster's own document may set them. */
const OWN_FIELDS = ['labels', 'vars', 'paused'];
/** The rules that a profile can break by itself. Other faults depend on the cluster, and show when that is planned. */
const WRONG_ANYWHERE = [
  'schema-unknown-field',
  'schema-type',
  'schema-limit',
  'schema-release',
  'object-entry',
  'object-duplicate',
];

/** What is wrong with a profile whichever clusters it selects. */
export function checkProfileConfig(config: JsonObject): Finding[] {
  const templates = inspectTemplates(config);
  const own = OWN_FIELDS.filter((key) => Object.hasOwn(config, key)).map((key) =>
    fleetFinding('request-field', key, `A profile cannot set ${key}. Set it in each cluster's own document`),
  );
  // Only the clusters' own schemas know the fields of a release that fleetconf lacks.
  const leftToClusters = isUnseen(targetOf(config).release) ? ['schema-unknown-field', 'schema-release'] : [];
  const schema = checkSchema(mergePatch({}, omit(config, OWN_FIELDS)), undefined, {
    hasReferences: true,
  }).errors.filter(
    ({ rule, path }) =>
      WRONG_ANYWHERE.includes(rule) &&
      !leftToClusters.includes(rule) &&
      !templates.typed.has(path) &&
      !(rule === 'schema-release' && templates.paths.has(path)),
  );
  return [...own, ...templates.errors, ...schema].map((finding) => ({ ...finding, path: `config.${finding.path}` }));
}

/** Whether the profile itself holds a credential. A value that a reference brings in belongs to the cluster. */
export function holdsCredential(config: JsonObject): boolean {
  return holdsSecrets(withoutReferences(config, REDACTED));
}
