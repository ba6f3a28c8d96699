export * from '../faults.ts'; // MOVED
