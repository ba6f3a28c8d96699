import { setFlagsFromString } from 'node:v8';

/** For a process that is a hub and nothing else. */
export function tuneHeap(): void {
  // With memory to spare, V8 lets ended polls pile up to several times the live heap before it collects them.
  setFlagsFromString('--heap-growing-percent=40');
  // After a burst of slow requests V8 takes every request for long-lived, and polls then cost twice as much.
  setFlagsFromString('--no-allocation-site-pretenuring');
}
