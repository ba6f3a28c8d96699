export * from './disruption.ts'; // MOVED
