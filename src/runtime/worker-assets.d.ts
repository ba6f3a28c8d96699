// wrangler bundles a .txt import as text without a rule, so package.json gives the web page's files such names.
declare module '*.txt' {
  const text: string;
  export default text;
}
