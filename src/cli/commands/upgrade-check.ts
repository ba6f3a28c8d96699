import { type Command, InvalidArgumentError } from 'commander';
import type { UpgradeCheck } from '../../contract/index.ts';
import { NO_IMPACT } from '../../domain/changes/summary.ts';
import { checkUpgrade } from '../../domain/changes/upgrade.ts';
import type { ClusterDocument } from '../../domain/cluster/document.ts';
import { matches, parseSelector } from '../../domain/cluster/selector.ts';
import { textsAt } from '../../domain/profiles/compose.ts';
import { isUpgradeTarget, UPGRADE_TARGET_FORM } from '../../domain/releases/releases.ts';
import { type CrdOptions, crdsOption, readCrds } from '../check/crds.ts';
import { composeFile, layersIn } from '../check/layers.ts';
import { checkAll } from '../check/offline.ts';
import { CliError, EXIT } from '../exit.ts';
import { connect, type HubOptions, hubCommand } from '../hub.ts';
import { readManifests } from '../input/manifests.ts';
import { type FileOptions, type OutputOptions, outputOption, withFiles } from '../options.ts';
import { printChanges, printImpact } from '../output/changes.ts';
import { printData } from '../output/data.ts';
import { printFindings } from '../output/findings.ts';
import { counted } from '../output/table.ts';
import { note, say } from '../terminal.ts';

interface Options extends HubOptions, FileOptions, OutputOptions, CrdOptions {
  to: string;
  selector?: string;
}

export function register(program: Command): void {
  const description = "Say what an upgrade would refuse or change, for the hub's clusters or, offline, for files";
  withFiles(hubCommand(program, 'upgrade-check', description))
    .requiredOption('--to <release>', 'the release to go to, such as 4.21', target)
    .option('-l, --selector <selector>', 'only the clusters with these labels')
    .addOption(crdsOption())
    .addOption(outputOption())
    .action(run);
}

function target(text: string): string {
  if (!isUpgradeTarget(text)) throw new InvalidArgumentError(`It must be ${UPGRADE_TARGET_FORM}.`);
  return text;
}

async function checkFiles(paths: string[], options: Options): Promise<UpgradeCheck[]> {
  const manifests = await readManifests(paths, options);
  const schemas = await readCrds(options, manifests);
  const profiles = manifests.filter(({ kind }) => kind === 'profile');
  const errors = checkAll(profiles).flatMap((profile) => profile.errors);
  printFindings({ errors }, note);
  if (errors.length > 0) throw new CliError('A profile is invalid, so its clusters cannot be checked', EXIT.no);
  const [layers, selector] = [layersIn(profiles), parseSelector(options.selector)];
  const clusters = manifests.filter(
    ({ kind, body }) => kind === 'cluster' && matches(selector, textsAt(body, 'labels')),
  );
  return clusters.map((manifest) => {
    const { own, layered, errors, place } = composeFile(manifest, layers);
    const document = (layered ?? own) as ClusterDocument;
    const check =
      errors.length > 0
        ? { from: null, errors, warnings: [], diff: [], impact: NO_IMPACT }
        : checkUpgrade({ document }, { release: options.to, schemas });
    return { name: manifest.name, ...check, errors: check.errors.map(place), warnings: check.warnings.map(place) };
  });
}

function checkHub(options: Options): Promise<UpgradeCheck[]> {
  if (options.crds) throw new CliError('--crds is for files; name those of the fleet too');
  return connect(options).listUpgradeChecks({ to: options.to, selector: options.selector }).all();
}

function printChecks(checks: UpgradeCheck[], to: string): void {
  const affected = checks.filter(({ errors, warnings, diff }) => errors.length + warnings.length + diff.length > 0);
  affected.sort((a, b) => Number(b.errors.length > 0) - Number(a.errors.length > 0));
  for (const { name, from, errors, warnings, diff, impact } of affected) {
    say({ text: `cluster/${name}, from ${from ?? 'an unknown release'}:`, style: 'bold' });
    printFindings({ errors, warnings }, (...spans) => say('  ', ...spans));
    printChanges(diff);
    printImpact(impact);
  }
  const blocked = affected.filter(({ errors }) => errors.length > 0).length;
  const tally = `${blocked} blocked, ${affected.length - blocked} with changes or warnings`;
  say(
    `${counted(checks.length, 'cluster')} checked for ${to}: ${tally}, ${checks.length - affected.length} unaffected`,
  );
}

async function run(paths: string[], options: Options): Promise<void> {
  const isOffline = paths.length > 0 || options.filename !== undefined;
  const items = await (isOffline ? checkFiles(paths, options) : checkHub(options));
  if (options.output) await printData(options.output, { items });
  else printChecks(items, options.to);
  if (items.some(({ errors }) => errors.length > 0)) process.exitCode = EXIT.no;
}
