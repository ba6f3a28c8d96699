import type { ClusterDocument, Target } from '../../document.ts';
import type { CloudFile } from '../file.ts';
import type { Report } from '../report.ts';
import type { Source } from '../source.ts';

export const SPEC = ['infrastructure', 'spec', 'platformSpec'];
export const STATUS = ['infrastructure', 'status', 'platformStatus'];

export const CCM = 'the cloud controller manager';

export interface Context {
  document: ClusterDocument;
  target: Target;
  source: Source;
  report: Report;
}

/** How a platform departs from copying the source's bytes in stage 1 and having no stage 2. */
export interface Platform {
  checkInfrastructure?(context: Context): void;
  /** Stage 2 then reads this result in place of the source. Undefined if the file is unreadable. */
  stage1?(file: CloudFile, context: Context): CloudFile | undefined;
  /** Undefined if the file is unreadable. */
  stage2?(file: CloudFile, context: Context): string | undefined;
  /** The machine config operator fails without a cloud.conf. */
  nodesNeedFile?: boolean;
  /** Stage 2's result takes the place of stage 1's. */
  publishesStage2?(target: Target): boolean;
}
