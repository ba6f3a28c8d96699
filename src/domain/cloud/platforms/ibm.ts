import type { CloudFile } from '../file.ts';
import { readGcfg } from '../formats/gcfg-read.ts';
import { CCM, type Platform } from './platform.ts';

/** IBM Cloud and Power VS, which share a cloud controller manager. */
export const ibm: Platform = { stage2 };

function stage2(file: CloudFile): string {
  file.attempt('hazard-ccm-unreadable', CCM, () => readGcfg(file.text));
  return file.text;
}
