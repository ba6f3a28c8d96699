import { someOf } from '../../domain/findings/wording.ts';
import type { WriteFlags } from '../options.ts';
import { printChanges, printImpact, riskOf } from '../output/changes.ts';
import { printFindings } from '../output/findings.ts';
import { printOutstanding, printReach, printWaits } from '../output/preview.ts';
import { about } from '../report.ts';
import { note, say } from '../terminal.ts';
import { checkAllowed, getConsent } from './consent.ts';
import { isChange, type PlannedWrite } from './planned-write.ts';

export function printWrite(write: Omit<PlannedWrite, 'base' | 'warnings' | 'send'>): void {
  const { id, action, diff, impact, clusters, released, outstanding, waiting = [] } = write;
  say({ text: `${id} would be ${action}${released ? ', which releases held changes' : ''}`, style: 'bold' });
  printChanges(diff);
  const reach = clusters ?? released;
  if (reach) printReach(reach);
  else if (impact) printImpact(impact);
  printOutstanding(outstanding);
  printWaits(waiting);
}

const isRisky = (write: PlannedWrite): boolean => isChange(write) && Boolean(write.impact && riskOf([write.impact]));

/** It needs consent, or does more than its command says. */
const isShownFirst = (write: PlannedWrite): boolean =>
  isRisky(write) || (isChange(write) && Boolean(write.released ?? write.outstanding));

async function send(write: PlannedWrite, { reason, commit }: WriteFlags): Promise<void> {
  const sent = isChange(write) ? await about(write.id, write.send({ reason, commit })) : { remark: write.remark };
  say(`${write.id} ${write.action}`, sent?.remark ? ` (${sent.remark})` : '');
  printWaits(sent?.waiting ?? [], isShownFirst(write) ? write.waiting : []);
}

/** The whole course of a command that writes without a stored plan. It asks once for all the writes. */
export async function carryOut(writes: PlannedWrite[], options: WriteFlags): Promise<void> {
  for (const write of writes) printFindings(write, note);
  if (options.dryRun) {
    for (const write of writes) await (isChange(write) ? printWrite(write) : send(write, options));
    for (const write of writes) checkAllowed(write, options);
    return;
  }
  for (const write of writes.filter(isShownFirst)) printWrite(write);
  const risky = writes.filter(isRisky);
  const impacts = risky.flatMap(({ impact }) => impact ?? []);
  await getConsent(`The change to ${someOf(risky.map(({ id }) => id))}`, impacts, options);
  for (const write of writes) await send(write, options);
}
