// The commands that check files offline. `upgrade-check` can also check the hub's clusters.

import { type Command, InvalidArgumentError, Option } from 'commander';
import type { UpgradeCheck } from '../../contract/index.ts';
import { NO_IMPACT } from '../../domain/changes/summary.ts';
import { checkUpgrade } from '../../domain/changes/upgrade.ts';
import type { ClusterDocument } from '../../domain/cluster/document.ts';
import { matches, parseSelector } from '../../domain/cluster/selector.ts';
import type { Rendered } from '../../domain/model/verdict.ts';
import { textMapAt } from '../../domain/profiles/compose.ts';
import { isUpgradeTarget, UPGRADE_TARGET_FORM } from '../../domain/releases/releases.ts';
import { toYaml } from '../../domain/text/display.ts';
import { CliError, EXIT, printFindings } from '../errors.ts';
import { connect, type HubOptions, hubCommand } from '../hub.ts';
import { type CrdOptions, crdsOption, readCrds } from '../input/crds.ts';
import { readManifests } from '../input/manifests.ts';
import { type Checked, checkAll, composeFile, layersIn } from '../offline.ts';
import { type FileOptions, type OutputOptions, outputOption, selectorOption, withFiles } from '../options.ts';
import { printChanges, printImpact } from '../output/changes.ts';
import { counted, printData } from '../output/table.ts';
import { note, printable, say, writeData } from '../terminal.ts';

interface Options extends FileOptions, CrdOptions, OutputOptions {
  previous?: string;
  strict?: boolean;
  cloudConf?: boolean;
  ccmConf?: boolean;
}

interface UpgradeOptions extends HubOptions, FileOptions, OutputOptions, CrdOptions {
  to: string;
  selector?: string;
}

type RenderedCluster = Rendered & { name: string };

export function register(program: Command): void {
  const command = (name: string, description: string): Command =>
    withFiles(program.command(name).description(description))
      .addOption(crdsOption())
      .option('--previous <path>', 'Also check the change from this earlier version of the file or folder')
      .addOption(outputOption());

  command('validate', 'Check clusters, profiles, pools and policies (offline)')
    .option('--strict', 'Fail on warnings too, except for schema-unavailable')
    .action(validate);
  command('render', "Print the objects that a cluster's agent would apply (offline)")
    .addOption(new Option('--cloud-conf', 'Print only cloud.conf, byte for byte').conflicts(['output', 'ccmConf']))
    .addOption(new Option('--ccm-conf', "Print only the cloud controller manager's config").conflicts('output'))
    .action(render);
  const upgradeHelp = "Say what an upgrade would refuse or change, for the hub's clusters or, offline, for files";
  withFiles(hubCommand(program, 'upgrade-check', upgradeHelp))
    .requiredOption('--to <release>', 'Check an upgrade to this OpenShift release, such as 4.21', upgradeTarget)
    .addOption(selectorOption('Check only'))
    .addOption(crdsOption())
    .addOption(outputOption())
    .action(upgradeCheck);
}

async function checkFiles(paths: string[], options: Options): Promise<Checked[]> {
  const manifests = await readManifests(paths, options);
  const previous = options.previous ? await readManifests([options.previous], { recursive: options.recursive }) : [];
  return checkAll(manifests, previous, await readCrds(options, manifests));
}

function printVerdict({ manifest, errors, warnings, impact }: Checked): void {
  printFindings({ errors, warnings }, say);
  const counts = [
    errors.length && counted(errors.length, 'error'),
    warnings.length && counted(warnings.length, 'warning'),
  ];
  const tally = counts.filter(Boolean).join(', ');
  say(
    `${manifest.id} is `,
    errors.length > 0 ? { text: 'invalid', style: 'red' } : { text: 'valid', style: 'green' },
    tally && ` (${tally})`,
  );
  if (impact) printImpact(impact);
}

async function validate(paths: string[], options: Options): Promise<void> {
  const results = await checkFiles(paths, options);
  const items = results.map(({ manifest: { kind, name, file }, errors, warnings, impact }) => {
    return { kind, name, file, valid: errors.length === 0, errors, warnings, impact };
  });
  const valid = items.every((item) => item.valid);
  if (options.output) printData(options.output, { valid, items });
  else for (const result of results) printVerdict(result);
  // A missing schema is a limit of checking offline, and no fault of the files.
  const isWarned = items.some(({ warnings }) => warnings.some(({ rule }) => rule !== 'schema-unavailable'));
  if (!valid || (options.strict && isWarned)) process.exitCode = EXIT.no;
}

function printConf([cluster, second]: RenderedCluster[], part: 'cloudConf' | 'ccmConf'): void {
  if (!cluster || second) throw new CliError('That prints one file, so give it one cluster');
  const text = cluster[part];
  if (text === null)
    throw new CliError(
      `cluster/${cluster.name} renders no such file: its platform has none, or the document has no cloudConfig and leaves it to the cluster`,
      EXIT.no,
    );
  writeData(text);
}

function printObjects({ name, objects }: RenderedCluster): void {
  if (objects.length === 0) note(`cluster/${name} manages no object`);
  for (const object of objects) writeData(`---\n# cluster/${printable(name)}\n${toYaml(object)}`);
}

async function render(paths: string[], options: Options): Promise<void> {
  const results = await checkFiles(paths, options);
  for (const result of results) printFindings(result, note);
  if (results.some(({ errors }) => errors.length > 0)) throw new CliError('Nothing was rendered', EXIT.no);
  const items = results.flatMap(({ manifest, rendition }) =>
    rendition ? { name: manifest.name, ...rendition.rendered } : [],
  );
  if (items.length === 0) throw new CliError('Only a cluster renders; give one beside its profiles');
  if (options.cloudConf || options.ccmConf) printConf(items, options.cloudConf ? 'cloudConf' : 'ccmConf');
  else if (options.output) printData(options.output, items.length === 1 ? items[0] : { items });
  else for (const item of items) printObjects(item);
}

function upgradeTarget(text: string): string {
  if (!isUpgradeTarget(text)) throw new InvalidArgumentError(`It must be ${UPGRADE_TARGET_FORM}.`);
  return text;
}

async function checkUpgradeOfFiles(paths: string[], options: UpgradeOptions): Promise<UpgradeCheck[]> {
  const manifests = await readManifests(paths, options);
  const schemas = await readCrds(options, manifests);
  const profiles = manifests.filter(({ kind }) => kind === 'profile');
  const errors = checkAll(profiles).flatMap((profile) => profile.errors);
  if (errors.length > 0)
    throw new CliError('A profile is invalid, so its clusters cannot be checked', EXIT.no, { errors });
  const [layers, selector] = [layersIn(profiles), parseSelector(options.selector)];
  const clusters = manifests.filter(
    ({ kind, body }) => kind === 'cluster' && matches(selector, textMapAt(body, 'labels')),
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

function checkUpgradeOnHub(options: UpgradeOptions): Promise<UpgradeCheck[]> {
  if (options.crds) throw new CliError('--crds is for files; name those of the fleet too');
  return connect(options).listUpgradeChecks({ to: options.to, selector: options.selector }).all();
}

function printUpgradeChecks(checks: UpgradeCheck[], to: string): void {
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

async function upgradeCheck(paths: string[], options: UpgradeOptions): Promise<void> {
  const isOffline = paths.length > 0 || options.filename !== undefined;
  const items = await (isOffline ? checkUpgradeOfFiles(paths, options) : checkUpgradeOnHub(options));
  if (options.output) printData(options.output, { items });
  else printUpgradeChecks(items, options.to);
  if (items.some(({ errors }) => errors.length > 0)) process.exitCode = EXIT.no;
}
