// How findings and failures are printed, and which exit code a failure gives.

import { CommanderError } from 'commander';
import { type ClusterFinding, HubError } from '../client/index.ts';
import { type Position, TextError } from '../domain/text/error.ts';
import { note, type TextSpan } from './terminal.ts';

/** The exit codes. `no` means that something is invalid, refused or not found. */
export const EXIT = { ok: 0, no: 1, usage: 2, hub: 3, token: 4, unconfirmed: 5 } as const;
export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** An error that ends the command. Its findings are printed to standard error, and then its message. */
export class CliError extends Error {
  readonly exitCode: ExitCode;
  readonly findings: PlacedFindings;

  constructor(message: string, exitCode: ExitCode = EXIT.usage, findings: PlacedFindings = {}) {
    super(message);
    this.exitCode = exitCode;
    this.findings = findings;
  }
}

/** A finding with the file, line and column that it is about, where those are known. */
export interface PlacedFinding extends ClusterFinding, Partial<Position> {
  file?: string;
}

export interface PlacedFindings {
  errors?: PlacedFinding[];
  warnings?: PlacedFinding[];
}

/** Returns `file:line:column: `, which editors and CI systems turn into a link. */
export function locationPrefix(file: string | undefined, position: Partial<Position> = {}): string {
  return file ? `${[file, position.line, position.column].filter(Boolean).join(':')}: ` : '';
}

const ERROR: TextSpan = { text: 'error: ', style: 'red' };
export const WARNING: TextSpan = { text: 'warning: ', style: 'yellow' };

export function printFindings(
  { errors = [], warnings = [] }: PlacedFindings,
  print: (...spans: TextSpan[]) => void,
): void {
  const line = (severity: TextSpan, finding: PlacedFinding): void => {
    const { file, cluster, path, message, rule } = finding;
    const text = [cluster && `for ${cluster}`, path, message].filter(Boolean).join(': ');
    print(locationPrefix(file, finding), severity, text, { text: ` [${rule}]`, style: 'dim' });
  };
  for (const finding of errors) line(ERROR, finding);
  for (const finding of warnings) line(WARNING, finding);
}

const CHANGED_MEANWHILE = 'Someone else changed it after it was planned, so it was not written. Run the command again';

const subjects = new WeakMap<HubError, string>();

/** Records which resource a request is for, so that `report` can name the resource if the hub refuses. */
export async function withSubject<Result>(id: string, request: Promise<Result>): Promise<Result> {
  try {
    return await request;
  } catch (error) {
    if (error instanceof HubError) subjects.set(error, id);
    throw error;
  }
}

/** Prints a failure, and returns its exit code. */
export function report(error: unknown): ExitCode {
  // Commander has already printed its own errors.
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.usage;
  if (error instanceof AggregateError) return error.errors.map(report).at(-1) ?? EXIT.no;
  if (error instanceof HubError) return reportHubError(error);
  if (error instanceof CliError) printFindings(error.findings, note);
  if (error instanceof TextError) note(locationPrefix(error.file, error.position), ERROR, error.reason);
  else note(ERROR, error instanceof Error ? error.message : String(error));
  return error instanceof CliError ? error.exitCode : EXIT.no;
}

function reportHubError(error: HubError): ExitCode {
  const { problem, message } = error;
  if (!problem || problem.status >= 500 || problem.status === 429) {
    note(ERROR, message, problem ? ` (request ${problem.requestId})` : '');
    return EXIT.hub;
  }
  if (problem.status === 401) {
    note(ERROR, `The hub refused the token (FLEETCONF_TOKEN or --token): ${message}`);
    return EXIT.token;
  }
  const subject = subjects.has(error) ? `${subjects.get(error)}: ` : '';
  printFindings(problem, note);
  if (!problem.errors?.length) note(ERROR, subject, problem.status === 412 ? CHANGED_MEANWHILE : message);
  else if (subject) note(ERROR, subject, 'It was refused');
  if (problem.code === 'approval-required') return EXIT.unconfirmed;
  if (problem.status === 403) return EXIT.token;
  return problem.status === 400 ? EXIT.usage : EXIT.no;
}
