import { styleText } from 'node:util';

export type Style = Parameters<typeof styleText>[0];

/** Spells out whatever could move the cursor, start a new line or reorder the text around it. */
export function printable(text: string): string {
  return text.replace(
    /(?!\t)[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** A piece of a line. Everything printed for people goes through here, so none of it can act on the terminal. */
export type Span = string | { text: string; style: Style };

function write(stream: NodeJS.WriteStream, spans: Span[]): void {
  const coloured = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  const pieces = spans.map((span) => {
    if (typeof span === 'string') return printable(span);
    return coloured ? styleText(span.style, printable(span.text), { validateStream: false }) : printable(span.text);
  });
  stream.write(`${pieces.join('')}\n`);
}

let results: NodeJS.WriteStream = process.stdout;

/** A line of the command's result. */
export function say(...spans: Span[]): void {
  write(results, spans);
}

/** For a command that talks to a person before it prints data. */
export function keepOutputForData(): void {
  results = process.stderr;
}

/** A line that is no part of the result. */
export function note(...spans: Span[]): void {
  write(process.stderr, spans);
}

/** Byte for byte into a pipe or a file. */
export function writeData(text: string): void {
  process.stdout.write(process.stdout.isTTY ? text.split('\n').map(printable).join('\n') : text);
}

export function isLive(): boolean {
  return process.stdout.isTTY && process.env.TERM !== 'dumb';
}

/** Replaces the terminal's last line. One that wrapped could not be taken back, so it is cut to fit. */
export function showProgress(line: string): void {
  const { stdout } = process;
  stdout.cursorTo(0);
  stdout.write(printable(line).slice(0, (stdout.columns || 80) - 1));
  stdout.clearLine(1);
}
