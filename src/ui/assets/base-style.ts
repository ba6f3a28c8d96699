/** Colours, type, form controls and the frame around every page. */
export const BASE_STYLE = `
:root {
  color-scheme: light dark;
  --page: #f5f6f9; --card: #fff; --sunk: #f1f3f7; --line: #e0e4ec; --edge: #b9c0cf;
  --text: #171c28; --muted: #596377; --link: #2c4fcf; --on-link: #fff; --shadow: 0 1px 2px #171c280d;
  --good: #1fa065; --busy: #3f7bf0; --warn: #e09b13; --bad: #e0453f; --odd: #9160e6; --idle: #a3abbb; --teal: #14a3b0;
  --ink-share: 62%; --ink-with: #000;
  --mono: ui-monospace, SFMono-Regular, Menlo, Consolas, "Liberation Mono", monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0e1118; --card: #161a24; --sunk: #1e2330; --line: #282f3f; --edge: #485168;
    --text: #e6e9f1; --muted: #9aa4b9; --link: #8fabff; --on-link: #0e1118; --shadow: none;
    --good: #35b97c; --busy: #5b8ff7; --warn: #e3a72f; --bad: #ef625c; --odd: #a47cf0; --idle: #667088; --teal: #2bb8c4;
    --ink-share: 60%; --ink-with: #fff;
  }
}
.good, .service { --tone: var(--good); }
.busy, .pod { --tone: var(--busy); }
.warn, .machine { --tone: var(--warn); }
.bad { --tone: var(--bad); }
.odd, .allocation { --tone: var(--odd); }
.idle, .reserved { --tone: var(--idle); }
.pool { --tone: var(--teal); }
* {
  box-sizing: border-box; margin: 0;
  --ink: color-mix(in srgb, var(--tone) var(--ink-share), var(--ink-with));
  --tint: color-mix(in srgb, var(--tone) 14%, var(--card));
}
html { scroll-padding: 1rem 0 4rem; -webkit-text-size-adjust: 100%; }
body {
  background: var(--page); color: var(--text); overflow-wrap: break-word;
  font: .875rem/1.5 -apple-system, BlinkMacSystemFont, "Segoe UI", Inter, Roboto, "Helvetica Neue", Arial, sans-serif;
  font-variant-numeric: tabular-nums;
}
h1 { font-size: 1.6rem; line-height: 1.25; letter-spacing: -.02em; overflow-wrap: anywhere; }
h2, h3 { font-size: .9375rem; }
h1, h2, h3, h4, strong { font-weight: 600; }
ol, ul { list-style: none; padding: 0; }
a { color: var(--link); text-decoration: none; }
a:hover, :is(p, .muted) > a:not(.chip) { text-decoration: underline; text-underline-offset: .15em; }
code, pre, .mono { font-family: var(--mono); font-size: .8125rem; }
small, .small { font-size: .78rem; }
:focus-visible { outline: 2px solid var(--link); outline-offset: 2px; }
main:focus-visible { outline: none; }
[hidden] { display: none !important; }
.muted { color: var(--muted); }
.nowrap { white-space: nowrap; }
.wrap { max-width: 82rem; margin: 0 auto; padding: 0 1.5rem; }
main.wrap { padding-block: 1.5rem 5rem; }
main, .stack { display: grid; grid-template-columns: minmax(0, 1fr); gap: 1rem; align-content: start; }

input, select, button, .button {
  font: inherit; color: inherit; height: 2.125rem; padding: 0 .625rem;
  background: var(--card); border: 1px solid var(--edge); border-radius: 6px;
}
input::placeholder { color: var(--muted); opacity: .75; }
input[aria-invalid] { border-color: var(--bad); }
button, .button { display: inline-flex; align-items: center; justify-content: center; padding: 0 .875rem; font-weight: 500; white-space: nowrap; cursor: pointer; }
button:hover, .button:hover { background: var(--sunk); text-decoration: none; }
button:disabled { opacity: .5; cursor: default; }
button.primary { background: var(--link); border-color: var(--link); color: var(--on-link); }
.field { display: grid; grid-template-columns: minmax(0, 1fr); gap: .2rem; }
label { font-size: .78rem; font-weight: 500; color: var(--muted); }

.skip { position: absolute; z-index: 2; top: -4rem; left: 1rem; padding: .5rem 1rem; background: var(--card); border-radius: 6px; }
.skip:focus { top: .5rem; }
.masthead { background: var(--card); border-bottom: 1px solid var(--line); }
.masthead .wrap { display: flex; align-items: center; gap: 0 2rem; }
.brand { display: flex; align-items: center; gap: .55rem; height: 3.25rem; color: inherit; font-size: 1rem; font-weight: 600; letter-spacing: -.01em; }
.masthead nav, .tabs { display: flex; gap: 1.5rem; align-self: stretch; }
.masthead nav a, .tabs a { display: flex; align-items: center; min-height: 2.5rem; margin-bottom: -1px; color: var(--muted); font-weight: 500; border-bottom: 2px solid transparent; }
.masthead a:hover, .tabs a:hover { color: var(--text); text-decoration: none; }
.masthead nav [aria-current], .tabs [aria-current] { color: var(--text); border-color: var(--link); }
.tabs { border-bottom: 1px solid var(--line); }
.account { display: flex; align-items: center; gap: .875rem; margin-left: auto; min-width: 0; }
.account button { height: 1.875rem; border-color: var(--line); }
.who { max-width: 20rem; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.scope { --tone: var(--busy); padding: .35rem 1rem; text-align: center; background: var(--tint); color: var(--ink); }
.heading { display: grid; gap: .3rem; justify-items: start; }
.title { display: flex; flex-wrap: wrap; align-items: center; gap: .25rem .875rem; }
.parent::before { content: "‹ " / ""; }
.live {
  --tone: var(--idle); position: fixed; right: 1rem; bottom: 1rem; display: flex; align-items: center; gap: .75rem; max-width: calc(100% - 2rem);
  padding: .3rem .3rem .3rem .875rem; background: var(--card); border: 1px solid var(--edge); border-radius: 2rem; box-shadow: 0 4px 16px #0002;
}
.live[data-state=on] { --tone: var(--good); }
.live[data-state=stale] { --tone: var(--bad); }
.live button { height: 1.75rem; border: 0; border-radius: 1rem; background: var(--sunk); }

@media (max-width: 44rem) {
  .wrap { padding-inline: .875rem; }
  .masthead .wrap { flex-wrap: wrap; }
  .masthead nav { order: 1; width: 100%; }
  .who { max-width: 6rem; }
  input, select { font-size: 1rem; }
}
`;
