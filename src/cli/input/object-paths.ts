// Reads the files and folders that a document's `objects` name. The document may come from a pull request, which can
// name any file on this machine. So whatever is not a manifest is refused here, and is never quoted or sent on.

import { realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { isManifest, objectsIn } from '../../domain/cluster/object-list.ts';
import { textAt } from '../../domain/json/value.ts';
import { checkEntries, itemsOfList, withPlainObjects } from '../../domain/kinds/objects/entries.ts';
import { stepOf } from '../../domain/kinds/objects/known/index.ts';
import { mayBecome } from '../../domain/profiles/layers.ts';
import { type Position, TextError } from '../../domain/text/error.ts';
import { type ParsedDocument, parseDocuments } from '../../domain/text/parse.ts';
import { CliError } from '../errors.ts';
import { DOCUMENT_EXTENSIONS, type InputFile, localBudget, readFiles } from './files.ts';

/** One entry of `objects`, with the file that holds it. */
export interface ObjectEntry extends ParsedDocument {
  file: string;
}

const KUSTOMIZATION =
  'this is a kustomization, which fleetconf does not build. Save the output of `oc kustomize` and name that in objects, or name the manifests one by one';
const BUTANE =
  'this is a Butane file. Keep it outside the paths in objects, and give the MachineConfig that butane makes';
const NO_MANIFEST = 'objects names this file, but this is no manifest: it needs apiVersion, kind and metadata.name';

function itemsOf(entry: ObjectEntry): ObjectEntry[] {
  const items = itemsOfList(entry.value);
  if (!items) return [entry];
  return items.map((value, i) => ({ ...entry, value, locate: (path) => entry.locate(`items[${i}].${path}`) }));
}

const isKustomization = (file: string): boolean => /^kustomization(?:\.ya?ml)?$/i.test(basename(file));

function whyRefused({ value, file }: ObjectEntry): string | undefined {
  if (textAt(value, 'apiVersion')?.startsWith('kustomize.config.k8s.io/')) return KUSTOMIZATION;
  if (isManifest(value)) return undefined;
  if (isKustomization(file)) return KUSTOMIZATION;
  return textAt(value, 'variant') ? BUTANE : NO_MANIFEST;
}

function parseFile({ name, text }: InputFile): ParsedDocument[] {
  try {
    return parseDocuments(text, localBudget(), 'manifests');
  } catch (error) {
    if (!(error instanceof TextError)) throw error;
    // The parser's reason may quote a key.
    throw new TextError(text.includes('apiVersion') ? error.reason : NO_MANIFEST, error.position, name);
  }
}

function entriesIn(file: InputFile): ObjectEntry[] {
  const entries = parseFile(file).flatMap((document) => itemsOf({ ...document, file: file.name }));
  for (const entry of entries) {
    const reason = whyRefused(entry);
    if (reason) throw new TextError(reason, entry.locate(''), file.name);
  }
  return entries;
}

/** Reads each path once, however many documents name it. */
export class ObjectPaths {
  /** The real paths of all the files that were read. */
  readonly files = new Set<string>();
  readonly #read = new Map<string, Promise<ObjectEntry[]>>();

  /** Returns the manifests at the entry's path, the items of its List, or else the entry. Throws TextError. */
  async expand(entry: ObjectEntry): Promise<ObjectEntry[]> {
    const { value, file } = entry;
    if (typeof value !== 'string') return itemsOf(entry);
    const at = (): Position | undefined => entry.locate('');
    if (value.trim() === '') throw new TextError('this path is empty; name a file or a folder', at(), file);
    // For standard input, `dirname` gives the working folder. A bare "-" would mean standard input again.
    const path = (isAbsolute(value) ? value : join(dirname(file), value)).replace(/^-$/, './-');
    const reading = this.#read.get(resolve(path)) ?? this.#readPath(path);
    this.#read.set(resolve(path), reading);
    return reading.catch((error: unknown) => {
      throw error instanceof CliError ? new TextError(error.message, at(), file) : error;
    });
  }

  async #readPath(path: string): Promise<ObjectEntry[]> {
    const files = await readFiles([path], { extensions: DOCUMENT_EXTENSIONS, recursive: true, followLinks: true });
    for (const { name } of files) this.files.add(realpathSync(name));
    // A kustomization is refused first, since it explains why the patches beside it are not manifests.
    for (const file of files.filter(({ name }) => isKustomization(name))) entriesIn(file);
    const entries = files.flatMap(entriesIn);
    // Treating an empty path as no objects would delete the objects from the clusters.
    if (entries.length === 0) throw new CliError(`${path} holds no manifest. Add one, or take the path out of objects`);
    return entries;
  }
}

const ENTRY_PATH = /^objects(\[[^\]]*\])\.?(.*)$/s;

/** Finds the entry for a step such as `[MachineConfig/chrony]`. The entry's name may still hold a reference. */
function indexOfName(objects: unknown[], step: string): number {
  const steps = objects.map((entry) => objectsIn(withPlainObjects({ objects: [entry] })).map(stepOf)[0] ?? '');
  return steps.includes(step) ? steps.indexOf(step) : steps.findIndex((template) => mayBecome(template, step));
}

/**
 * Finds the entry for a step such as `[3]`, which a finding uses for an entry that has no valid identity. That number
 * counts the list after it was merged with other layers, so this file's list is checked again instead.
 */
function indexOfInvalid(objects: unknown[], step: string, field: string): number {
  // An entry that is invalid as written comes before one whose name is invalid only once its references are filled in.
  const errors = [true, false].flatMap((hasReferences) => checkEntries({ objects }, hasReferences));
  const steps = errors.flatMap(({ path }) => {
    const [, own, ownField] = ENTRY_PATH.exec(path) ?? [];
    return own && ownField === field ? own : [];
  });
  const found = steps.includes(step) ? step : steps[0];
  return found ? Number(found.slice(1, -1)) : -1;
}

/** Finds the entry of `objects` that a finding's path is about. `field` is the rest of the path. */
export function findEntry(objects: unknown[], path: string): { index: number; field: string } | undefined {
  const [, step, field = ''] = ENTRY_PATH.exec(path) ?? [];
  if (!step) return undefined;
  const index = /^\[\d+\]$/.test(step) ? indexOfInvalid(objects, step, field) : indexOfName(objects, step);
  return index < 0 ? undefined : { index, field };
}
