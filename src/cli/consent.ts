// A change that disrupts nodes or cannot be undone needs consent: from `--allow`, `--yes` or the terminal.

import { createInterface } from 'node:readline';
import type { Impact } from '../client/index.ts';
import { disruptsNodes, worstEffect } from '../domain/model/constants.ts';
import { disruptionWords } from '../domain/text/display.ts';
import { CliError, EXIT } from './errors.ts';
import { RISKS, type WriteFlags } from './options.ts';
import { printable } from './terminal.ts';

/** Words the risks of these impacts, such as "reboots nodes and cannot be undone". Undefined if there is none. */
export function riskOf(impacts: Impact[]): string | undefined {
  const effect = worstEffect(impacts.map((impact) => impact.effect));
  const disruption = disruptsNodes(effect) && disruptionWords(effect).does.toLowerCase();
  const reversible = impacts.every((impact) => impact.reversible);
  return [disruption, !reversible && 'cannot be undone'].filter(Boolean).join(' and ') || undefined;
}

export const isRisky = ({ impact }: { impact?: Impact }): boolean => Boolean(impact && riskOf([impact]));

/** Asks the user to confirm, and throws unless they do or have passed `--yes`. */
export async function confirm(warning: string, options: WriteFlags): Promise<void> {
  if (options.yes) return;
  // If the files were read from standard input, it has ended and cannot carry an answer.
  if (!process.stdin.isTTY || process.stdin.readableEnded) {
    throw new CliError(`${warning}. There is no terminal to ask on; pass --yes to go ahead`, EXIT.unconfirmed);
  }
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string>((resolve) => {
    terminal.once('close', () => resolve('')).question(`${printable(warning)}. Go ahead? [y/N] `, resolve);
  });
  terminal.close();
  if (!/^y(?:es)?$/i.test(answer.trim())) throw new CliError('Stopped; that change was not made', EXIT.unconfirmed);
}

const namesRisks = ({ allow = [] }: WriteFlags): boolean => RISKS.some((risk) => allow.includes(risk));

/** Throws if `--allow` names any risk but leaves out a risk of this impact. `--yes` does not override that. */
export function checkAllowed({ impact }: { impact?: Impact }, flags: WriteFlags): void {
  if (!impact || !namesRisks(flags)) return;
  // `reboot` stands for every effect that disrupts nodes.
  const effect = flags.allow?.includes('reboot') ? 'none' : impact.effect;
  const reversible = flags.allow?.includes('irreversible') || impact.reversible;
  const risk = riskOf([{ ...impact, effect, reversible }]);
  const missing = [disruptsNodes(effect) && 'reboot', !reversible && 'irreversible'].filter(Boolean).join(',');
  if (risk) throw new CliError(`The plan ${risk}, and --allow lacks ${missing}. Nothing was written`, EXIT.unconfirmed);
}

/** Throws unless the impacts have no risk, or the user consents. */
export async function getConsent(subject: string, impacts: Impact[], flags: WriteFlags): Promise<void> {
  for (const impact of impacts) checkAllowed({ impact }, flags);
  const risk = riskOf(impacts);
  if (risk && !namesRisks(flags)) await confirm(`${subject} ${risk}`, flags);
}
