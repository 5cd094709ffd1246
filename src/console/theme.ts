import { cell, mediaCell } from './cell.js';

const THEME_KEY = 'relict.theme';
const systemDark = mediaCell('(prefers-color-scheme: dark)');

function wantsDark(): boolean {
  const chosen = localStorage.getItem(THEME_KEY);
  return chosen ? chosen === 'dark' : systemDark.get();
}

export const dark = cell(wantsDark());

function apply(): void {
  document.documentElement.dataset.theme = wantsDark() ? 'dark' : 'light';
  dark.set(wantsDark());
}
apply();
systemDark.watch(apply);

/** Switching to what the system prefers goes back to following the system. */
export function toggleTheme(): void {
  if (dark.get() === systemDark.get()) localStorage.setItem(THEME_KEY, dark.get() ? 'light' : 'dark');
  else localStorage.removeItem(THEME_KEY);
  apply();
}
