import { TextError } from '../../text/error.ts';
import { secretName } from '../credentials.ts';
import type { CloudFile } from '../file.ts';
import { readGcfg } from '../formats/gcfg-read.ts';
import { DEFAULT_SECTION, type IniKey, type IniSection, readIni } from '../formats/ini-read.ts';
import { writeIni } from '../formats/ini-write.ts';
import { foldCase } from '../formats/tree.ts';
import { CCM, type Platform } from './platform.ts';

type Sections = Map<string, IniSection>;
type Located = Omit<IniSection, 'keys'> & { name: string; keys: (IniKey & { name: string })[] };

const REQUIRED = { 'secret-name': 'openstack-credentials', 'secret-namespace': 'kube-system', 'kubeconfig-path': '' };
const FORCED = { 'use-clouds': 'true', 'clouds-file': '/etc/openstack/secret/clouds.yaml', cloud: 'openstack' };
const LOAD_BALANCER_DEFAULTS = { 'max-shared-lb': '1', 'manage-security-groups': 'true' };
const REWRITTEN_SECTIONS = ['Global', 'LoadBalancer', 'BlockStorage'];

export const openstack: Platform = { stage2, nodesNeedFile: true };

function stage2(file: CloudFile): string | undefined {
  const sections = file.attempt('cloud-syntax', 'stage 2', () => readIni(file.text));
  if (!sections) return undefined;
  warnOfQuirks(file, sections);
  rewriteGlobal(file, sections);
  const blockStorage = sections.get('BlockStorage');
  if (blockStorage?.keys.size) {
    file.warn('cloud-dropped', blockStorage.at, `stage 2 drops [BlockStorage], so ${CCM} never sees it.`);
  }
  sections.delete('BlockStorage');
  rewriteLoadBalancer(file, sectionNamed(sections, 'LoadBalancer'));
  const written = [...sections].map(([name, { comment, at, keys }]) => ({
    name,
    comment,
    at,
    // What follows a "#" in a password moves to a comment line of its own, where nothing would mark it as secret.
    keys: [...keys].map(([key, read]) => ({ ...read, name: key, comment: secretName(key) ? '' : read.comment })),
  }));
  const text = writeIni(written);
  const fault = gcfgFault(text);
  if (fault)
    file.refuse('hazard-ccm-unreadable', unreadableAt(written), `${CCM} cannot read what stage 2 writes: ${fault}.`);
  return text;
}

function sectionNamed(sections: Sections, name: string): IniSection {
  const section = sections.get(name) ?? { comment: '', at: 0, keys: new Map() };
  sections.set(name, section);
  return section;
}

function setting(value: string, comment = ''): IniKey {
  return { value, comment, at: 0, cut: false, repeated: false };
}

function rewriteGlobal(file: CloudFile, sections: Sections): void {
  const written = sections.get('Global');
  const { keys, at } = sectionNamed(sections, 'Global');
  for (const [name, value] of written ? Object.entries(REQUIRED) : []) {
    const key = keys.get(name);
    if ((key?.value ?? '') !== value) {
      const wayOut = value ? `has "${name} = ${value}". Set that` : `leaves "${name}" out. Remove it`;
      file.refuse('openstack-global', key?.at ?? at, `stage 2 fails unless [Global] ${wayOut}.`);
    }
    keys.delete(name);
  }
  for (const [name, value] of Object.entries(FORCED)) {
    const key = keys.get(name);
    if (key && key.value !== value)
      file.warn('cloud-dropped', key.at, `stage 2 forces "${name}" to "${value}". Remove it.`);
    keys.set(name, setting(value, key?.comment));
  }
}

function rewriteLoadBalancer(file: CloudFile, { keys }: IniSection): void {
  const octavia = keys.get('use-octavia');
  if (octavia)
    file.warn('cloud-dropped', octavia.at, 'stage 2 drops "use-octavia": Octavia is always used. Remove it.');
  keys.delete('use-octavia');
  for (const [name, value] of Object.entries(LOAD_BALANCER_DEFAULTS))
    if (!keys.has(name)) keys.set(name, setting(value));
}

/** The file is written for gcfg, but stage 2 passes it through ini.v1. */
function warnOfQuirks(file: CloudFile, sections: Sections): void {
  for (const [name, { at, keys }] of sections) {
    const meant = REWRITTEN_SECTIONS.find((known) => known !== name && foldCase(known) === foldCase(name.trim()));
    if (meant) {
      file.warn(
        'cloud-mangled',
        at,
        `stage 2 does not take this header for [${meant}], but ${CCM} does. Write [${meant}].`,
      );
    }
    for (const [key, written] of keys) {
      if (written.repeated) file.warnRepeated(written.at, key);
      if (!written.cut && !/[#;`\n]/.test(written.value)) continue;
      const cause = 'stage 2 cannot carry ; # ` or a line break in a value, even in quotes, and garbles';
      file.warn('cloud-mangled', written.at, () => `${cause} ${file.quote(key)}. Use a value without them.`);
    }
  }
}

function gcfgFault(text: string): string | undefined {
  try {
    readGcfg(text);
    return undefined;
  } catch (error) {
    if (error instanceof TextError) return error.reason;
    throw error;
  }
}

/** Writes each header and key alone, to find the user's line that gcfg stops at. */
function unreadableAt(sections: Located[]): number | undefined {
  const parts = sections.flatMap((section) => [
    { ...section, keys: [] },
    ...section.keys.map((key) => ({
      name: section.name === DEFAULT_SECTION ? section.name : 'a',
      at: key.at,
      keys: [key],
    })),
  ]);
  return parts.find((part) => gcfgFault(writeIni([part])))?.at;
}
