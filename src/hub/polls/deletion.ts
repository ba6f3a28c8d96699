export * from './signer.ts'; // MOVED
