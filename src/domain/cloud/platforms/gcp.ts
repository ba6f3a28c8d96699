import { textAt } from '../../read.ts';
import type { CloudFile } from '../file.ts';
import { readGcfg } from '../formats/gcfg-read.ts';
import { foldCase } from '../formats/tree.ts';
import { CCM, type Context, type Platform, STATUS } from './platform.ts';

export const gcp: Platform = { stage2, nodesNeedFile: true };

function stage2(file: CloudFile, { document }: Context): string {
  const sections = file.attempt('hazard-ccm-unreadable', CCM, () => readGcfg(file.text)) ?? [];
  const project = sections
    .flatMap(({ name, keys }) => (foldCase(name) === 'global' ? keys : []))
    .findLast(({ name }) => foldCase(name) === 'project-id');
  file.compare(project?.at, 'project-id', project?.value, textAt(document, ...STATUS, 'gcp', 'projectID'));
  return file.text;
}
