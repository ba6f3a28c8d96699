// What stops the machine-config operator from rendering a MachineConfig. No pool that selects it then gets any new config.
import type { KubeObject, ReleaseAndGates } from '../../../cluster/document.ts';
import { quote } from '../../../findings/wording.ts';
import { isObject, type JsonObject, listAt, objectAt, type Path, textAt, valueAt } from '../../../json/value.ts';
import { bytesOfDataUrl, isGzip } from '../../../nodes/ignition.ts';
import { hasFeature } from '../../../releases/releases.ts';
import type { Note, OwnContext } from '../declaration.ts';

type Refuse = (path: Path, message: string) => void;

const CONFIG = ['spec', 'config'];
const VERSIONS = ['2.2.0', '3.0.0', '3.1.0', '3.2.0', '3.3.0', '3.4.0'];
const KERNEL_TYPES = ['', 'default', 'realtime', '64k-pages'];
const UNIT_NAME = /\.(?:service|socket|device|mount|automount|swap|target|path|timer|snapshot|slice|scope)$/;

function checkVersion(config: JsonObject, target: ReleaseAndGates, refuse: Refuse): void {
  const versions = [...VERSIONS, ...(hasFeature(target, 'ignition35') ? ['3.5.0'] : [])];
  if (versions.includes(textAt(config, 'ignition', 'version') ?? '')) return;
  refuse([...CONFIG, 'ignition', 'version'], `Release ${target.release} reads these versions: ${versions.join(', ')}.`);
}

function checkContents(file: JsonObject, path: Path, refuse: Refuse): void {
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

function checkMode({ mode }: JsonObject, path: Path, note: Note, refuse: Refuse): void {
  if (mode === undefined) return;
  if (typeof mode !== 'number' || !Number.isInteger(mode) || mode < 0 || mode > 0o7777) {
    refuse(path, 'The mode is a number from 0 to 4095, without quotes: 420 is rw-r--r--.');
  } else if (mode > 0o777 && /^[4-7][0-7]{2}$/.test(String(mode))) {
    const message = `${mode} is read as a decimal number, which is 0${mode.toString(8)} in octal. Write ${Number.parseInt(String(mode), 8)} for 0${mode}.`;
    note('errors', 'hazard-file-mode', path, message);
  }
}

/** Gives the entries of a list whose `key` each must have, and no two may share. */
function distinctEntries(object: KubeObject, path: Path, key: string, refuse: Refuse): [JsonObject, Path][] {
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

export function checkMachineConfig(object: KubeObject, note: Note, { target }: OwnContext): void {
  const refuse: Refuse = (path, message) => note('errors', 'machine-config-ignition', path, message);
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
