import { valueAt } from '../../json.ts';
import type { CloudFile } from '../file.ts';
import { plainValue } from '../formats/decode.ts';
import { readJson } from '../formats/json-read.ts';
import { describeKind, entryNamed, type Tree } from '../formats/tree.ts';
import { CCM, type Context, type Platform, SPEC } from './platform.ts';

const PRISM_CENTRAL = { address: 'string', port: 'number' } as const;

export const nutanix: Platform = { stage2 };

function stage2(file: CloudFile, { document }: Context): string {
  const tree = file.given ? file.attempt('hazard-ccm-unreadable', CCM, () => readJson(file.text)) : undefined;
  const prismCentral = entryNamed(tree, 'prismCentral')?.value;
  checkKind(file, 'the file', tree, 'map');
  checkKind(file, '"prismCentral"', prismCentral, 'map');
  for (const [field, kind] of Object.entries(PRISM_CENTRAL)) {
    const name = `prismCentral.${field}`;
    const written = entryNamed(prismCentral, field)?.value;
    checkKind(file, `"${name}"`, written, kind);
    const stated = valueAt(document, [...SPEC, 'nutanix', 'prismCentral', field]);
    file.compare(written?.at, name, written && plainValue(written), stated);
  }
  return file.text;
}

function checkKind(file: CloudFile, subject: string, tree: Tree | undefined, kind: Tree['kind']): void {
  if (!tree || tree.kind === kind || tree.kind === 'null') return;
  const wanted = kind === 'map' ? 'a JSON object' : `a ${kind}`;
  const message = `${CCM} needs ${subject} to be ${wanted}, not ${describeKind(tree)}. Write one.`;
  file.refuse('hazard-ccm-unreadable', tree.at, message);
}
