export * from './drawing.tsx'; // MOVED
