import { expect, test } from 'vitest';
import { isWindowOpen, openingsBetween } from '../../src/domain/cluster/window.ts';

const QUARTER_HOUR = 900_000;

test('a window keeps its local time when the clocks change', () => {
  const window = { days: ['Sat', 'Sun'], start: '02:15', end: '04:00', timeZone: 'Europe/Berlin' };
  expect(openingsBetween(window, new Date('2027-03-26'), new Date('2027-04-04'))).toEqual([
    { from: '2027-03-27T01:15:00.000Z', to: '2027-03-27T03:00:00.000Z' },
    { from: '2027-03-28T01:00:00.000Z', to: '2027-03-28T02:00:00.000Z' },
    { from: '2027-04-03T00:15:00.000Z', to: '2027-04-03T02:00:00.000Z' },
  ]);
});

test.each([
  ['Europe/Berlin', '2027-10-24'],
  ['America/New_York', '2027-03-07'],
  ['Australia/Lord_Howe', '2027-03-28'],
  ['Pacific/Kiritimati', '2027-01-01'],
  ['Atlantic/Azores', '2027-03-21'],
])('the openings in %s are the times at which an agent finds the window open', (timeZone, day) => {
  const from = Date.parse(`${day}T01:30Z`);
  const to = from + 15 * 96 * QUARTER_HOUR;
  const windows = [
    { start: '02:15', end: '02:45' },
    { start: '01:30', end: '01:45' },
    { days: ['Sat'], start: '22:00', end: '02:30' },
    { days: ['Sun', 'Mon'], start: '00:00', end: '00:00' },
  ];
  for (const window of windows.map((each) => ({ ...each, timeZone }))) {
    const openings = openingsBetween(window, new Date(from), new Date(to));
    const times = Array.from({ length: 15 * 96 }, (_, i) => new Date(from + i * QUARTER_HOUR));
    const isListed = (time) => openings.some((each) => new Date(each.from) <= time && time < new Date(each.to));
    expect(times.filter(isListed)).toEqual(times.filter((time) => isWindowOpen(window, time)));
  }
});
