// Who agrees to a write's risks: `--allow`, `--yes` or the person at the terminal.
import type { Impact } from '../../client/index.ts';
import { disruptsNodes } from '../../domain/model/constants.ts';
import { confirm } from '../confirm.ts';
import { CliError, EXIT } from '../exit.ts';
import { RISKS, type WriteFlags } from '../options.ts';
import { riskOf } from '../output/changes.ts';

const namesRisks = ({ allow = [] }: WriteFlags): boolean => RISKS.some((risk) => allow.includes(risk));

/** Once `--allow` names a risk, those that it leaves out are refused, also with `--yes`. */
export function checkAllowed({ impact }: { impact?: Impact }, flags: WriteFlags): void {
  if (!impact || !namesRisks(flags)) return;
  const { allow = [] } = flags;
  const left: Impact = {
    ...impact,
    // `reboot` stands for every effect that disrupts nodes.
    effect: allow.includes('reboot') ? 'none' : impact.effect,
    reversible: impact.reversible || allow.includes('irreversible'),
  };
  const risk = riskOf([left]);
  const missing = [disruptsNodes(left.effect) && 'reboot', !left.reversible && 'irreversible']
    .filter(Boolean)
    .join(',');
  if (risk) throw new CliError(`The plan ${risk}, and --allow lacks ${missing}. Nothing was written`, EXIT.unconfirmed);
}

/** Returns only where the risks are agreed to, or there are none. */
export async function getConsent(subject: string, impacts: Impact[], flags: WriteFlags): Promise<void> {
  for (const impact of impacts) checkAllowed({ impact }, flags);
  const risk = riskOf(impacts);
  if (risk && !namesRisks(flags)) await confirm(`${subject} ${risk}`, flags);
}
