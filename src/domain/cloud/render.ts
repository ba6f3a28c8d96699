import type { ClusterDocument, Target } from '../document.ts';
import type { Findings } from '../finding.ts';
import { MAX_CONFIG_MAP_BYTES } from '../limits.ts';
import { checkInfrastructure } from './check-infrastructure.ts';
import { checkSecrets } from './check-secrets.ts';
import { platformOf } from './facts.ts';
import { TooLargeError } from './formats/faults.ts';
import { platformNamed } from './platforms/index.ts';
import type { Context, Platform } from './platforms/platform.ts';
import { checkRenderTo } from './render-to.ts';
import { Report } from './report.ts';
import { sourceOf } from './source.ts';
import { NOTHING_RENDERED, runStages, type Stages } from './stages.ts';

/** Both stages of cloud.conf, and all that their operators would refuse. Hazards are among the errors. */
export function renderCloud(document: ClusterDocument, target: Target): Findings & Stages {
  const report = new Report();
  const source = sourceOf(document);
  const platformName = platformOf(document.infrastructure);
  const platform = platformNamed(platformName);
  const named = source.name ? source : { ...source, data: new Map(), binaryData: new Map() };
  const context: Context = { document, target, source: named, report };

  checkSecrets(source, platformName, report);
  checkRenderTo(document, report);
  checkInfrastructure(platform, context);
  if (source.given && !source.name) {
    const message =
      'Infrastructure names no ConfigMap, so this cloud config is neither rendered nor written. ' +
      'Set infrastructure.spec.cloudConfig; the installer uses {name: cloud-provider-config, key: config}.';
    report.warn('cloud-source-unnamed', 'cloudConfig', message);
  }
  const isUnmanaged = source.name !== '' && !source.given;
  const stages = isUnmanaged ? NOTHING_RENDERED : renderWithinLimit(platform, context);
  return { errors: report.errors, warnings: report.warnings, ...stages };
}

function renderWithinLimit(platform: Platform, context: Context): Stages {
  try {
    return runStages(platform, context);
  } catch (error) {
    if (!(error instanceof TooLargeError)) throw error;
    const message = `The rendered file is over the ${MAX_CONFIG_MAP_BYTES} bytes that a ConfigMap holds. Shorten it.`;
    context.report.refuse('cloud-size', 'cloudConfig', message);
    return NOTHING_RENDERED;
  }
}
