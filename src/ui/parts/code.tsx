import type { Child, FC } from 'hono/jsx';
import { diffHunks, linesOf } from '../../domain/text/display.ts';
import { useSome } from './some.tsx';

const MAX_DIFF_LINES = 2000;

export const Code: FC<{ text: string }> = ({ text }) => (
  <div class="code">
    <pre class="gutter" aria-hidden="true">
      {Array.from(linesOf(text), (_, i) => i + 1).join('\n')}
    </pre>
    <pre class={text.trimEnd().includes('\n') ? undefined : 'one-line'}>
      <code>{text}</code>
    </pre>
  </div>
);

interface DiffLine {
  /** `@` is a gap, and `\` says that the line above lacks its line break. */
  sign: string;
  text: string;
  before?: number;
  after?: number;
}

export function diffText(before: string, after: string): DiffLine[] {
  return diffHunks(before, after, 3).flatMap(({ oldStart, newStart, lines }, i) => [
    ...(i > 0 ? [{ sign: '@', text: '' }] : []),
    ...lines.map((line) => {
      const sign = line.charAt(0);
      return {
        sign,
        text: line.slice(1),
        before: ' -'.includes(sign) ? oldStart++ : undefined,
        after: ' +'.includes(sign) ? newStart++ : undefined,
      };
    }),
  ]);
}

/** One changed byte of cloud.conf reboots nodes, so a change that cannot be seen is spelled out. */
function revealed(line: string): Child {
  const visible = line.trimEnd();
  const spell = (text: string): string =>
    text.replace(/[\p{Cc}\p{Cf}\u00a0]/gu, (character) => {
      const short = { '\t': '→\t', '\r': '\\r' }[character];
      return short ?? `\\u${character.codePointAt(0)?.toString(16).padStart(4, '0')}`;
    });
  const trailing = spell(line.slice(visible.length).replaceAll(' ', '·'));
  return [spell(visible), trailing && <mark>{trailing}</mark>];
}

const ROW_STYLES: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'gap', '\\': 'gap' };

export const TextDiff: FC<{ before: string; after: string }> = ({ before, after }) => {
  const lines = diffText(before, after);
  const { shown, rest } = useSome(lines, MAX_DIFF_LINES, 'more line');
  return (
    <div class="scroll">
      <table class="diff">
        {shown.map(({ sign, text, before, after }) => (
          <tr class={ROW_STYLES[sign]}>
            <td class="line">{before}</td>
            <td class="line">{after}</td>
            <td class="sign">{sign === '@' ? '⋯' : sign}</td>
            <td>{'+-'.includes(sign) ? revealed(text) : text}</td>
          </tr>
        ))}
      </table>
      {rest && <p class="pad">{rest}</p>}
    </div>
  );
};

/** A field's path, which may break after any dot. */
export const FieldPath: FC<{ path: string }> = ({ path }) => (
  <code class="path">{path.split(/(?<=\.)/).map((step) => [step, <wbr />])}</code>
);
