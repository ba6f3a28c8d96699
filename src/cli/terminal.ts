import { styleText } from 'node:util';

export type Style = Parameters<typeof styleText>[0];

/** Escapes each character that could move the cursor, start a new line or reorder the text around it. */
export function printable(text: string): string {
  return text.replace(
    /(?!\t)[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** A piece of a line. All output for people is printed as spans, which are escaped with `printable`. */
export type TextSpan = string | { text: string; style: Style };

function write(stream: NodeJS.WriteStream, spans: TextSpan[]): void {
  const coloured = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  const pieces = spans.map((span) => {
    if (typeof span === 'string') return printable(span);
    return coloured ? styleText(span.style, printable(span.text), { validateStream: false }) : printable(span.text);
  });
  stream.write(`${pieces.join('')}\n`);
}

let results: NodeJS.WriteStream = process.stdout;

/** Prints a line of the command's result, normally to standard output. */
export function say(...spans: TextSpan[]): void {
  write(results, spans);
}

/** Sends all later `say` lines to standard error, so that standard output holds only the data of `-o`. */
export function keepOutputForData(): void {
  results = process.stderr;
}

/** Prints a line to standard error. */
export function note(...spans: TextSpan[]): void {
  write(process.stderr, spans);
}

/** Writes to standard output byte for byte, unless that is a terminal. */
export function writeData(text: string): void {
  process.stdout.write(process.stdout.isTTY ? text.split('\n').map(printable).join('\n') : text);
}

/** Whether standard output is a terminal on which a line can be redrawn. */
export function isLive(): boolean {
  return process.stdout.isTTY && process.env.TERM !== 'dumb';
}

/** Replaces the terminal's last line. The line is cut to fit, since one that wrapped could not be replaced. */
export function showProgress(line: string): void {
  const { stdout } = process;
  stdout.cursorTo(0);
  stdout.write(printable(line).slice(0, (stdout.columns || 80) - 1));
  stdout.clearLine(1);
}

const EVERY_SECONDS = 5;

/** Awaits `work`, and prints the elapsed time every few seconds. It prints whole lines, which a CI log keeps. */
export async function showingProgress<Result>(doing: string, work: Promise<Result>): Promise<Result> {
  const started = Date.now();
  const timer = setInterval(
    () => note(`${doing}: ${Math.round((Date.now() - started) / 1000)} s`),
    EVERY_SECONDS * 1000,
  );
  try {
    return await work;
  } finally {
    clearInterval(timer);
  }
}
