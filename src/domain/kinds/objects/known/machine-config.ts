// MachineConfig. The checks find what stops the machine-config operator from rendering one, after which no pool that
// selects it gets any new config.

import type { KubeObject, ReleaseAndGates } from '../../../cluster/document.ts';
import { quote } from '../../../findings/wording.ts';
import { memoised } from '../../../json/shared.ts';
import {
  fieldsOf,
  integerAt,
  isObject,
  type JsonObject,
  listAt,
  objectAt,
  objectsAt,
  omit,
  type Path,
  present,
  textAt,
  textsAt,
  valueAt,
} from '../../../json/value.ts';
import type { NodeEntry } from '../../../nodes/config.ts';
import { bytesOfDataUrl, filesOf, isGzip, textOfFile, unitsOf } from '../../../nodes/files.ts';
import { hasFeature } from '../../../releases/releases.ts';
import { type AloneContext, type Note, type ObjectKind, type ReportAt, reporter } from '../declaration.ts';

const CONFIG = ['spec', 'config'];
const VERSIONS = ['2.2.0', '3.0.0', '3.1.0', '3.2.0', '3.3.0', '3.4.0'];
const KERNEL_TYPES = ['', 'default', 'realtime', '64k-pages'];
const UNIT_NAME = /\.(?:service|socket|device|mount|automount|swap|target|path|timer|snapshot|slice|scope)$/;
const FILES = ['spec', 'config', 'storage', 'files'];
const WORLD_READABLE = 0o004;
const DEFAULT_MODE = 0o644;

/** A pasted object spells out empty and default values, which set nothing. */
const isSet = (value: unknown): boolean =>
  Array.isArray(value) ? value.length > 0 : Boolean(value) && value !== 'default';

const usersOf = (object: KubeObject): JsonObject[] => objectsAt(object, 'spec', 'config', 'passwd', 'users');

const fixedAtInstall = memoised((object: KubeObject): JsonObject | undefined => {
  const config = objectAt(object, 'spec', 'config');
  const fields = {
    ...omit(fieldsOf(config?.storage), ['files']),
    groups: listAt(config, 'passwd', 'groups'),
    users: usersOf(object).filter(({ name }) => name !== 'core'),
    kernelArguments: present(fieldsOf(config?.kernelArguments)),
    fips: objectAt(object, 'spec')?.fips,
  };
  return present(Object.fromEntries(Object.entries(fields).filter(([, value]) => isSet(value))));
});

function entries(object: KubeObject): NodeEntry[] {
  const { name, labels = {} } = object.metadata;
  // The number in its name decides whether it wins over MachineConfigs that the document does not have.
  const rank = /^\d*/.exec(name)?.[0];
  const replacing = (type: 'file' | 'unit', part: unknown, value: JsonObject): NodeEntry[] => [
    { type, name: String(part), value: [rank, value], replaces: true, labels },
  ];
  const adding = (type: NodeEntry['type'], part: string, value: unknown): NodeEntry[] =>
    isSet(value) ? [{ type, name: part, value: [name, value], labels }] : [];
  const settings = { ...omit(fieldsOf(object.spec), ['config']), ...fixedAtInstall(object) };
  return [
    ...filesOf(object).flatMap((file) => replacing('file', file.path, file)),
    // Ignition merges units of one name field by field, so a unit never replaces an earlier one.
    ...unitsOf(object).flatMap(
      (unit): NodeEntry => ({ type: 'unit', name: String(unit.name), value: [rank, unit], labels }),
    ),
    ...usersOf(object).flatMap((user) => adding('ssh', 'the login of user core', [user])),
    ...Object.entries(settings).flatMap(([field, value]) => adding('os', field, value)),
  ];
}

/** A file that is not world-readable may hold a secret. */
function secretFiles(object: KubeObject): Path[] {
  return (listAt(object, ...FILES) ?? []).flatMap((file, i) => {
    const mode = fieldsOf(file).mode === undefined ? DEFAULT_MODE : (integerAt(file, 'mode') ?? 0);
    const isSecret = (mode & WORLD_READABLE) === 0;
    return isSecret ? ['source', 'inline', 'verification'].map((key) => [...FILES, i, 'contents', key]) : [];
  });
}

/** Decodes a file for a diff. The operator counts a new encoding as a change, so the encoding is shown too. */
function readableFile(file: JsonObject): JsonObject {
  const { path: _, contents, mode, ...rest } = file;
  const { source, ...ofContents } = fieldsOf(contents);
  const decoded = textOfFile(file);
  // Postgres cannot read JSON that holds a NUL, so such a file stays encoded, like a binary one.
  const text = decoded?.includes('\0') ? undefined : decoded;
  const encoding = text === undefined ? undefined : String(source).split(',', 1)[0];
  const octal = typeof mode === 'number' ? `0${mode.toString(8)}` : mode;
  return { ...rest, ...ofContents, mode: octal, contents: text ?? source, encoding };
}

function byKey(list: JsonObject[], key: string, show: (entry: JsonObject) => JsonObject): JsonObject | undefined {
  return present(Object.fromEntries(list.map((entry) => [`[${textAt(entry, key)}]`, show(entry)])));
}

const readable = memoised((object: KubeObject): JsonObject => {
  const config = objectAt(object, 'spec', 'config');
  if (!config) return object;
  const readableUnit = (unit: JsonObject): JsonObject => ({
    ...omit(unit, ['name']),
    dropins: byKey(objectsAt(unit, 'dropins'), 'name', (dropin) => omit(dropin, ['name'])),
  });
  const storage = present({ ...fieldsOf(config.storage), files: byKey(filesOf(object), 'path', readableFile) });
  const systemd = present({ ...fieldsOf(config.systemd), units: byKey(unitsOf(object), 'name', readableUnit) });
  return { ...object, spec: { ...fieldsOf(object.spec), config: { ...config, storage, systemd } } };
});

/** Whether a file, a unit or a kernel argument sets the given MTU, or by default any MTU. */
export function setsMtu(object: KubeObject, mtu?: number): boolean {
  const units = unitsOf(object).flatMap((unit) => [unit, ...objectsAt(unit, 'dropins')]);
  const texts = [
    ...filesOf(object).map(textOfFile),
    ...units.map((unit) => textAt(unit, 'contents')),
    ...textsAt(object, 'spec', 'kernelArguments'),
  ];
  const setting = new RegExp(`^[^#;\\n]*?mtu\\W{1,8}${mtu ?? '\\d{3,5}'}\\b`, 'im');
  return texts.some((text) => text !== undefined && setting.test(text));
}

function checkVersion(config: JsonObject, target: ReleaseAndGates, refuse: ReportAt): void {
  const versions = [...VERSIONS, ...(hasFeature(target, 'ignition35') ? ['3.5.0'] : [])];
  if (versions.includes(textAt(config, 'ignition', 'version') ?? '')) return;
  refuse([...CONFIG, 'ignition', 'version'], `Release ${target.release} reads these versions: ${versions.join(', ')}.`);
}

function checkContents(file: JsonObject, path: Path, refuse: ReportAt): void {
  const [source, compression] = ['source', 'compression'].map((key) => textAt(file, 'contents', key));
  const bytes = bytesOfDataUrl(source ?? 'data:,');
  if (valueAt(file, ['contents', 'inline']) !== undefined) {
    refuse([...path, 'contents', 'inline'], "This is Butane's field, and the file would be empty. Run butane first.");
  } else if (!bytes) {
    const message =
      'Nodes take only a data URL on one line: "data:," and text whose spaces, quotes, braces and # are percent-encoded, or "data:;base64," and base64.';
    refuse([...path, 'contents', 'source'], message);
  } else if (compression && (compression !== 'gzip' || !isGzip(bytes))) {
    refuse([...path, 'contents', 'compression'], 'Only gzip is supported, and the source must then be gzip data.');
  } else if (file.overwrite === true && source === undefined) {
    refuse([...path, 'overwrite'], 'A file that overwrites needs contents.source. Write "data:," for an empty one.');
  }
  if (file.append === true || listAt(file, 'append')?.length)
    refuse([...path, 'append'], 'The operator cannot append to a file. Give its whole contents.');
}

function checkMode({ mode }: JsonObject, path: Path, note: Note, refuse: ReportAt): void {
  if (mode === undefined) return;
  if (typeof mode !== 'number' || !Number.isInteger(mode) || mode < 0 || mode > 0o7777) {
    refuse(path, 'The mode is a number from 0 to 4095, without quotes: 420 is rw-r--r--.');
  } else if (mode > 0o777 && /^[4-7][0-7]{2}$/.test(String(mode))) {
    const message = `${mode} is read as a decimal number, which is 0${mode.toString(8)} in octal. Write ${Number.parseInt(String(mode), 8)} for 0${mode}.`;
    note('errors', 'hazard-file-mode', path, message);
  }
}

/** Returns the entries of a list with their paths, and refuses any two that have the same `key`. */
function distinctEntries(object: KubeObject, path: Path, key: string, refuse: ReportAt): [JsonObject, Path][] {
  const list = valueAt(object, path) ?? [];
  if (!Array.isArray(list) || !list.every(isObject)) {
    refuse(path, 'This must be a list of objects.');
    return [];
  }
  return list.map((entry, i) => {
    const first = list.findIndex((other) => other[key] === entry[key]);
    if (first < i) refuse([...path, i, key], `${quote(entry[key])} is also at index ${first}. Keep one.`);
    return [entry, [...path, i]];
  });
}

function checkMachineConfig(object: KubeObject, note: Note, { target }: AloneContext): void {
  const refuse = reporter(note, 'errors', 'machine-config-ignition');
  if (!KERNEL_TYPES.includes(textAt(object, 'spec', 'kernelType') ?? ''))
    note('errors', 'node-config-field', ['spec', 'kernelType'], 'Write default, realtime or 64k-pages.');
  const config = objectAt(object, ...CONFIG);
  if (!config) return;
  checkVersion(config, target, refuse);
  for (const [file, path] of distinctEntries(object, [...CONFIG, 'storage', 'files'], 'path', refuse)) {
    const steps = (textAt(file, 'path') ?? '').split('/');
    if (steps[0] !== '' || steps.length < 2 || steps.slice(1).some((step) => ['', '.', '..'].includes(step)))
      refuse([...path, 'path'], 'A file needs a plain absolute path, such as /etc/chrony.conf.');
    checkContents(file, path, refuse);
    checkMode(file, [...path, 'mode'], note, refuse);
  }
  for (const [unit, path] of distinctEntries(object, [...CONFIG, 'systemd', 'units'], 'name', refuse)) {
    if (!UNIT_NAME.test(textAt(unit, 'name') ?? ''))
      refuse([...path, 'name'], "A unit's name ends with its type, such as .service.");
    for (const [dropin, at] of distinctEntries(object, [...path, 'dropins'], 'name', refuse)) {
      if (!textAt(dropin, 'name')?.endsWith('.conf')) refuse([...at, 'name'], "A drop-in's name ends with .conf.");
    }
  }
}

export const machineConfig: ObjectKind = {
  group: 'machineconfiguration.openshift.io',
  kind: 'MachineConfig',
  resource: 'machineconfigs',
  summary: 'Reboots its pools, unless a policy covers every file and unit that changes',
  onNodes: { fields: ['spec', 'metadata.labels'], atWorst: 'nodes-reboot', entries },
  operators: ['machine-config'],
  numbers: ['spec.config.storage.files.*.mode'],
  secrets: [
    secretFiles,
    'spec.config.passwd.users.*.passwordHash',
    'spec.config.passwd.groups.*.passwordHash',
    'spec.config.storage.files.*.append.*.source',
    'spec.config.storage.files.*.contents.httpHeaders.*.value',
    'spec.config.storage.luks.*.keyFile.source',
  ],
  readable,
  fixedAtInstall,
  checkAlone: checkMachineConfig,
};
