import type { KubeObject } from '../../../cluster/document.ts';
import { memoised } from '../../../json/shared.ts';
import {
  fieldsOf,
  integerAt,
  type JsonObject,
  listAt,
  objectAt,
  objectsAt,
  omit,
  type Path,
  present,
  textAt,
  textsAt,
} from '../../../json/value.ts';
import type { NodeEntry } from '../../../nodes/config.ts';
import { filesOf, textOfFile, unitsOf } from '../../../nodes/ignition.ts';
import type { ObjectKind } from '../declaration.ts';
import { checkMachineConfig } from './machine-config-check.ts';

const FILES = ['spec', 'config', 'storage', 'files'];
const WORLD_READABLE = 0o004;
const DEFAULT_MODE = 0o644;

/** A pasted object spells out what it does not set. */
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
  // Its number decides whether it wins over MachineConfigs that the document does not have.
  const rank = /^\d*/.exec(name)?.[0];
  const replacing = (type: 'file' | 'unit', part: unknown, value: JsonObject): NodeEntry[] => [
    { type, name: String(part), value: [rank, value], replaces: true, labels },
  ];
  const adding = (type: NodeEntry['type'], part: string, value: unknown): NodeEntry[] =>
    isSet(value) ? [{ type, name: part, value: [name, value], labels }] : [];
  const settings = { ...omit(fieldsOf(object.spec), ['config']), ...fixedAtInstall(object) };
  return [
    ...filesOf(object).flatMap((file) => replacing('file', file.path, file)),
    // Ignition merges units of one name field by field, so each MachineConfig's share counts.
    ...unitsOf(object).flatMap(
      (unit): NodeEntry => ({ type: 'unit', name: String(unit.name), value: [rank, unit], labels }),
    ),
    ...usersOf(object).flatMap((user) => adding('ssh', 'the login of user core', [user])),
    ...Object.entries(settings).flatMap(([field, value]) => adding('os', field, value)),
  ];
}

function secretFiles(object: KubeObject): Path[] {
  return (listAt(object, ...FILES) ?? []).flatMap((file, i) => {
    const mode = fieldsOf(file).mode === undefined ? DEFAULT_MODE : (integerAt(file, 'mode') ?? 0);
    const isSecret = (mode & WORLD_READABLE) === 0;
    return isSecret ? ['source', 'inline', 'verification'].map((key) => [...FILES, i, 'contents', key]) : [];
  });
}

/** A change of the encoding alone is a change to the operator, so it shows too. */
function readableFile(file: JsonObject): JsonObject {
  const { path: _, contents, mode, ...rest } = file;
  const { source, ...ofContents } = fieldsOf(contents);
  const text = textOfFile(file);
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

/** Whether a file, a unit or a kernel argument sets an MTU, or this one. */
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

export const machineConfig: ObjectKind = {
  group: 'machineconfiguration.openshift.io',
  kind: 'MachineConfig',
  resource: 'machineconfigs',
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
