export * from './rollouts.ts'; // MOVED
