export * from '../cluster/envelope.ts'; // MOVED
