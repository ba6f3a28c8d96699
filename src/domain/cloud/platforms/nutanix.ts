import { valueAt } from '../../json.ts';
import type { CloudFile } from '../file.ts';
import { plainValue } from '../formats/decode.ts';
import { readJson } from '../formats/json-read.ts';
import { foldCase, type Tree } from '../formats/tree.ts';
import { CCM, type Context, type Platform, SPEC } from './platform.ts';

export const nutanix: Platform = { stage2 };

function stage2(file: CloudFile, { document }: Context): string {
  const tree = file.given ? file.attempt('hazard-ccm-unreadable', CCM, () => readJson(file.text)) : undefined;
  const prismCentral = child(tree, 'prismCentral');
  for (const field of ['address', 'port']) {
    const written = child(prismCentral, field);
    const value = written && plainValue(written);
    file.compare(
      written?.at,
      `prismCentral.${field}`,
      value,
      valueAt(document, [...SPEC, 'nutanix', 'prismCentral', field]),
    );
  }
  return file.text;
}

function child(tree: Tree | undefined, name: string): Tree | undefined {
  return tree?.kind === 'map' ? tree.entries.findLast(({ key }) => foldCase(key) === foldCase(name))?.value : undefined;
}
