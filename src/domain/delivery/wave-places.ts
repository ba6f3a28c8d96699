export { WavePlaces } from './waves.ts'; // MOVED
export { waveLimitOf } from './waves.ts'; // MOVED
