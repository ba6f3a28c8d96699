/** The operations of the document that a hub serves. */
export async function operationsOf(hub) {
  const document = await hub.api('GET', '/openapi.json');
  const operations = Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, path, method: method.toUpperCase() })),
  );
  return { document, operations };
}
