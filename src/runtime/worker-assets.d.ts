// wrangler bundles the web page's files, which the Worker imports `with { type: 'bytes' }`.
declare module '*/assets/icon.svg' {
  const bytes: Uint8Array;
  export default bytes;
}
declare module '*/assets/live.js' {
  const bytes: Uint8Array;
  export default bytes;
}
declare module '*/assets/style.css' {
  const bytes: Uint8Array;
  export default bytes;
}
